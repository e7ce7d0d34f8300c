/* A frame: its values for Python, its buffers for NumPy, and its capsules for Arrow. */
#include "extension.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    PyObject base;
    tl_frame *frame;
} wrapper;

static PyTypeObject *frame_type;

static const tl_frame *frame_of(PyObject *self) {
    return ((wrapper *)self)->frame;
}

PyObject *tl_py_wrap_frame(tl_frame *frame) {
    wrapper *self = PyObject_New(wrapper, frame_type);
    if (self)
        self->frame = frame;
    else
        tl_frame_free(frame);
    return (PyObject *)self;
}

static void free_frame(PyObject *self) {
    tl_frame_free(((wrapper *)self)->frame);
    tl_py_release(self);
}

static PyObject *describe(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    const tl_table *head = tl_frame_head(frame_of(self));
    PyObject *columns = PyList_New(0);
    for (size_t i = 0; columns && i < tl_table_column_count(head); i++)
        tl_py_append(&columns, Py_BuildValue("Nz", tl_py_text(tl_table_column_name(head, i)),
                                             tl_table_column_unit(head, i)));
    return Py_BuildValue("NNNn", tl_py_text(tl_table_name(head)), tl_py_text(tl_table_title(head)), columns,
                         (Py_ssize_t)tl_frame_row_count(frame_of(self)));
}

static bool has_column(PyObject *self, Py_ssize_t column) {
    if ((size_t)column < tl_table_column_count(tl_frame_head(frame_of(self))))
        return true;
    PyErr_SetString(PyExc_IndexError, "no such column");
    return false;
}

static PyObject *values(PyObject *self, PyObject *arguments) {
    Py_ssize_t column;
    Py_ssize_t first;
    Py_ssize_t end;
    int parses;
    if (!PyArg_ParseTuple(arguments, "nnnp", &column, &first, &end, &parses) || !has_column(self, column))
        return NULL;
    const tl_frame *frame = frame_of(self);
    PyObject *list = PyList_New(0);
    for (size_t row = (size_t)first; list && row < (size_t)end && row < tl_frame_row_count(frame); row++)
        tl_py_append(&list, tl_py_value(tl_frame_value(frame, row, (size_t)column), parses));
    return list;
}

static PyObject *list_words(const struct ArrowArray *words) {
    if (!words)
        return Py_NewRef(Py_None);
    const int64_t *offsets = words->buffers[1];
    const char *text = words->buffers[2];
    PyObject *list = PyList_New(0);
    for (int64_t i = 0; list && i < words->length; i++)
        tl_py_append(&list, PyUnicode_FromStringAndSize(text + offsets[i], offsets[i + 1] - offsets[i]));
    return list;
}

/* None where the column's values are not of a fixed size that NumPy has. */
static PyObject *copy_buffers(const char *format, const struct ArrowArray *column) {
    Py_ssize_t bitmap = (column->length + 7) / 8;
    if (!strchr("bilLg", *format))
        return Py_NewRef(Py_None);
    Py_ssize_t size = *format == 'b' ? bitmap : column->length * (*format == 'i' ? 4 : 8);
    return Py_BuildValue("sy#NN", format, column->buffers[0], bitmap,
                         PyByteArray_FromStringAndSize(column->buffers[1], size),
                         list_words(column->dictionary));
}

static PyObject *buffers(PyObject *self, PyObject *arguments) {
    Py_ssize_t column;
    struct ArrowSchema schema = {0};
    struct ArrowArray array;
    tl_error error;
    if (!PyArg_ParseTuple(arguments, "n", &column) || !has_column(self, column))
        return NULL;
    bool ok = tl_frame_arrow_schema(frame_of(self), &schema, &error) &&
              tl_frame_arrow_array(frame_of(self), &array, &error);
    PyObject *copy =
        ok ? copy_buffers(schema.children[column]->format, array.children[column]) : tl_py_raise(&error);
    if (ok)
        array.release(&array);
    if (schema.release)
        schema.release(&schema);
    return copy;
}

static const char schema_name[] = "arrow_schema";

static void free_schema(struct ArrowSchema *schema) {
    if (schema->release)
        schema->release(schema);
    free(schema);
}

static void free_schema_capsule(PyObject *capsule) {
    free_schema(PyCapsule_GetPointer(capsule, schema_name));
}

static PyObject *schema(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    struct ArrowSchema *out = calloc(1, sizeof *out);
    tl_error error;
    if (!out)
        return PyErr_NoMemory();
    PyObject *capsule = tl_frame_arrow_schema(frame_of(self), out, &error)
                            ? PyCapsule_New(out, schema_name, free_schema_capsule)
                            : tl_py_raise(&error);
    if (!capsule)
        free_schema(out);
    return capsule;
}

static PyObject *stream(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    struct ArrowArrayStream out;
    tl_error error;
    return tl_frame_arrow_stream(frame_of(self), &out, &error) ? tl_py_wrap_stream(&out)
                                                               : tl_py_raise(&error);
}

static PyObject *field_names(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const struct ArrowSchema *asked = PyCapsule_GetPointer(capsule, schema_name);
    PyObject *names = asked ? PyList_New(0) : NULL;
    for (int64_t i = 0; names && asked->release && i < asked->n_children; i++)
        tl_py_append(&names, tl_py_text(asked->children[i]->name));
    return names;
}

int tl_py_add_frames(PyObject *module) {
    static PyMethodDef methods[] = {{"describe", describe, METH_NOARGS}, {"values", values, METH_VARARGS},
                                    {"buffers", buffers, METH_VARARGS},  {"schema", schema, METH_NOARGS},
                                    {"stream", stream, METH_NOARGS},     {0}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, free_frame}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"tracelode._core.Frame", sizeof(wrapper), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static PyMethodDef functions[] = {{"field_names", field_names, METH_O}, {0}};
    frame_type = tl_py_add_type(module, &spec);
    return frame_type ? PyModule_AddFunctions(module, functions) : -1;
}
