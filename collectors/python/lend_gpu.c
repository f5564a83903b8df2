/* lend_gpu.c: lends the GPU to a framework's profiler. These calls may wait for CUPTI, so they release the GIL. */
#include "collectors/python/native.h"

static PyObject *lend(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyThreadState *thread = PyEval_SaveThread();
    bool is_missed = xp_source_lend_gpu();
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(is_missed);
}

static PyObject *reclaim(PyObject *module, PyObject *flag) {
    (void)module;
    int stays_subscribed = PyObject_IsTrue(flag);
    if (stays_subscribed < 0) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    xp_source_reclaim_gpu(stays_subscribed);
    PyEval_RestoreThread(thread);
    return py_none();
}

static PyObject *is_cuda_dormant(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyThreadState *thread = PyEval_SaveThread();
    bool is_dormant = xp_source_cuda_is_dormant();
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(is_dormant);
}

bool py_add_gpu(PyObject *module) {
    static PyMethodDef functions[] = {
        {"lend_gpu", lend, METH_NOARGS, NULL},
        {"reclaim_gpu", reclaim, METH_O, NULL},
        {"is_cuda_dormant", is_cuda_dormant, METH_NOARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0 && PyModule_AddIntMacro(module, XP_SOURCE_DEVICE) == 0;
}
