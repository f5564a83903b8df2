/* op_lines.c: records the user's line and the modules from which each of PyTorch's ops is called. Its own profiler can
 * do that only by tracing every Python call, which slows a step severalfold and gives functions, not lines. */
#include "collectors/buffer/clock.h"
#include "collectors/python/frames.h"
#include "collectors/python/native.h"
#include "proto/thread_states.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Only the window's thread touches this while `state` is set. */
static struct {
    _Atomic uintptr_t state;
    pthread_t thread;
    int32_t thread_id;
    py_stack_reader reader;
    xp_buffer names, stack;
    xp_map name_of_module; /* from its address to an offset in `names` */
    uint64_t last_place;
} lines = {.reader.memory = PY_OWN_STACK};

static uint64_t hash_place(const py_stack_reader *reader, bool has_gradients) {
    uint64_t hash = has_gradients;
    for (const py_frame *frame = reader->frames.items; frame < reader->frames.items + reader->frames.count; frame++) {
        if (py_code_of(reader, frame)->is_users) hash = xp_hash_pair(hash + frame->code, (uint64_t)frame->offset);
        uint32_t name = xp_map_get(&lines.name_of_module, frame->first_argument);
        if (name != XP_NONE) hash = xp_hash_pair(hash, name);
    }
    return hash;
}

/* A module is the first argument of its `forward`. Its name says where it is in the model, so the innermost is enough.
 */
static const char *describe_place(const py_stack_reader *reader) {
    const char *layer = NULL;
    lines.stack.size = 0;
    for (size_t i = reader->frames.count; i--;) {
        const py_frame *frame = &reader->frames.items[i];
        uint32_t name = xp_map_get(&lines.name_of_module, frame->first_argument);
        if (name != XP_NONE) layer = lines.names.data + name;
        if (py_code_of(reader, frame)->is_users) py_append_frame(&lines.stack, reader, frame, true);
    }
    return layer;
}

void py_note_op_line(bool has_gradients) {
    uintptr_t state = lines.state;
    if (!state || !pthread_equal(lines.thread, pthread_self()) || !py_read_stack(&lines.reader, state)) return;
    uint64_t place = hash_place(&lines.reader, has_gradients);
    if (place == lines.last_place) return;
    lines.last_place = place;
    xp_stack_sample call = {
        .kind = XP_STACK_OF_OP, .thread_id = lines.thread_id, .time_ns = xp_clock_ns(CLOCK_MONOTONIC)};
    call.state = has_gradients ? XP_STATE_OP_WITH_GRADIENTS : XP_STATE_OP;
    call.layer = describe_place(&lines.reader);
    call.stack = xp_buffer_string(&lines.stack);
    xp_source_stack(&call);
}

/* Takes a dictionary from each module's id to its name, and follows the calling thread. */
static PyObject *record_op_lines(PyObject *module, PyObject *names) {
    (void)module;
    PyObject *id, *name;
    lines.names.size = 0;
    xp_map_clear(&lines.name_of_module);
    for (Py_ssize_t at = 0; PyDict_Next(names, &at, &id, &name);) {
        uint32_t offset = (uint32_t)lines.names.size;
        xp_buffer_puts(&lines.names, py_text(name));
        xp_buffer_putc(&lines.names, '\0');
        if (lines.names.failed || !xp_map_put(&lines.name_of_module, (uintptr_t)PyLong_AsVoidPtr(id), offset))
            return PyErr_NoMemory();
    }
    lines.thread = pthread_self();
    lines.thread_id = (int32_t)syscall(SYS_gettid);
    lines.last_place = 0;
    if (py_find_layout()) lines.state = (uintptr_t)PyThreadState_Get();
    return py_none();
}

void py_stop_op_lines(void) { lines.state = 0; }

bool py_add_op_lines(PyObject *module) {
    static PyMethodDef functions[] = {{"record_op_lines", record_op_lines, METH_O, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
