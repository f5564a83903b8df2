/* values.c: Python's values as the collector's. */
#include "collectors/python/native.h"

const char *py_text(PyObject *string) {
    const char *text = string ? PyUnicode_AsUTF8AndSize(string, NULL) : NULL;
    if (text) return text;
    PyErr_Clear();
    static PyObject *escaped; /* a lone surrogate, as in some file names, has no UTF-8 */
    Py_CLEAR(escaped);
    if (string && (escaped = PyUnicode_AsEncodedString(string, "utf-8", "backslashreplace")))
        return PyBytes_AsString(escaped);
    PyErr_Clear();
    return "?";
}

void py_append_attribute(xp_buffer *out, PyObject *object, const char *name) {
    PyObject *value = PyObject_GetAttrString(object, name), *string = value ? PyObject_Str(value) : NULL;
    const char *text = py_text(string), *slash = strrchr(text, '/');
    xp_buffer_puts(out, slash ? slash + 1 : text);
    Py_XDECREF(string);
    Py_XDECREF(value);
}

void py_append_function(xp_buffer *out, PyObject *code) {
    static const char *attribute;
    if (!attribute) attribute = PyObject_HasAttrString(code, "co_qualname") ? "co_qualname" : "co_name";
    py_append_attribute(out, code, attribute);
}

static bool record_integer(xp_event event, PyObject *key, PyObject *value) {
    long long integer = PyLong_AsLongLong(value);
    if (integer == -1 && PyErr_Occurred()) return false;
    xp_arg_int(event, py_text(key), integer);
    return true;
}

static bool record_real(xp_event event, PyObject *key, PyObject *value) {
    double real = PyFloat_AsDouble(value);
    if (real == -1 && PyErr_Occurred()) return false;
    xp_arg_double(event, py_text(key), real);
    return true;
}

void py_record_argument(xp_event event, PyObject *key, PyObject *value) {
    if (PyIndex_Check(value) && record_integer(event, key, value)) return;
    PyErr_Clear();
    if (!PyLong_Check(value) && PyNumber_Check(value) && record_real(event, key, value)) return;
    PyErr_Clear();
    PyObject *string = PyObject_Str(value);
    PyErr_Clear();
    char *name = strdup(py_text(key));
    if (name) xp_arg_string(event, name, py_text(string));
    free(name);
    Py_XDECREF(string);
}
