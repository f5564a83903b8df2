/* torch_ops.c: counts PyTorch's ops, since its profiler does not tell how much it holds, and keeps that from growing
 * past a limit. PyTorch calls us around each op, in the op's thread and without the GIL. */
#include "collectors/python/native.h"

#include "base/text.h"
#include "base/vec.h"
#include "collectors/python/torch_abi.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define DECLARE(result, name, parameters, symbol) result(*name) parameters;
static struct {
    XP_TORCH_FUNCTIONS(DECLARE)
} torch;

static _Atomic int *log_level; /* Kineto's; NULL if this build hides it */
static int *core_log_level;    /* that of the C++ core's own log, likewise */

static bool is_counting;
static uint64_t callback_handle;

static _Atomic uint64_t recorded, with_lists, unrecorded, elsewhere;
static _Atomic uint64_t limit; /* 0 while no session of ours runs */
static _Atomic unsigned long last_unrecorded_thread;
static atomic_bool is_muted, is_halted;

/* Those that the session has seen begin and not end. An op may end in another thread. */
static struct {
    pthread_mutex_t lock;
    XP_VEC(const void *) ops;
} unfinished = {.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

static bool is_making_graph(void);

__attribute__((used)) void xp_torch_note_start(const void *op) {
    if (!limit || !torch.is_profiling_thread()) return;
    if (is_muted) torch.enable_callbacks(false); /* for the ops inside a backward pass's node */
    else py_note_op_line(is_making_graph());
    pthread_mutex_lock(&unfinished.lock);
    (void)xp_vec_push(&unfinished.ops, op);
    pthread_mutex_unlock(&unfinished.lock);
}

/* C++ returns an object that has a destructor through a hidden pointer. Ours is always the null pointer. */
#ifdef __aarch64__
void xp_torch_before_op(void);
__asm__(".text\n.hidden xp_torch_before_op\n.globl xp_torch_before_op\n.p2align 2\n"
        "xp_torch_before_op:\n hint #34\n str xzr, [x8]\n b xp_torch_note_start\n");
#else
static void **xp_torch_before_op(void **result, const void *op) {
    xp_torch_note_start(op);
    *result = NULL;
    return result;
}
#endif

static void note_end(const void *op) {
    pthread_mutex_lock(&unfinished.lock);
    for (size_t i = unfinished.ops.count; i--;) {
        if (unfinished.ops.items[i] != op) continue;
        unfinished.ops.items[i] = unfinished.ops.items[--unfinished.ops.count];
        break;
    }
    pthread_mutex_unlock(&unfinished.lock);
}

static void reset_in_child(void) { unfinished.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; }

/* The profiler keeps the shape of each tensor in a list, so such an op can be any size. */
static bool may_take_lists(const char *name) {
    static const char *const words[] = {"cat", "stack", "foreach", "fused", "tensors", "coalesced"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strstr(name, words[i])) return true;
    return false;
}

/* A backward pass puts its own settings back for each node of the graph, so each is recorded even after the limit. They
 * therefore count from when they are made. */
static struct {
    pthread_t thread; /* the session's; each thread numbers its nodes by itself */
    uint64_t first_number;
    _Atomic uint64_t made, evaluated;
} nodes;

/* Autograd may be on with nothing to record, as when every weight is frozen. */
static bool is_making_graph(void) { return nodes.made && torch.has_gradients(); }

static uint64_t count_with_waiting_nodes(void) {
    uint64_t made = nodes.made, evaluated = nodes.evaluated;
    return recorded + (made > evaluated ? made - evaluated : 0);
}

static void after_op(const void *op, void *context) {
    (void)context;
    note_end(op);
    if (!torch.is_profiling_thread()) {
        unrecorded++;
        if (limit) elsewhere++;
        last_unrecorded_thread = (unsigned long)pthread_self();
        return;
    }
    while (is_halted) pause();
    uint64_t max_count = limit;
    if (!max_count) return;
    const char *name = torch.name_of(op);
    recorded++;
    if (may_take_lists(name)) with_lists++;
    if (xp_text_starts(xp_text_of(name), "autograd::engine::evaluate_function")) nodes.evaluated++;
    if (pthread_equal(nodes.thread, pthread_self())) nodes.made = torch.next_node_number() - nodes.first_number;
    if (!is_muted && count_with_waiting_nodes() < max_count) return;
    /* The profiler can stop only at a safe point, which may be far off. */
    is_muted = true;
    torch.enable_callbacks(false);
}

/* False with an exception set. */
static bool find_functions(const char *path) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    const char *missing = NULL;
#define FIND(result, name, parameters, symbol)                                                                         \
    torch.name = library ? (__typeof__(torch.name))dlsym(library, symbol) : NULL;                                      \
    if (!torch.name) missing = symbol;
    XP_TORCH_FUNCTIONS(FIND)
    log_level = library ? dlsym(library, "_ZN9libkineto6Logger14severityLevel_E") : NULL;
    core_log_level = library ? dlsym(library, "FLAGS_caffe2_log_level") : NULL;
    if (missing) PyErr_Format(PyExc_RuntimeError, "this PyTorch lacks %s; it must be 2.5 or later", missing);
    return !missing;
}

/* Takes the path of the module torch._C. */
static PyObject *count_torch_ops(PyObject *module, PyObject *path) {
    (void)module;
    if (is_counting) return py_none();
    PyObject *encoded = PyUnicode_EncodeFSDefault(path);
    bool ok = encoded && find_functions(PyBytes_AsString(encoded));
    Py_XDECREF(encoded);
    if (!ok) return NULL;
    xp_torch_callback callback = {
        .start = (void (*)(void))xp_torch_before_op, .end = after_op, .sampling_probability = 1};
    memset(callback.scopes, true, sizeof callback.scopes);
    unrecorded = 0;
    last_unrecorded_thread = 0;
    callback_handle = torch.add_global_callback(callback);
    is_counting = true;
    return py_none();
}

static PyObject *stop_counting_torch_ops(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    if (is_counting) torch.remove_callback(callback_handle);
    is_counting = false;
    return py_none();
}

static PyObject *limit_torch_ops(PyObject *module, PyObject *count) {
    (void)module;
    recorded = 0;
    with_lists = 0;
    elsewhere = 0;
    nodes.thread = pthread_self();
    nodes.first_number = torch.next_node_number();
    nodes.made = 0;
    nodes.evaluated = 0;
    limit = PyLong_AsUnsignedLongLong(count);
    return PyErr_Occurred() ? NULL : py_none();
}

/* Returns the level that it had. */
static PyObject *set_kineto_log_level(PyObject *module, PyObject *level) {
    (void)module;
    return PyLong_FromLong(log_level ? atomic_exchange(log_level, (int)PyLong_AsLong(level)) : 0);
}

static PyObject *set_core_log_level(PyObject *module, PyObject *level) {
    (void)module;
    int before = core_log_level ? *core_log_level : 0;
    if (core_log_level) *core_log_level = (int)PyLong_AsLong(level);
    return PyLong_FromLong(before);
}

static PyObject *torch_ops(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return Py_BuildValue("KKKKkN", (unsigned long long)count_with_waiting_nodes(), (unsigned long long)with_lists,
                         (unsigned long long)elsewhere, (unsigned long long)unrecorded, last_unrecorded_thread,
                         PyBool_FromLong(is_muted));
}

/* An op or annotation that outlived its session, and ended during a later one, would write into freed memory. Once it
 * has been ended here, its own end does nothing. */
static PyObject *end_torch_ops(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    limit = 0;
    py_stop_op_lines();
    pthread_mutex_lock(&unfinished.lock);
    while (!is_halted && unfinished.ops.count) torch.end_op(unfinished.ops.items[--unfinished.ops.count]);
    pthread_mutex_unlock(&unfinished.lock);
    return py_none();
}

/* Takes this thread out of any session, without stopping that. */
static PyObject *leave_torch_profiler(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    limit = 0;
    py_stop_op_lines();
    if (torch.is_profiling_thread()) torch.leave_profiler();
    if (atomic_exchange(&is_muted, false)) torch.enable_callbacks(true);
    return py_none();
}

/* For a process that is about to die: each thread of the session sleeps for ever when its op ends. */
static PyObject *halt_torch_threads(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    is_halted = true;
    return py_none();
}

static PyObject *join_torch_profiler(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    torch.join_profiler();
    torch.enable_callbacks(false); /* or this thread would halt too */
    return PyBool_FromLong(torch.is_profiling_thread());
}

bool py_add_torch_ops(PyObject *module) {
    static PyMethodDef functions[] = {
        {"count_torch_ops", count_torch_ops, METH_O, NULL},
        {"stop_counting_torch_ops", stop_counting_torch_ops, METH_NOARGS, NULL},
        {"limit_torch_ops", limit_torch_ops, METH_O, NULL},
        {"set_kineto_log_level", set_kineto_log_level, METH_O, NULL},
        {"set_core_log_level", set_core_log_level, METH_O, NULL},
        {"torch_ops", torch_ops, METH_NOARGS, NULL},
        {"end_torch_ops", end_torch_ops, METH_NOARGS, NULL},
        {"leave_torch_profiler", leave_torch_profiler, METH_NOARGS, NULL},
        {"halt_torch_threads", halt_torch_threads, METH_NOARGS, NULL},
        {"join_torch_profiler", join_torch_profiler, METH_NOARGS, NULL},
        {0},
    };
    pthread_atfork(NULL, NULL, reset_in_child);
    return PyModule_AddFunctions(module, functions) == 0;
}
