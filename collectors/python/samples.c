/* samples.c: records one thread's Python stack, for _job/sampler.py. */
#include "collectors/python/native.h"

#include "collectors/buffer/clock.h"

/* A list, the innermost first. */
static PyObject *list_frames(PyObject *innermost) {
    PyObject *frames = PyList_New(0), *frame = Py_NewRef(innermost);
    while (frames && frame && frame != Py_None) {
        PyObject *caller = PyList_Append(frames, frame) == 0 ? PyObject_GetAttrString(frame, "f_back") : NULL;
        Py_DECREF(frame);
        frame = caller;
    }
    if (!frame) Py_CLEAR(frames);
    Py_XDECREF(frame);
    return frames;
}

static void append_frame(xp_buffer *stack, PyFrameObject *frame) {
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);
    py_append_function(stack, code);
    xp_buffer_puts(stack, " (");
    py_append_attribute(stack, code, "co_filename");
    xp_buffer_printf(stack, ":%d)", PyFrame_GetLineNumber(frame));
    Py_DECREF(code);
}

static PyObject *record_stack(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *innermost, *thread_name;
    int thread_id;
    long long weight_ns;
    if (!PyArg_ParseTuple(args, "OiUL", &innermost, &thread_id, &thread_name, &weight_ns)) return NULL;
    PyObject *frames = list_frames(innermost);
    if (!frames) return NULL;
    xp_buffer stack = {0};
    for (Py_ssize_t i = PyList_Size(frames); i--;) {
        append_frame(&stack, (PyFrameObject *)PyList_GetItem(frames, i));
        if (i) xp_buffer_putc(&stack, '\n');
    }
    Py_DECREF(frames);
    if (!stack.failed)
        xp_source_stack(XP_STACK_PYTHON, thread_id, py_text(thread_name), xp_buffer_string(&stack),
                        xp_clock_ns(CLOCK_MONOTONIC), weight_ns);
    xp_buffer_free(&stack);
    return py_none();
}

bool py_add_samples(PyObject *module) {
    static PyMethodDef functions[] = {{"record_stack", record_stack, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
