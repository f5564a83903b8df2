/* requests.c: the native half of _job/requests.py. */
#include "collectors/python/native.h"

/* Returns a tuple of ids. NULL until the first request, so that a job with none never pays for asking. */
static PyObject *get_requests;

void py_tag_requests(xp_event span) {
    if (!get_requests) return;
    PyObject *ids = PyObject_CallNoArgs(get_requests);
    for (Py_ssize_t i = 0; ids && i < PyTuple_Size(ids); i++) xp_span_serves(span, py_text(PyTuple_GetItem(ids, i)));
    PyErr_Clear();
    Py_XDECREF(ids);
}

static PyObject *follow_requests(PyObject *module, PyObject *getter) {
    (void)module;
    if (!get_requests) get_requests = Py_NewRef(getter);
    return py_none();
}

static PyObject *begin_request(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *id, *arguments, *key, *value;
    if (!PyArg_ParseTuple(args, "UO!", &id, &PyDict_Type, &arguments)) return NULL;
    xp_event event = xp_request_begin(py_text(id));
    for (Py_ssize_t at = 0; event && PyDict_Next(arguments, &at, &key, &value);) py_record_argument(event, key, value);
    return PyLong_FromUnsignedLongLong(event);
}

static PyObject *end_request(PyObject *module, PyObject *args) {
    (void)module;
    unsigned long long event;
    const char *error;
    if (!PyArg_ParseTuple(args, "Kz", &event, &error)) return NULL;
    if (error) xp_arg_string(event, "error", error);
    xp_span_end(event);
    return py_none();
}

static PyObject *mark_request(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *id;
    int mark;
    if (!PyArg_ParseTuple(args, "Ui", &id, &mark)) return NULL;
    xp_request_mark(py_text(id), (xp_mark)mark);
    return py_none();
}

bool py_add_requests(PyObject *module) {
    static PyMethodDef functions[] = {
        {"follow_requests", follow_requests, METH_O, NULL},
        {"begin_request", begin_request, METH_VARARGS, NULL},
        {"end_request", end_request, METH_VARARGS, NULL},
        {"mark_request", mark_request, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0 && PyModule_AddIntMacro(module, XP_MARK_QUEUED) == 0 &&
           PyModule_AddIntMacro(module, XP_MARK_DEQUEUED) == 0 && PyModule_AddIntMacro(module, XP_MARK_TOKEN) == 0;
}
