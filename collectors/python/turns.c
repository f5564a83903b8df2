/* turns.c: records the turns of a loop. _job/loops.py and _job/turn_ends.py find the loop, and hand it over once it has
 * settled. Whatever then departs from its routine goes to them again.
 *
 * A step leaves the caches cold, and then even a little Python takes tens of microseconds. */
#include "collectors/buffer/clock.h"
#include "collectors/python/frames.h"
#include "collectors/python/native.h"

#include <pthread.h>

typedef struct {
    PyObject *catch_up; /* NULL unless a loop has been handed over */
    PyObject *name;     /* of its turns; NULL if they are steps, each with one update */
    int64_t number;     /* of the step under way */
    uint64_t jump_site; /* 0 once Python wants the loop back */
    uint64_t update_site, steps_begun;
    pthread_t thread;
    int count;
    int64_t began_ns, updated_ns, until_ns;
} settled_loop;

static settled_loop settled;
static uint64_t last_update_site;
static pthread_t last_to_take_back;

/* Stands for the instruction of each of this thread's frames. 0 if they cannot be read. */
static uint64_t call_site(void) {
    static py_stack_reader reader = {.memory = PY_OWN_STACK};
    if (!py_find_layout() || !py_read_stack(&reader, (uintptr_t)PyThreadState_Get())) return 0;
    uint64_t hash = reader.libraries_version;
    for (const py_frame *frame = reader.frames.items; frame < reader.frames.items + reader.frames.count; frame++) {
        const py_code *code = py_code_of(&reader, frame);
        hash = xp_hash_pair(xp_hash_pair(hash + frame->code, code->identity[2]), (uint64_t)frame->offset);
    }
    return hash;
}

static void record(PyObject *name, int64_t start_ns, int64_t end_ns) {
    py_name_thread();
    xp_source_span(XP_SOURCE_STACKS, XP_OWN_THREAD, py_text(name), start_ns, end_ns);
}

static void settle(PyObject *catch_up, PyObject *name_or_number) {
    enum { LEASE_NS = 500 * XP_NS_PER_MS };
    /* A listener first takes any loop back. Another thread that has done so since has overtaken its choice. */
    if (settled.catch_up || !pthread_equal(last_to_take_back, pthread_self())) return;
    bool has_steps = PyLong_Check(name_or_number);
    int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC);
    settled = (settled_loop){.catch_up = Py_NewRef(catch_up),
                             .name = has_steps ? NULL : Py_NewRef(name_or_number),
                             .number = has_steps ? PyLong_AsLongLong(name_or_number) : 0,
                             .jump_site = call_site(),
                             .update_site = last_update_site,
                             .steps_begun = py_steps_begun(),
                             .thread = pthread_self(),
                             .began_ns = now_ns,
                             .until_ns = now_ns + LEASE_NS};
}

static bool is_settled(void) {
    return settled.jump_site && pthread_equal(settled.thread, pthread_self()) &&
           settled.steps_begun == py_steps_begun();
}

/* Python looks at the loop again now and then, since it may have become too quick. */
static bool end_settled_turn(void) {
    enum { MAX_TURNS = 256 };
    if (!is_settled() || settled.count == MAX_TURNS || call_site() != settled.jump_site) return false;
    if (!settled.name && !settled.updated_ns) return true; /* gradients are being accumulated */
    int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC);
    if (now_ns > settled.until_ns) return false;
    if (settled.name) record(settled.name, settled.began_ns, now_ns);
    else py_record_past_step(settled.number++, settled.began_ns, now_ns);
    settled.began_ns = now_ns;
    settled.updated_ns = 0;
    settled.count++;
    return true;
}

static PyObject *hear_jump(PyObject *listener, PyObject *event) {
    if (end_settled_turn()) return py_none();
    PyObject *result = PyObject_Call(listener, event, NULL);
    if (!result || !PyTuple_Check(result)) return result;
    settle(PyTuple_GetItem(result, 0), PyTuple_GetItem(result, 1));
    Py_DECREF(result);
    return py_none();
}

static PyObject *unless_settled(PyObject *module, PyObject *listener) {
    (void)module;
    static PyMethodDef definition = {"hear_jump", hear_jump, METH_VARARGS, NULL};
    return PyCFunction_NewEx(&definition, listener, NULL);
}

static PyObject *note_update(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    if (!xp_source_is_enabled(XP_SOURCE_STACKS)) return PyBool_FromLong(false); /* the hook outlives the captures */
    last_update_site = call_site();
    bool is_routine = is_settled() && !settled.name && !settled.updated_ns && last_update_site == settled.update_site;
    if (is_routine) settled.updated_ns = xp_clock_ns(CLOCK_MONOTONIC);
    return PyBool_FromLong(is_routine);
}

/* Unless it forces this, another thread only has it stop, so that a loop's counts are not touched by two. */
static PyObject *take_back_loop(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    bool is_forced = count && args[0] == Py_True;
    settled.jump_site = 0;
    last_to_take_back = pthread_self();
    if (!settled.catch_up || !(is_forced || pthread_equal(settled.thread, pthread_self()))) return py_none();
    settled_loop taken = settled;
    settled = (settled_loop){0};
    PyObject *result = PyObject_CallFunction(taken.catch_up, "iLLk", taken.count, (long long)taken.began_ns,
                                             (long long)taken.updated_ns, (unsigned long)taken.thread);
    if (!result && !settled.catch_up) {
        settled = taken; /* the job may go on after its Ctrl-C */
        return NULL;
    }
    Py_DECREF(taken.catch_up);
    Py_XDECREF(taken.name);
    return result;
}

static PyObject *record_turn(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *name;
    long long start_ns, end_ns;
    if (!PyArg_ParseTuple(args, "ULL", &name, &start_ns, &end_ns)) return NULL;
    record(name, start_ns, end_ns);
    return py_none();
}

static PyObject *get_call_site(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyLong_FromUnsignedLongLong(call_site());
}

bool py_add_turns(PyObject *module) {
    static PyMethodDef functions[] = {
        {"record_turn", record_turn, METH_VARARGS, NULL},
        {"unless_settled", unless_settled, METH_O, NULL},
        {"note_update", note_update, METH_NOARGS, NULL},
        {"take_back_loop", PY_FUNCTION(take_back_loop), METH_FASTCALL, NULL},
        {"call_site", get_call_site, METH_NOARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
