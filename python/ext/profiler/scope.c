/* `with scope(name)` runs no Python code. */
#include "profiler.h"

#include <structmember.h>

typedef struct {
    PyObject base;
    PyObject *name, *metrics;
    tl_scope token;
    size_t entries;
    bool is_shared; /* it is open more than once, so its one token will not do */
} scope;

/* A session exists. Scopes then keep the stack, also while none is active. */
static bool is_profiling;

static int scope_init(PyObject *object, PyObject *arguments, PyObject *keywords) {
    scope *self = (scope *)object;
    PyObject *name = !keywords && Py_SIZE(arguments) == 1 ? PyTuple_GetItem(arguments, 0) : NULL;
    PyObject *metrics = NULL;
    if ((!name || !PyUnicode_CheckExact(name)) &&
        !PyArg_ParseTupleAndKeywords(arguments, keywords, "U|O:scope", (char *[]){"name", "metrics", NULL},
                                     &name, &metrics))
        return -1;
    Py_XDECREF(self->name);
    Py_XDECREF(self->metrics);
    Py_INCREF(name);
    Py_XINCREF(metrics);
    self->name = name;
    self->metrics = metrics;
    return 0;
}

static void scope_free(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    Py_XDECREF(((scope *)object)->name);
    Py_XDECREF(((scope *)object)->metrics);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

static PyObject *add_metrics(PyObject *module, PyObject *mapping) {
    (void)module;
    if (mapping == Py_None || !__atomic_load_n(&tl_recording, __ATOMIC_RELAXED))
        return Py_NewRef(Py_None);
    tl_py_metrics metrics;
    tl_error error;
    PyObject *outcome = tl_py_metrics_read(mapping, &metrics)
                            ? tl_py_outcome(tl_metrics_add(metrics.items, metrics.count, &error), &error)
                            : NULL;
    tl_py_metrics_free(&metrics);
    return outcome;
}

static void leave(scope *self) {
    if (!self->entries)
        return;
    if (self->is_shared)
        tl_scope_pop();
    else
        tl_scope_end(self->token);
    self->is_shared &= --self->entries > 0;
}

static PyObject *scope_enter(PyObject *object, PyObject *unused) {
    (void)unused;
    scope *self = (scope *)object;
    if (is_profiling || __atomic_load_n(&tl_recording, __ATOMIC_RELAXED)) {
        Py_ssize_t length;
        const char *name = PyUnicode_AsUTF8AndSize(self->name ? self->name : Py_None, &length);
        if (!name)
            return NULL;
        self->token = tl_scope_enter(name, (size_t)length);
        self->is_shared |= self->entries++ > 0;
        PyObject *outcome = self->metrics ? add_metrics(NULL, self->metrics) : NULL;
        if (self->metrics && !outcome) {
            leave(self);
            return NULL;
        }
        Py_XDECREF(outcome);
    }
    Py_INCREF(object);
    return object;
}

static PyObject *scope_exit(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    (void)arguments;
    (void)count;
    leave((scope *)self);
    return Py_NewRef(Py_None);
}

static PyObject *scope_decorate(PyObject *self, PyObject *arguments, PyObject *keywords) {
    PyObject *function;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:scope", (char *[]){"func", NULL}, &function))
        return NULL;
    PyObject *module = PyImport_ImportModule("tracelode.profiler._scopes");
    PyObject *wrapper = module ? PyObject_CallMethod(module, "decorate", "OO", self, function) : NULL;
    Py_XDECREF(module);
    return wrapper;
}

static PyType_Spec scope_spec = {
    "tracelode.profiler.scope", sizeof(scope), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){
        {Py_tp_doc, "scope(name, metrics=None)\n--\n\nA named region, as a context manager or a decorator."},
        {Py_tp_new, PyType_GenericNew},
        {Py_tp_init, scope_init},
        {Py_tp_dealloc, scope_free},
        {Py_tp_call, scope_decorate},
        {Py_tp_members, (PyMemberDef[]){{"name", T_OBJECT, offsetof(scope, name), 0},
                                        {"metrics", T_OBJECT, offsetof(scope, metrics), 0},
                                        {0}}},
        {Py_tp_methods, (PyMethodDef[]){{"__enter__", scope_enter, METH_NOARGS},
                                        {"__exit__", (PyCFunction)(void (*)(void))scope_exit, METH_FASTCALL},
                                        {0}}},
        {0}}};

static PyObject *set_profiling(PyObject *module, PyObject *flag) {
    (void)module;
    is_profiling = flag == Py_True;
    return Py_NewRef(Py_None);
}

static PyObject *scope_depth(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    return PyLong_FromSize_t(tl_scope_depth());
}

static PyObject *set_state(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "z", &name))
        return NULL;
    tl_state_set(name);
    return Py_NewRef(Py_None);
}

static PyObject *label_launch(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *name;
    PyObject *mapping;
    if (!PyArg_ParseTuple(arguments, "zO", &name, &mapping))
        return NULL;
    tl_py_metrics metrics;
    tl_error error;
    PyObject *outcome =
        tl_py_metrics_read(mapping, &metrics)
            ? tl_py_outcome(tl_launch_label(name, metrics.items, metrics.count, &error), &error)
            : NULL;
    tl_py_metrics_free(&metrics);
    return outcome;
}

int tl_py_add_scopes(PyObject *module) {
    static PyMethodDef functions[] = {
        {"add_metrics", add_metrics, METH_O},         {"set_profiling", set_profiling, METH_O},
        {"scope_depth", scope_depth, METH_NOARGS},    {"set_state", set_state, METH_VARARGS},
        {"label_launch", label_launch, METH_VARARGS}, {0}};
    return tl_py_add_type(module, &scope_spec) ? PyModule_AddFunctions(module, functions) : -1;
}
