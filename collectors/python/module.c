/* module.c: xplainer._native, whose interface is in python/xplainer/_native.pyi. */
#include "collectors/python/native.h"

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(bugprone-reserved-identifier): Python looks for this name
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "xplainer._native", .m_size = -1};
    static bool (*const parts[])(PyObject *) = {
        py_add_captures, py_add_spans,  py_add_requests,    py_add_calls,     py_add_samples, py_add_termination,
        py_add_gpu,      py_add_memory, py_add_safe_points, py_add_torch_ops, py_add_xspace,  py_add_user_code,
        py_add_op_lines, py_add_loops,  py_add_notes,       py_add_turns,
    };
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof parts / sizeof *parts; i++)
        if (!parts[i](module)) Py_CLEAR(module);
    return module;
}
