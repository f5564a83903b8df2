/* captures.c: starts and stops captures, and tells Python of every capture, whoever started it.
 *
 * The collector's threads take the GIL to tell us, so it is released around every call that may wait for one. */
#include "collectors/python/native.h"

#include <unistd.h>

static const char capsule_name[] = "xp_capture";

static PyObject *observer;
/* Not guarded by the GIL: they decide whether it is safe to ask for it. */
atomic_bool py_is_observing;
static atomic_int threads_telling;

/* What the observer raised under `start` or `stop`: the job's own exception, from one of its signal handlers. */
static _Thread_local struct {
    bool is_awaited;
    PyObject *type, *value, *traceback;
} raised;

static PyThreadState *begin_call(void) {
    raised.is_awaited = true;
    return PyEval_SaveThread();
}

/* False with an exception set. */
static bool end_call(PyThreadState *thread) {
    PyEval_RestoreThread(thread);
    bool ok = !raised.type;
    if (!ok) PyErr_Restore(raised.type, raised.value, raised.traceback);
    memset(&raised, 0, sizeof raised);
    return ok;
}

static PyObject *failure(void) { return PyUnicode_DecodeFSDefault(xp_last_error()); }

/* Takes a tuple of bytes: names and values in turn. */
static PyObject *start(PyObject *module, PyObject *strings) {
    (void)module;
    Py_ssize_t count = PyTuple_Size(strings);
    if (count < 0) return NULL;
    const char **options = (const char **)calloc((size_t)count + 2, sizeof *options);
    if (!options) return PyErr_NoMemory();
    bool valid = true;
    for (Py_ssize_t i = 0; valid && i < count; i++)
        valid = PyBytes_AsStringAndSize(PyTuple_GetItem(strings, i), (char **)&options[i], NULL) == 0;
    PyThreadState *thread = begin_call();
    xp_capture *capture = valid ? xp_capture_start(options) : NULL;
    if (raised.type) xp_capture_stop(capture); /* the caller will never get it */
    bool is_interrupted = !end_call(thread);
    free((void *)options);
    if (is_interrupted) return NULL;
    if (capture) return PyCapsule_New(capture, capsule_name, NULL);
    return valid ? PyErr_Format(PyExc_ValueError, "%s", xp_last_error()) : NULL;
}

/* This and the next return why they failed, or an empty string. */
static PyObject *stop(PyObject *module, PyObject *capsule) {
    (void)module;
    xp_capture *capture = PyCapsule_GetPointer(capsule, capsule_name);
    if (!capture) return NULL;
    PyThreadState *thread = begin_call();
    xp_capture_stop(capture);
    return end_call(thread) ? failure() : NULL;
}

static PyObject *save_flight(PyObject *module, PyObject *args) {
    (void)module;
    const char *reason;
    if (!PyArg_ParseTuple(args, "s", &reason)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    xp_flight_save(reason);
    PyEval_RestoreThread(thread);
    return failure();
}

static PyObject *get_option(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *capsule;
    const char *name;
    const xp_capture *capture =
        PyArg_ParseTuple(args, "Os", &capsule, &name) ? PyCapsule_GetPointer(capsule, capsule_name) : NULL;
    return capture ? Py_BuildValue("z", xp_capture_option(capture, name)) : NULL;
}

static PyObject *has_room(PyObject *module, PyObject *address) {
    (void)module;
    const xp_capture *capture = PyLong_AsVoidPtr(address);
    return capture ? PyBool_FromLong(xp_capture_has_room(capture)) : NULL;
}

static PyObject *describe(const xp_capture *capture) {
    static const char *const names[] = {"skip", "steps", "every", "window", "window_mb", "rate", "flight", "metrics"};
    PyObject *options = PyDict_New();
    for (size_t i = 0; options && i < sizeof names / sizeof *names; i++) {
        const char *text = xp_capture_option(capture, names[i]);
        PyObject *value = PyUnicode_FromString(text ? text : "");
        if (!value || PyDict_SetItemString(options, names[i], value)) Py_CLEAR(options);
        Py_XDECREF(value);
    }
    unsigned sources = 0;
    for (xp_source source = XP_SOURCE_USER; source <= XP_SOURCE_SAMPLER; source++)
        sources |= (unsigned)xp_capture_records_source(capture, source) << source;
    return options ? Py_BuildValue("yyINN", xp_capture_folder(capture), xp_capture_host(capture), sources, options,
                                   PyBool_FromLong(xp_capture_is_direct(capture)))
                   : NULL;
}

static void tell(const xp_capture *capture, bool opening) {
    atomic_fetch_add(&threads_telling, 1);
    if (atomic_load(&py_is_observing)) {
        PyGILState_STATE state = PyGILState_Ensure();
        PyObject *facts = opening ? describe(capture) : py_none();
        PyObject *result =
            facts ? PyObject_CallFunction(observer, "KN", (unsigned long long)(uintptr_t)capture, facts) : NULL;
        if (!result && raised.is_awaited && !raised.type) PyErr_Fetch(&raised.type, &raised.value, &raised.traceback);
        else if (!result) PyErr_WriteUnraisable(observer);
        Py_XDECREF(result);
        PyGILState_Release(state);
    }
    atomic_fetch_sub(&threads_telling, 1);
}

static PyObject *observe(PyObject *module, PyObject *function) {
    (void)module;
    observer = Py_NewRef(function);
    atomic_store(&py_is_observing, true);
    PyThreadState *thread = PyEval_SaveThread();
    xp_observe(tell);
    PyEval_RestoreThread(thread);
    return py_none();
}

/* Must come before the interpreter ends, since that kills or hangs any thread that then asks for the GIL. */
static PyObject *stop_observing(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    atomic_store(&py_is_observing, false);
    PyThreadState *thread = PyEval_SaveThread();
    while (atomic_load(&threads_telling) > 0) usleep(1000);
    PyEval_RestoreThread(thread);
    return py_none();
}

static PyObject *process_forked(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    atomic_store(&threads_telling, 0);
    py_lines_forked();
    PyThreadState *thread = PyEval_SaveThread();
    xp_process_forked();
    PyEval_RestoreThread(thread);
    return py_none();
}

static PyObject *process_ending(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyThreadState *thread = PyEval_SaveThread();
    xp_process_ending();
    PyEval_RestoreThread(thread);
    return py_none();
}

static PyObject *adopt_thread(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    xp_process_adopt_thread();
    py_hide_from_sampler();
    return py_none();
}

static PyObject *warn(PyObject *module, PyObject *args) {
    (void)module;
    int source;
    PyObject *message;
    if (!PyArg_ParseTuple(args, "iU", &source, &message)) return NULL;
    PyObject *signed_message = PyUnicode_FromFormat("xplainer: %U.", message);
    xp_source_warn((xp_source)source, py_text(signed_message));
    Py_XDECREF(signed_message);
    return py_none();
}

bool py_add_captures(PyObject *module) {
    static PyMethodDef functions[] = {
        {"start", start, METH_O, NULL},
        {"stop", stop, METH_O, NULL},
        {"save_flight", save_flight, METH_VARARGS, NULL},
        {"get_option", get_option, METH_VARARGS, NULL},
        {"has_room", has_room, METH_O, NULL},
        {"observe", observe, METH_O, NULL},
        {"stop_observing", stop_observing, METH_NOARGS, NULL},
        {"process_forked", process_forked, METH_NOARGS, NULL},
        {"process_ending", process_ending, METH_NOARGS, NULL},
        {"adopt_thread", adopt_thread, METH_NOARGS, NULL},
        {"warn", warn, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0 && PyModule_AddIntMacro(module, XP_SOURCE_USER) == 0 &&
           PyModule_AddIntMacro(module, XP_SOURCE_FRAMEWORK) == 0 &&
           PyModule_AddIntMacro(module, XP_SOURCE_PYTHON) == 0 && PyModule_AddIntMacro(module, XP_SOURCE_GC) == 0 &&
           PyModule_AddIntMacro(module, XP_SOURCE_STACKS) == 0;
}
