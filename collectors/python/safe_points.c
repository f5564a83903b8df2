/* safe_points.c: has one of the job's threads call a function, for _job/safe_points.py.
 *
 * Whether the place is safe is decided here, because a compiler such as PyTorch's would trace any Python that ran under
 * it. */
#include "collectors/python/native.h"

enum { ANY_THREAD = -1, MAX_TRIES = 2000 };

static struct {
    PyObject *function, *unsafe_files;
    long thread;
    int tries_left; /* 0 if nobody is summoned. Each costs the job some microseconds */
    bool is_for_main, is_pending;
    const PyFrameObject *last_unsafe; /* only compared */
} pending_call;

static bool is_in(PyFrameObject *frame, PyObject *files) {
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);
    PyObject *file = PyObject_GetAttrString(code, "co_filename");
    bool is_listed = !file;
    for (Py_ssize_t i = 0; !is_listed && i < PyTuple_Size(files); i++)
        is_listed = PyUnicode_Contains(file, PyTuple_GetItem(files, i)) != 0;
    Py_XDECREF(file);
    Py_DECREF(code);
    return is_listed;
}

bool py_is_under(PyObject *files) {
    PyObject *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    while (frame && frame != Py_None && !is_in((PyFrameObject *)frame, files)) {
        PyObject *caller = PyObject_GetAttrString(frame, "f_back");
        Py_DECREF(frame);
        frame = caller;
    }
    bool is_under = frame != Py_None;
    Py_XDECREF(frame);
    PyErr_Clear();
    return is_under;
}

static bool is_safe_point(void) {
    PyFrameObject *innermost = PyEval_GetFrame();
    if (!innermost || innermost == pending_call.last_unsafe) return false;
    bool is_safe = !py_is_under(pending_call.unsafe_files);
    if (!is_safe) pending_call.last_unsafe = innermost;
    return is_safe;
}

/* False with an exception set, such as the job's KeyboardInterrupt. */
static bool try_visit(void) {
    if (!pending_call.tries_left) return true;
    if (pending_call.thread != ANY_THREAD && pending_call.thread != (long)PyThread_get_thread_ident()) return true;
    pending_call.tries_left--;
    if (!is_safe_point()) return true;
    pending_call.tries_left = 0;
    PyObject *function = Py_NewRef(pending_call.function);
    PyObject *result = PyObject_CallNoArgs(function);
    Py_DECREF(function);
    Py_XDECREF(result);
    return result != NULL;
}

static void ask_main_thread(void);

/* The first try mostly comes as an op returns, which is still inside the framework. So it asks again at once. */
static int run_pending(void *unused) {
    (void)unused;
    pending_call.is_pending = false;
    if (!try_visit()) return -1;
    ask_main_thread();
    return 0;
}

static void ask_main_thread(void) {
    if (pending_call.tries_left && pending_call.is_for_main && !pending_call.is_pending)
        pending_call.is_pending = Py_AddPendingCall(run_pending, NULL) == 0;
}

static PyObject *request_call(PyObject *module, PyObject *args) {
    (void)module;
    long thread;
    int is_for_main;
    PyObject *function, *unsafe_files;
    if (!PyArg_ParseTuple(args, "lpOO!", &thread, &is_for_main, &function, &PyTuple_Type, &unsafe_files)) return NULL;
    Py_XDECREF(pending_call.function);
    Py_XDECREF(pending_call.unsafe_files);
    pending_call.function = Py_NewRef(function);
    pending_call.unsafe_files = Py_NewRef(unsafe_files);
    pending_call.thread = thread;
    pending_call.is_for_main = is_for_main;
    pending_call.tries_left = MAX_TRIES;
    pending_call.last_unsafe = NULL;
    ask_main_thread();
    return py_none();
}

static PyObject *cancel_call(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    pending_call.tries_left = 0;
    return py_none();
}

/* Serves as a signal's handler and as a callback of sys.monitoring. */
static PyObject *visit(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module, (void)args, (void)count;
    return try_visit() ? py_none() : NULL;
}

bool py_add_safe_points(PyObject *module) {
    static PyMethodDef functions[] = {
        {"summon", request_call, METH_VARARGS, NULL},
        {"dismiss", cancel_call, METH_NOARGS, NULL},
        {"visit", PY_FUNCTION(visit), METH_FASTCALL, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
