/* tracelode._core: the library's public header, for Python. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* 0, or -1 with an exception set. */
int tl_py_add_profiler(PyObject *module);
