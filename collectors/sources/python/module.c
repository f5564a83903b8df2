/* module.c: xplainer._native, whose interface is in python/xplainer/_native.pyi. */
#include "collectors/sources/python/native.h"

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(bugprone-reserved-identifier): Python looks for this name
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "xplainer._native", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && !(py_add_captures(module) && py_add_spans(module) && py_add_requests(module) &&
                    py_add_calls(module) && py_add_samples(module) && py_add_termination(module) && py_add_gpu(module)))
        Py_CLEAR(module);
    return module;
}
