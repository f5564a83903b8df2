/* loops.c: passes the events of sys.monitoring on to _job/loops.py, if they come from the user's own code.
 *
 * That is decided here, because a compiler such as PyTorch's would trace any Python that ran under it. */
#include "collectors/python/frames.h"
#include "collectors/python/native.h"

enum { LISTENER, DISABLE, FRAMEWORK_FILES, PASSED_OVER, LIBRARY_LISTENERS, COMPILER_FILES };

static bool is_users(PyObject *code) {
    PyObject *file = PyObject_GetAttrString(code, "co_filename");
    bool is_users = file && py_is_user_file(py_text(file));
    Py_XDECREF(file);
    return is_users;
}

/* Borrowed, or NULL. */
static PyObject *library_listener(PyObject *parts, PyObject *code) {
    PyObject *id = PyLong_FromVoidPtr(code);
    PyObject *listener = id ? PyDict_GetItem(PyTuple_GetItem(parts, LIBRARY_LISTENERS), id) : NULL;
    Py_XDECREF(id);
    return listener && !py_is_under(PyTuple_GetItem(parts, COMPILER_FILES)) ? listener : NULL;
}

/* Each event's first argument is the code object. */
static PyObject *pass_on(PyObject *parts, PyObject *event) {
    enum { MAX_PASSED_OVER = 512 };
    PyObject *code = PyTuple_GetItem(event, 0), *passed_over = PyTuple_GetItem(parts, PASSED_OVER);
    PyObject *listener = library_listener(parts, code);
    if (listener) return PyObject_Call(listener, event, NULL);
    if (code && is_users(code)) {
        if (!py_is_under(PyTuple_GetItem(parts, FRAMEWORK_FILES)))
            return PyObject_Call(PyTuple_GetItem(parts, LISTENER), event, NULL);
        if (PyList_Size(passed_over) < MAX_PASSED_OVER) PyList_Append(passed_over, code);
    }
    PyErr_Clear();
    return Py_NewRef(PyTuple_GetItem(parts, DISABLE));
}

static PyObject *for_user_code(PyObject *module, PyObject *parts) {
    (void)module;
    static PyMethodDef definition = {"pass_on", pass_on, METH_VARARGS, NULL};
    return PyCFunction_NewEx(&definition, parts, NULL);
}

bool py_add_loops(PyObject *module) {
    static PyMethodDef functions[] = {{"for_user_code", for_user_code, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
