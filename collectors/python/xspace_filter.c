/* xspace_filter.c: picks what to keep of a framework's own XSpace, for _job/frameworks/xla.py. */
#include "collectors/python/native.h"

#include "proto/wire.h"
#include "proto/xplane.fields.h"

/* Our hooks add this plane, but the capture has its own. */
static bool keeps_plane(xp_wire plane, bool *any_has_lines) {
    bool has_lines = false;
    for (xp_field f; xp_wire_next(&plane, &f);) {
        if (f.tag == XP_TAG(XPlane_name, BYTES) && xp_text_is(xp_wire_text(f.bytes), "/host:CPU counters"))
            return false;
        has_lines |= f.tag == XP_TAG(XPlane_lines, BYTES);
    }
    *any_has_lines |= has_lines;
    return true;
}

static PyObject *select_planes(PyObject *module, PyObject *space) {
    (void)module;
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(space, &bytes, &size) != 0) return NULL;
    PyObject *slices = PyList_New(0);
    bool has_lines = false;
    xp_wire rest = xp_wire_of(bytes, (size_t)size);
    Py_ssize_t start = 0;
    for (xp_field f; slices && xp_wire_next(&rest, &f); start = (const char *)rest.at - bytes) {
        if (f.tag == XP_TAG(XSpace_planes, BYTES) && !keeps_plane(f.bytes, &has_lines)) continue;
        PyObject *slice = Py_BuildValue("nn", start, (Py_ssize_t)((const char *)rest.at - bytes));
        if (!slice || PyList_Append(slices, slice) != 0) Py_CLEAR(slices);
        Py_XDECREF(slice);
    }
    if (!slices || has_lines) return slices;
    Py_DECREF(slices);
    return PyList_New(0);
}

bool py_add_xspace(PyObject *module) {
    static PyMethodDef functions[] = {{"select_planes", select_planes, METH_O, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
