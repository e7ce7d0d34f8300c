#include "extension.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Taking the lock may cost a busy interpreter's switch interval, which is 5 ms. */
enum { POLL_INTERVAL_NS = 100000000 };

static void keep_exception(tl_py_watch *watch) {
    PyErr_Fetch(&watch->raised[0], &watch->raised[1], &watch->raised[2]);
}

/* Only the main thread hears signals. Another might be an Arrow consumer's, for which the lock's holder
 * waits. */
bool tl_py_watch_progress(void *self, uint64_t Py_UNUSED(done_bytes), uint64_t Py_UNUSED(total_bytes)) {
    tl_py_watch *watch = self;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    if (watch->raised[0] || now_ns < watch->next_ns)
        return !watch->raised[0];
    watch->next_ns = now_ns + POLL_INTERVAL_NS;
    if (syscall(SYS_gettid) != getpid())
        return true;
    PyGILState_STATE state = PyGILState_Ensure();
    if (PyErr_CheckSignals())
        keep_exception(watch);
    PyGILState_Release(state);
    return !watch->raised[0];
}

void tl_py_watch_message(void *self, const char *line) {
    tl_py_watch *watch = self;
    if (watch->raised[0])
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *returned = PyObject_CallFunction(watch->on_message, "N", tl_py_text(line));
    if (!returned)
        keep_exception(watch);
    Py_XDECREF(returned);
    PyGILState_Release(state);
}

bool tl_py_watch_end(tl_py_watch *watch, const tl_error *error) {
    bool was_interrupted = watch->raised[0];
    if (was_interrupted)
        PyErr_Restore(watch->raised[0], watch->raised[1], watch->raised[2]);
    else if (error)
        tl_py_raise(error);
    watch->raised[0] = NULL;
    return !was_interrupted && !error;
}
