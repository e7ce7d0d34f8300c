/* The table of commands, from which the package makes its signatures and its help. */
#include "extension.h"

static PyObject *list_options(const tl_option *options) {
    PyObject *list = PyList_New(0);
    for (; list && options && options->name; options++)
        tl_py_append(&list, Py_BuildValue("szs", options->name, options->value, options->help));
    return list;
}

static void add_command(PyObject **list, const tl_command *command) {
    tl_py_append(list, Py_BuildValue("szzzzN", command->name, command->summary, command->description,
                                     command->operand, command->format, list_options(command->options)));
}

static PyObject *commands(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    PyObject *list = PyList_New(0);
    const tl_command *command;
    for (size_t i = 0; list && (command = tl_command_at(i)); i++) {
        if (!command->verbs)
            add_command(&list, command);
        for (const tl_command *const *verb = command->verbs; list && verb && *verb; verb++)
            add_command(&list, *verb);
    }
    return list;
}

static PyObject *common_options(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return list_options(tl_common_options());
}

static PyObject *format_of(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path;
    const char *otherwise;
    tl_error error;
    if (!PyArg_ParseTuple(arguments, "ys", &path, &otherwise))
        return NULL;
    const char *format = tl_output_format_of(path, otherwise, &error);
    return format ? tl_py_text(format) : tl_py_raise(&error);
}

int tl_py_add_commands(PyObject *module) {
    static PyMethodDef functions[] = {{"commands", commands, METH_NOARGS},
                                      {"common_options", common_options, METH_NOARGS},
                                      {"format_of", format_of, METH_VARARGS},
                                      {0}};
    return PyModule_AddFunctions(module, functions);
}
