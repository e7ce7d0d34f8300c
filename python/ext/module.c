#include "extension.h"

#include <tracelode/tracelode.h>

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tracelode._core", NULL, -1};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    bool ok = module && !PyModule_AddStringConstant(module, "version", tl_version());
#ifdef TL_PY_PROFILER
    ok = ok && !tl_py_add_profiler(module);
#endif
    if (!ok)
        Py_CLEAR(module);
    return module;
}
