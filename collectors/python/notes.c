/* notes.c: what the collector learns about the job's code, as events with agreed names and arguments. */
#include "collectors/buffer/clock.h"
#include "collectors/python/native.h"

/* The arguments are held back with their event, so they must be short. */
static PyObject *record_note(PyObject *module, PyObject *args) {
    (void)module;
    const char *name;
    PyObject *arguments, *key, *value;
    if (!PyArg_ParseTuple(args, "sO!", &name, &PyDict_Type, &arguments)) return NULL;
    int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC);
    xp_track_id track = xp_track_find(XP_PLANE_SAMPLES, 0, "Notes on the code");
    xp_source_hold(4 * (size_t)XP_SMALL_EVENT_BYTES);
    xp_event event = xp_source_span(XP_SOURCE_STACKS, track, name, now_ns, now_ns);
    for (Py_ssize_t at = 0; event && PyDict_Next(arguments, &at, &key, &value);) py_record_argument(event, key, value);
    xp_source_show();
    return py_none();
}

/* No Python runs while the list of all objects exists: another thread could not resize a tuple that it was building. */
static PyObject *instances_of(PyObject *module, PyObject *type) {
    (void)module;
    PyObject *gc = PyType_Check(type) ? PyImport_ImportModule("gc") : NULL, *found = PyList_New(0);
    PyObject *all = gc && found ? PyObject_CallMethod(gc, "get_objects", NULL) : NULL;
    for (Py_ssize_t i = 0, count = all ? PyList_Size(all) : 0; found && i < count; i++) {
        PyObject *object = PyList_GetItem(all, i);
        if (PyType_IsSubtype(Py_TYPE(object), (PyTypeObject *)type) && PyList_Append(found, object)) Py_CLEAR(found);
    }
    Py_XDECREF(all);
    Py_XDECREF(gc);
    if (PyErr_Occurred()) Py_CLEAR(found);
    return found;
}

bool py_add_notes(PyObject *module) {
    static PyMethodDef functions[] = {
        {"record_note", record_note, METH_VARARGS, NULL},
        {"instances_of", instances_of, METH_O, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
