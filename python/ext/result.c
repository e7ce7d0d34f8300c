/* A result. The package gives each one to a single reader, so none is locked. */
#include "extension.h"

#include <stdio.h>
#include <stdlib.h>

static PyTypeObject *result_type;

PyObject *tl_py_wrap_result(tl_result *result) {
    tl_py_result *self = PyObject_New(tl_py_result, result_type);
    if (!self) {
        tl_result_free(result);
        return NULL;
    }
    self->result = result;
    self->watch = (tl_py_watch){0};
    tl_result_on_progress(result, tl_py_watch_progress, &self->watch);
    return (PyObject *)self;
}

static void free_result(PyObject *self) {
    tl_result_free(((tl_py_result *)self)->result);
    tl_py_release(self);
}

static PyObject *next_frame(PyObject *object, PyObject *rows) {
    tl_py_result *self = (tl_py_result *)object;
    size_t count = rows == Py_None ? SIZE_MAX : PyLong_AsSize_t(rows);
    if (PyErr_Occurred())
        return NULL;
    tl_frame *frame;
    tl_error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = tl_result_next_frame(self->result, count, &frame, &error);
    PyEval_RestoreThread(thread);
    if (tl_py_watch_end(&self->watch, ok ? NULL : &error))
        return frame ? tl_py_wrap_frame(frame) : Py_NewRef(Py_None);
    tl_frame_free(frame);
    return NULL;
}

static PyObject *dictionary_of(PyObject *names, const tl_value *cells) {
    PyObject *row = PyDict_New();
    for (Py_ssize_t i = 0; row && i < PyList_Size(names); i++) {
        PyObject *value = tl_py_value(cells[i], true);
        if (!value || PyDict_SetItem(row, PyList_GetItem(names, i), value))
            Py_CLEAR(row);
        Py_XDECREF(value);
    }
    return row;
}

static PyObject *next_rows(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    tl_py_result *self = (tl_py_result *)object;
    const tl_table *page;
    tl_error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = tl_result_next(self->result, &page, &error);
    PyEval_RestoreThread(thread);
    if (!tl_py_watch_end(&self->watch, ok ? NULL : &error))
        return NULL;
    if (!page)
        return Py_NewRef(Py_None);
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names && i < tl_table_column_count(page); i++)
        tl_py_append(&names, tl_py_text(tl_table_column_name(page, i)));
    PyObject *rows = names ? PyList_New(0) : NULL;
    for (size_t i = 0; rows && i < tl_table_row_count(page); i++)
        tl_py_append(&rows, dictionary_of(names, tl_table_row(page, i)));
    Py_XDECREF(names);
    return rows;
}

static PyObject *notices(PyObject *self, PyObject *first) {
    size_t index = PyLong_AsSize_t(first);
    PyObject *list = PyErr_Occurred() ? NULL : PyList_New(0);
    for (const tl_notice *n; list && (n = tl_result_notice(((tl_py_result *)self)->result, index)); index++)
        tl_py_append(&list, Py_BuildValue("sNNKN", n->kind, tl_py_text(n->path),
                                          n->offset < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(n->offset),
                                          (unsigned long long)n->count, tl_py_text(n->message)));
    return list;
}

static PyObject *failure(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    tl_error error;
    return tl_result_check(((tl_py_result *)self)->result, &error) ? Py_NewRef(Py_None)
                                                                   : tl_py_exception(&error);
}

static bool write_to_stream(void *stream, const char *bytes, size_t length) {
    return fwrite(bytes, 1, length, stream) == length;
}

static PyObject *render(PyObject *object, PyObject *arguments) {
    tl_py_result *self = (tl_py_result *)object;
    const char *format;
    if (!PyArg_ParseTuple(arguments, "s", &format))
        return NULL;
    char *text = NULL;
    size_t length;
    FILE *memory = open_memstream(&text, &length);
    if (!memory)
        return PyErr_NoMemory();
    tl_error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = tl_result_write(self->result, format, 0, 0, write_to_stream, memory, &error);
    PyEval_RestoreThread(thread);
    /* Unless a signal's handler has raised, only a lack of memory stops the writing. */
    if (fclose(memory) || (!ok && error.status == TL_ERROR_CANCELLED)) {
        ok = false;
        error.status = TL_ERROR_MEMORY;
    }
    PyObject *rendered = tl_py_watch_end(&self->watch, ok ? NULL : &error)
                             ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, NULL)
                             : NULL;
    free(text);
    return rendered;
}

static PyObject *save(PyObject *object, PyObject *arguments) {
    tl_py_result *self = (tl_py_result *)object;
    const char *format;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "sy", &format, &path))
        return NULL;
    tl_error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = tl_result_save(self->result, format, path, &error);
    PyEval_RestoreThread(thread);
    return tl_py_watch_end(&self->watch, ok ? NULL : &error) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *stream(PyObject *self, PyObject *on_end) {
    return tl_py_stream_of((tl_py_result *)self, on_end);
}

int tl_py_add_results(PyObject *module) {
    static PyMethodDef methods[] = {{"next_frame", next_frame, METH_O}, {"next_rows", next_rows, METH_NOARGS},
                                    {"notices", notices, METH_O},       {"failure", failure, METH_NOARGS},
                                    {"render", render, METH_VARARGS},   {"save", save, METH_VARARGS},
                                    {"stream", stream, METH_O},         {0}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, free_result}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"tracelode._core.Result", sizeof(tl_py_result), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    result_type = tl_py_add_type(module, &spec);
    return result_type ? 0 : -1;
}
