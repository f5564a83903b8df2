/* call_tracer.c: a span for each Python call and each garbage collection. _job/calls.py gives these functions to the
 * interpreter. None may raise, since that would surface in the job's code. */
#include "collectors/python/native.h"

#include "base/map.h"
#include "base/vec.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_NAMES = 65536 }; /* then all are forgotten, since a program may compile code for ever */

/* Each code object is followed in the list by its name, and so stays alive while its address is a key. */
static PyObject *names;
static xp_map name_of_code;
static PyObject *own_folder; /* whose calls are left out */

static void forget_names(void) {
    xp_map_free(&name_of_code);
    name_of_code = (xp_map){0};
    Py_CLEAR(names);
}

/* Bytes such as "$train.py:12 main", which is how XProf knows a Python call; None for our own code. */
static PyObject *make_name(PyObject *code) {
    PyObject *file = PyObject_GetAttrString(code, "co_filename");
    bool is_own = file && PyUnicode_Tailmatch(file, own_folder, 0, PY_SSIZE_T_MAX, -1) == 1;
    Py_XDECREF(file);
    PyErr_Clear();
    if (is_own) return py_none();
    xp_buffer text = {0};
    xp_buffer_putc(&text, '$');
    py_append_attribute(&text, code, "co_filename");
    xp_buffer_putc(&text, ':');
    py_append_attribute(&text, code, "co_firstlineno");
    xp_buffer_putc(&text, ' ');
    py_append_function(&text, code);
    PyObject *name = PyBytes_FromString(xp_buffer_string(&text));
    xp_buffer_free(&text);
    return name;
}

/* NULL for a call that is not recorded. */
static const char *name_of(PyObject *code) {
    uint32_t index = xp_map_get(&name_of_code, (uintptr_t)code);
    if (index == XP_NONE) {
        if (name_of_code.count == MAX_NAMES) forget_names();
        PyObject *made = names || (names = PyList_New(0)) ? make_name(code) : NULL;
        bool kept = made && names && PyList_Append(names, code) == 0 && PyList_Append(names, made) == 0 &&
                    xp_map_put(&name_of_code, (uintptr_t)code, index = (uint32_t)PyList_Size(names) - 1);
        Py_XDECREF(made);
        PyErr_Clear();
        if (!kept) return NULL;
    }
    PyObject *name = PyList_GetItem(names, index);
    return name == Py_None ? NULL : PyBytes_AsString(name);
}

typedef struct {
    const PyObject *code;
    xp_event event;
} call;

typedef struct {
    XP_VEC(call) calls;
    unsigned tracing; /* which spell of tracing they are from */
} call_stack;

static pthread_key_t stack_key;
static unsigned tracing;

static void free_stack(void *stack) {
    free(((call_stack *)stack)->calls.items);
    free(stack);
}

/* NULL when out of memory. */
static call_stack *own_stack(void) {
    call_stack *stack = pthread_getspecific(stack_key);
    if (!stack && (stack = calloc(1, sizeof *stack)) && pthread_setspecific(stack_key, stack)) {
        free(stack);
        return NULL;
    }
    if (stack && stack->tracing != tracing) {
        stack->calls.count = 0;
        stack->tracing = tracing;
    }
    return stack;
}

static void enter(PyObject *code) {
    py_name_thread();
    call_stack *stack = own_stack();
    const char *name = name_of(code);
    if (name && stack && xp_vec_push(&stack->calls, (call){code, 0}))
        xp_vec_last(&stack->calls)->event = xp_source_begin(XP_SOURCE_PYTHON, XP_OWN_THREAD, name);
}

/* A call from before the tracing began is not on the stack. Greenlets leave theirs there when they switch. */
static void leave(const PyObject *code) {
    enum { DEEPEST_SEARCH = 256 };
    call_stack *stack = own_stack();
    for (size_t depth = 1; stack && depth <= XP_MIN(stack->calls.count, DEEPEST_SEARCH); depth++) {
        if (stack->calls.items[stack->calls.count - depth].code != code) continue;
        while (depth--) xp_span_end(stack->calls.items[--stack->calls.count].event);
        return;
    }
}

/* For sys.monitoring, which passes the code object first. */
static PyObject *on_enter(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    if (count) enter(args[0]);
    return py_none();
}

static PyObject *on_leave(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    if (count) leave(args[0]);
    return py_none();
}

/* For sys.setprofile, before Python 3.12. No thread can remove another's function, so it removes itself. */
static PyObject *on_profile_event(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    if (count < 2) return py_none();
    if (!xp_source_is_enabled(XP_SOURCE_PYTHON))
        return PyObject_CallFunctionObjArgs(PySys_GetObject("setprofile"), Py_None, NULL);
    bool enters = PyUnicode_CompareWithASCIIString(args[1], "call") == 0;
    if (!enters && PyUnicode_CompareWithASCIIString(args[1], "return") != 0) return py_none();
    PyObject *code = (PyObject *)PyFrame_GetCode((PyFrameObject *)args[0]);
    if (enters) enter(code);
    else leave(code);
    Py_DECREF(code);
    return py_none();
}

static PyObject *on_collection(PyObject *module, PyObject *args) {
    (void)module;
    static xp_event collection; /* there is one at a time */
    const char *phase;
    PyObject *facts, *key, *value;
    if (!PyArg_ParseTuple(args, "sO!", &phase, &PyDict_Type, &facts)) return NULL;
    bool starts = strcmp(phase, "start") == 0;
    py_collecting_thread = starts ? (int32_t)syscall(SYS_gettid) : 0;
    if (starts) {
        collection = xp_source_begin(XP_SOURCE_GC, XP_OWN_THREAD, "Garbage collection");
        return py_none();
    }
    xp_span_end(collection);
    for (Py_ssize_t at = 0; collection && PyDict_Next(facts, &at, &key, &value);)
        py_record_argument(collection, key, value);
    collection = 0;
    return py_none();
}

static PyObject *reset_calls(PyObject *module, PyObject *folder) {
    (void)module;
    tracing++;
    forget_names();
    Py_CLEAR(own_folder);
    own_folder = Py_NewRef(folder);
    return py_none();
}

static int run_pending(void *function) {
    PyObject *result = PyObject_CallNoArgs(function);
    Py_XDECREF(result);
    Py_DECREF((PyObject *)function);
    return result ? 0 : -1;
}

static PyObject *call_in_main_thread(PyObject *module, PyObject *function) {
    (void)module;
    if (Py_AddPendingCall(run_pending, Py_NewRef(function))) Py_DECREF(function);
    return py_none();
}

bool py_add_calls(PyObject *module) {
    static PyMethodDef functions[] = {
        {"on_enter", PY_FUNCTION(on_enter), METH_FASTCALL, NULL},
        {"on_leave", PY_FUNCTION(on_leave), METH_FASTCALL, NULL},
        {"on_profile_event", PY_FUNCTION(on_profile_event), METH_FASTCALL, NULL},
        {"on_collection", on_collection, METH_VARARGS, NULL},
        {"reset_calls", reset_calls, METH_O, NULL},
        {"call_in_main_thread", call_in_main_thread, METH_O, NULL},
        {0},
    };
    if ((errno = pthread_key_create(&stack_key, free_stack))) return PyErr_SetFromErrno(PyExc_OSError);
    return PyModule_AddFunctions(module, functions) == 0;
}
