/* `with scope(name)` runs no Python code. In a loop it allocates nothing either: the scope is used again once
 * nobody holds it, and so are the two bound methods that `with` asks for. */
#include "profiler.h"

#include <structmember.h>

enum { ENTER, EXIT, WITH_METHODS };
enum { SPARE_SCOPES = 256 };

typedef struct {
    PyObject base;
    PyObject *name, *metrics;
    PyObject *bound[WITH_METHODS]; /* only while it is among the spares. Each holds it. */
    tl_scope token;
    size_t entries;
    bool is_shared; /* it is open more than once, so its one token will not do */
} scope;

/* A session exists. Scopes then keep the stack, also while none is active. */
static bool is_profiling;

static PyTypeObject *scope_type;
static scope *spares[SPARE_SCOPES]; /* by the address of the name */

static int scope_init(PyObject *object, PyObject *arguments, PyObject *keywords) {
    scope *self = (scope *)object;
    PyObject *name;
    PyObject *metrics = NULL;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "U|O:scope", (char *[]){"name", "metrics", NULL},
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
    Py_RETURN_NONE;
}

static PyMethodDef with_methods[] = {
    [ENTER] = {"__enter__", scope_enter, METH_NOARGS},
    [EXIT] = {"__exit__", (PyCFunction)(void (*)(void))scope_exit, METH_FASTCALL}};

static bool is_unused(const scope *spare) {
    return Py_REFCNT(spare) == 1 + WITH_METHODS && Py_REFCNT(spare->bound[ENTER]) == 1 &&
           Py_REFCNT(spare->bound[EXIT]) == 1 && !spare->entries && !spare->metrics;
}

static void retire(scope *spare) {
    for (int i = 0; spare && i < WITH_METHODS; i++)
        Py_CLEAR(spare->bound[i]);
    Py_XDECREF((PyObject *)spare);
}

static PyObject *call_class(PyObject *const *values, Py_ssize_t count, PyObject *keys) {
    PyObject *arguments = PyTuple_New(count);
    PyObject *keywords = arguments && keys ? PyDict_New() : NULL;
    bool ok = arguments && (keywords || !keys);
    for (Py_ssize_t i = 0; ok && i < count; i++)
        ok = !PyTuple_SetItem(arguments, i, Py_NewRef(values[i]));
    for (Py_ssize_t i = 0; ok && keys && i < PyTuple_Size(keys); i++)
        ok = !PyDict_SetItem(keywords, PyTuple_GetItem(keys, i), values[count + i]);
    PyObject *made = ok ? PyObject_Call((PyObject *)scope_type, arguments, keywords) : NULL;
    Py_XDECREF(arguments);
    Py_XDECREF(keywords);
    return made;
}

/* A function, since calling a class would add a third to a scope's cost. */
static PyObject *make_scope(PyObject *module, PyObject *const *values, Py_ssize_t count, PyObject *keys) {
    (void)module;
    if (count != 1 || keys || !PyUnicode_CheckExact(values[0]))
        return call_class(values, count, keys);
    scope **slot = &spares[(uintptr_t)values[0] / 16 % SPARE_SCOPES];
    scope *made = *slot;
    if (made && is_unused(made)) {
        PyObject *old_name = made->name;
        Py_INCREF((PyObject *)made);
        Py_INCREF(values[0]);
        made->name = values[0];
        Py_XDECREF(old_name);
        return (PyObject *)made;
    }
    made = (scope *)call_class(values, count, keys);
    if (!made)
        return NULL;
    for (int i = 0; i < WITH_METHODS; i++)
        if (!(made->bound[i] = PyCFunction_NewEx(&with_methods[i], (PyObject *)made, NULL))) {
            retire(made);
            return NULL;
        }
    scope *replaced = *slot;
    *slot = made;
    Py_INCREF((PyObject *)made);
    retire(replaced);
    return (PyObject *)made;
}

/* What the class has for __enter__ and __exit__. */
typedef struct {
    PyObject base;
    int method;
    PyObject *unbound;
} binder;

static PyObject *bind(PyObject *object, PyObject *instance, PyObject *type) {
    const binder *self = (binder *)object;
    PyObject *bound =
        instance && Py_IS_TYPE(instance, scope_type) ? ((scope *)instance)->bound[self->method] : NULL;
    if (!bound)
        return ((descrgetfunc)PyType_GetSlot(Py_TYPE(self->unbound), Py_tp_descr_get))(self->unbound,
                                                                                       instance, type);
    Py_INCREF(bound);
    return bound;
}

static PyType_Spec binder_spec = {"tracelode._core.Binder", sizeof(binder), 0,
                                  Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                                  (PyType_Slot[]){{Py_tp_descr_get, bind}, {0}}};

static bool add_with_methods(void) {
    PyObject *binder_type = PyType_FromSpec(&binder_spec);
    bool ok = binder_type;
    for (int i = 0; ok && i < WITH_METHODS; i++) {
        binder *made = (binder *)PyType_GenericAlloc((PyTypeObject *)binder_type, 0);
        if (made) {
            made->method = i;
            made->unbound = PyDescr_NewMethod(scope_type, &with_methods[i]);
        }
        ok = made && made->unbound &&
             !PyObject_SetAttrString((PyObject *)scope_type, with_methods[i].ml_name, (PyObject *)made);
        Py_XDECREF((PyObject *)made);
    }
    Py_XDECREF(binder_type);
    return ok;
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
    "tracelode.profiler.Scope", sizeof(scope), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){{Py_tp_doc, "Scope(name, metrics=None)\n--\n\nWhat `scope` gives."},
                    {Py_tp_new, PyType_GenericNew},
                    {Py_tp_init, scope_init},
                    {Py_tp_dealloc, scope_free},
                    {Py_tp_call, scope_decorate},
                    {Py_tp_members, (PyMemberDef[]){{"name", T_OBJECT, offsetof(scope, name), 0},
                                                    {"metrics", T_OBJECT, offsetof(scope, metrics), 0},
                                                    {0}}},
                    {0}}};

static PyObject *set_profiling(PyObject *module, PyObject *flag) {
    (void)module;
    is_profiling = flag == Py_True;
    return Py_NewRef(Py_None);
}

int tl_py_add_scopes(PyObject *module) {
    static PyMethodDef functions[] = {
        {"add_metrics", add_metrics, METH_O},
        {"scope", (PyCFunction)(void (*)(void))make_scope, METH_FASTCALL | METH_KEYWORDS,
         "scope(name, metrics=None)\n--\n\nA named region, as a context manager or a decorator."},
        {"set_profiling", set_profiling, METH_O},
        {0}};
    scope_type = tl_py_add_type(module, &scope_spec);
    return scope_type && add_with_methods() ? PyModule_AddFunctions(module, functions) : -1;
}
