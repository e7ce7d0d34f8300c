/* tracelode._core: the library's public header, for Python. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <tracelode/arrow.h>
#include <tracelode/tracelode.h>

/* Each part of the module adds its own names: 0, or -1 with an exception set. */
int tl_py_add_commands(PyObject *module);
int tl_py_add_frames(PyObject *module);
int tl_py_add_profiler(PyObject *module);
int tl_py_add_queries(PyObject *module);
int tl_py_add_results(PyObject *module);

/* NULL with an exception set. */
PyTypeObject *tl_py_add_type(PyObject *module, PyType_Spec *spec);
/* The end of a destructor. */
void tl_py_release(PyObject *self);
/* Appends, and takes over the item, which may be the NULL of a failure. Clears the list on failure. */
void tl_py_append(PyObject **list, PyObject *item);
PyObject *tl_py_text(const char *text);
/* Sets the exception that fits, and returns NULL. */
PyObject *tl_py_raise(const tl_error *error);
PyObject *tl_py_exception(const tl_error *error);
/* JSON becomes dictionaries and lists if `parses`, and else stays text. */
PyObject *tl_py_value(tl_value value, bool parses);

/* Lets signals and callbacks reach work that runs without the interpreter's lock. Zeroed, it is ready. */
typedef struct {
    int64_t next_ns;
    PyObject *on_message; /* borrowed */
    PyObject *raised[3];  /* what a handler or a callback raised */
} tl_py_watch;

/* A tl_progress_fn and a tl_message_fn, for any thread, with or without the lock. */
bool tl_py_watch_progress(void *watch, uint64_t done_bytes, uint64_t total_bytes);
void tl_py_watch_message(void *watch, const char *line);
/* After the work, with the lock: false with an exception set. `error` is NULL if the work succeeded. */
bool tl_py_watch_end(tl_py_watch *watch, const tl_error *error);

typedef struct {
    PyObject base;
    tl_result *result;
    tl_py_watch watch;
} tl_py_result;

/* These take over their argument. */
PyObject *tl_py_wrap_result(tl_result *result);
PyObject *tl_py_wrap_frame(tl_frame *frame);
PyObject *tl_py_wrap_stream(struct ArrowArrayStream *stream);

/* A capsule of the result's next table. `on_end` is called on the main thread once that was read. */
PyObject *tl_py_stream_of(tl_py_result *result, PyObject *on_end);
