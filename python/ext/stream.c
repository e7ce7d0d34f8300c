/* Arrow streams in capsules. A consumer reads on any thread, and knows nothing of warnings or of Ctrl-C. So a
 * stream that has ended leaves those to the main thread, in a pending call. */
#include "extension.h"

#include <stdatomic.h>
#include <stdlib.h>

static const char capsule_name[] = "arrow_array_stream";

static void free_stream(struct ArrowArrayStream *stream) {
    if (stream->release)
        stream->release(stream);
    free(stream);
}

static void free_capsule(PyObject *capsule) {
    free_stream(PyCapsule_GetPointer(capsule, capsule_name));
}

PyObject *tl_py_wrap_stream(struct ArrowArrayStream *stream) {
    struct ArrowArrayStream *moved = malloc(sizeof *moved);
    if (!moved) {
        stream->release(stream);
        return PyErr_NoMemory();
    }
    *moved = *stream;
    PyObject *capsule = PyCapsule_New(moved, capsule_name, free_capsule);
    if (!capsule)
        free_stream(moved);
    return capsule;
}

typedef struct ending {
    tl_py_result *result;
    PyObject *on_end;
    struct ending *next;
} ending;

static _Atomic(ending *) endings;
/* Python's queue of pending calls is short. */
static atomic_bool is_scheduled;

static int finish_endings(void *Py_UNUSED(nothing)) {
    is_scheduled = false;
    PyObject *raised[3] = {0};
    for (ending *e = atomic_exchange(&endings, NULL), *next; e; e = next) {
        PyObject *returned = tl_py_watch_end(&e->result->watch, NULL) ? PyObject_CallNoArgs(e->on_end) : NULL;
        if (!returned && !raised[0])
            PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
        PyErr_Clear();
        Py_XDECREF(returned);
        Py_DECREF(e->on_end);
        Py_DECREF((PyObject *)e->result);
        next = e->next;
        free(e);
    }
    PyErr_Restore(raised[0], raised[1], raised[2]);
    return raised[0] ? -1 : 0;
}

typedef struct {
    struct ArrowArrayStream inner;
    ending *ending; /* NULL once it has ended: the result is then the main thread's */
    int last_status;
} watched;

static void end(watched *w) {
    ending *e = w->ending;
    w->ending = NULL;
    if (!e || !Py_IsInitialized())
        return;
    e->next = endings;
    while (!atomic_compare_exchange_weak(&endings, &e->next, e)) {
    }
    if (!atomic_exchange(&is_scheduled, true) && Py_AddPendingCall(finish_endings, NULL))
        is_scheduled = false;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    watched *w = stream->private_data;
    return w->inner.get_schema(&w->inner, out);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    watched *w = stream->private_data;
    out->release = NULL;
    if (w->ending)
        w->last_status = w->inner.get_next(&w->inner, out);
    if (w->last_status || !out->release)
        end(w);
    return w->last_status;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    watched *w = stream->private_data;
    return w->inner.get_last_error(&w->inner);
}

static void release(struct ArrowArrayStream *stream) {
    watched *w = stream->private_data;
    w->inner.release(&w->inner);
    end(w);
    free(w);
    stream->release = NULL;
}

PyObject *tl_py_stream_of(tl_py_result *result, PyObject *on_end) {
    struct ArrowArrayStream inner;
    tl_error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = tl_result_arrow_stream(result->result, &inner, &error);
    PyEval_RestoreThread(thread);
    watched *w = malloc(sizeof *w);
    ending *e = malloc(sizeof *e);
    if (!tl_py_watch_end(&result->watch, ok ? NULL : &error) || !w || !e) {
        if (ok)
            inner.release(&inner);
        free(w);
        free(e);
        return PyErr_Occurred() ? NULL : PyErr_NoMemory();
    }
    *e = (ending){(tl_py_result *)Py_NewRef((PyObject *)result), Py_NewRef(on_end)};
    *w = (watched){inner, e};
    return tl_py_wrap_stream(&(struct ArrowArrayStream){get_schema, get_next, get_last_error, release, w});
}
