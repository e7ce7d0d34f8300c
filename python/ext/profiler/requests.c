/* Handles that own a tracer and a request. Python calls its own callbacks, so that they may raise. */
#include "profiler.h"

typedef struct {
    PyObject base;
    tl_tracer *tracer; /* NULL once closed */
} tracer_handle;

typedef struct {
    PyObject base;
    tl_request *request; /* NULL once finished */
} request_handle;

static PyTypeObject *request_type;
static _Thread_local bool has_released;

static void note_release(const tl_request *request, void *context) {
    (void)request;
    (void)context;
    has_released = true;
}

static PyObject *wrap_request(tl_request *request) {
    if (!request)
        return Py_NewRef(Py_None);
    request_handle *handle = (request_handle *)PyType_GenericAlloc(request_type, 0);
    if (handle)
        handle->request = request;
    else
        tl_request_finish(request);
    return (PyObject *)handle;
}

static tl_request *request_of(PyObject *self) {
    tl_request *request = ((request_handle *)self)->request;
    if (!request)
        PyErr_SetString(PyExc_ValueError, "the request is finished");
    return request;
}

static PyObject *request_describe(PyObject *self, PyObject *unused) {
    (void)unused;
    const tl_request *request = request_of(self);
    return request ? Py_BuildValue("KKI", tl_request_id(request), tl_request_parent_id(request),
                                   tl_request_level(request))
                   : NULL;
}

static PyObject *request_child(PyObject *self, PyObject *arguments) {
    const char *model;
    long long version;
    tl_request *request = PyArg_ParseTuple(arguments, "sL", &model, &version) ? request_of(self) : NULL;
    return request ? wrap_request(tl_request_child(request, model, version)) : NULL;
}

/* Gives the time that it reported. */
static PyObject *request_report(PyObject *self, PyObject *arguments) {
    int activity;
    const char *name;
    long long ns;
    tl_request *request = PyArg_ParseTuple(arguments, "izL", &activity, &name, &ns) ? request_of(self) : NULL;
    if (!request)
        return NULL;
    ns = ns ? ns : tl_record_now();
    if (name)
        tl_request_report_custom(request, name, ns);
    else
        tl_request_report(request, (tl_activity)activity, ns);
    return PyLong_FromLongLong(ns);
}

/* The shape comes as an array of int64. */
static PyObject *request_report_tensor(PyObject *self, PyObject *arguments) {
    int activity;
    tl_tensor tensor = TL_SIZED(tl_tensor);
    Py_ssize_t bytes;
    Py_ssize_t shape_bytes;
    tl_request *request = PyArg_ParseTuple(arguments, "issy#y#", &activity, &tensor.name, &tensor.datatype,
                                           &tensor.data, &bytes, &tensor.shape, &shape_bytes)
                              ? request_of(self)
                              : NULL;
    if (!request)
        return NULL;
    tensor.bytes = (size_t)bytes;
    tensor.rank = (size_t)shape_bytes / sizeof *tensor.shape;
    tl_error error;
    return tl_py_outcome(tl_request_report_tensor(request, (tl_activity)activity, &tensor, &error), &error);
}

/* True if it was the last of its family. */
static PyObject *request_finish(PyObject *self, PyObject *unused) {
    (void)unused;
    tl_request *request = ((request_handle *)self)->request;
    ((request_handle *)self)->request = NULL;
    has_released = false;
    PyThreadState *saved = PyEval_SaveThread();
    tl_request_finish(request);
    PyEval_RestoreThread(saved);
    return PyBool_FromLong(has_released);
}

static void request_free(PyObject *self) {
    tl_request_finish(((request_handle *)self)->request);
    tl_py_release(self);
}

static PyType_Spec request_spec = {
    "tracelode._core.RequestHandle", sizeof(request_handle), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    (PyType_Slot[]){{Py_tp_dealloc, request_free},
                    {Py_tp_methods, (PyMethodDef[]){{"describe", request_describe, METH_NOARGS},
                                                    {"child", request_child, METH_VARARGS},
                                                    {"report", request_report, METH_VARARGS},
                                                    {"report_tensor", request_report_tensor, METH_VARARGS},
                                                    {"finish", request_finish, METH_NOARGS},
                                                    {0}}},
                    {0}}};

static PyObject *tracer_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    tl_tracer_options options = TL_SIZED(tl_tracer_options);
    options.on_release = note_release;
    if (!PyArg_ParseTuple(arguments, "yK", &options.path, &options.log_frequency))
        return NULL;
    options.path = *options.path ? options.path : NULL;
    tl_error error;
    PyThreadState *saved = PyEval_SaveThread();
    tl_tracer *tracer = tl_tracer_new(&options, &error);
    PyEval_RestoreThread(saved);
    tracer_handle *handle = (tracer_handle *)(tracer ? PyType_GenericAlloc(type, 0) : tl_py_raise(&error));
    if (handle)
        handle->tracer = tracer;
    else
        tl_tracer_close(tracer, NULL);
    return (PyObject *)handle;
}

static tl_tracer *tracer_of(PyObject *self) {
    tl_tracer *tracer = ((tracer_handle *)self)->tracer;
    if (!tracer)
        PyErr_SetString(PyExc_ValueError, "the tracer is closed");
    return tracer;
}

static PyObject *tracer_sample(PyObject *self, PyObject *arguments) {
    unsigned level;
    unsigned long long rate;
    long long count;
    tl_tracer *tracer = PyArg_ParseTuple(arguments, "IKL", &level, &rate, &count) ? tracer_of(self) : NULL;
    tl_error error;
    return tracer ? tl_py_outcome(tl_tracer_sample(tracer, level, rate, count, &error), &error) : NULL;
}

static PyObject *tracer_begin(PyObject *self, PyObject *arguments) {
    const char *model;
    long long version;
    const char *request_id;
    unsigned long long parent_id;
    tl_tracer *tracer = PyArg_ParseTuple(arguments, "sLsK", &model, &version, &request_id, &parent_id)
                            ? tracer_of(self)
                            : NULL;
    return tracer ? wrap_request(tl_request_begin(tracer, model, version, request_id, parent_id)) : NULL;
}

static PyObject *tracer_lost(PyObject *self, PyObject *unused) {
    (void)unused;
    tl_tracer *tracer = tracer_of(self);
    return tracer ? PyLong_FromUnsignedLongLong(tl_tracer_lost(tracer, NULL)) : NULL;
}

/* Gives what was lost, in words, or None. */
static PyObject *tracer_close(PyObject *self, PyObject *unused) {
    (void)unused;
    tl_error error;
    bool ok = tl_tracer_close(((tracer_handle *)self)->tracer, &error);
    ((tracer_handle *)self)->tracer = NULL;
    return tl_py_text(ok ? NULL : error.message);
}

static void tracer_free(PyObject *self) {
    tl_tracer_close(((tracer_handle *)self)->tracer, NULL);
    tl_py_release(self);
}

static PyType_Spec tracer_spec = {
    "tracelode._core.TracerHandle", sizeof(tracer_handle), 0, Py_TPFLAGS_DEFAULT,
    (PyType_Slot[]){{Py_tp_new, tracer_new},
                    {Py_tp_dealloc, tracer_free},
                    {Py_tp_methods, (PyMethodDef[]){{"sample", tracer_sample, METH_VARARGS},
                                                    {"begin", tracer_begin, METH_VARARGS},
                                                    {"lost", tracer_lost, METH_NOARGS},
                                                    {"close", tracer_close, METH_NOARGS},
                                                    {0}}},
                    {0}}};

int tl_py_add_tracers(PyObject *module) {
    request_type = tl_py_add_type(module, &request_spec);
    return request_type && tl_py_add_type(module, &tracer_spec) ? 0 : -1;
}
