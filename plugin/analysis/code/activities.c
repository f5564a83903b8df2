#include "analysis/code/activities.h"

#include "base/buffer.h"

#include <inttypes.h>

const char *const xp_activity_verbs[XP_ACTIVITY_COUNT] = {
    [XP_PROFILING] = "waits for the profiler",
    [XP_COLLECTING_GARBAGE] = "collects garbage",
    [XP_COMPILING] = "compiles again",
    [XP_SAVING] = "writes a file",
    [XP_LOGGING] = "logs",
    [XP_VALIDATING] = "evaluates the model",
    [XP_STARTING_WORKERS] = "restarts its worker processes",
    [XP_LOADING] = "waits for data",
    [XP_CHECKING] = "runs a debug mode's checks",
    [XP_IMPORTING] = "imports a module",
    [XP_WAITING_FOR_GIL] = "waits for the GIL",
    [XP_ASLEEP] = "sleeps",
    [XP_READING_FILE] = "reads a file",
    [XP_WRITING_FILE] = "writes a file",
    [XP_USING_SOCKET] = "waits on a socket or pipe",
    [XP_WAITING_FOR_CHILD] = "waits for a child process",
    [XP_WAITING_FOR_THREAD] = "waits for another thread",
    [XP_BUILDING] = "builds or loads a model",
    [XP_RUNNING_OPS] = "runs ops",
    [XP_RUNNING_PYTHON] = "computes on the host",
};

static xp_activity by_frames(uint32_t doings) {
    static const struct {
        uint32_t doing;
        xp_activity activity;
    } order[] = {{XP_STACK_COMPILES, XP_COMPILING},
                 {XP_STACK_SAVES, XP_SAVING},
                 {XP_STACK_LOGS, XP_LOGGING},
                 {XP_STACK_VALIDATES, XP_VALIDATING},
                 {XP_STACK_STARTS_WORKERS, XP_STARTING_WORKERS},
                 {XP_STACK_LOADS, XP_LOADING},
                 {XP_STACK_CHECKS, XP_CHECKING},
                 {XP_STACK_IMPORTS, XP_IMPORTING},
                 {XP_STACK_RUNS_CHILD, XP_WAITING_FOR_CHILD},
                 {XP_STACK_BUILDS, XP_BUILDING}};
    for (size_t i = 0; i < XP_COUNT(order); i++)
        if (doings & order[i].doing) return order[i].activity;
    return XP_ACTIVITY_COUNT;
}

/* A bare lock is nearly always a framework's wait for its own threads. */
xp_activity xp_activity_of(uint32_t doings, xp_thread_state state, bool runs_ops) {
    if (doings & XP_STACK_PROFILES) return XP_PROFILING;
    if (state == XP_COLLECTING && !(doings & (XP_STACK_COMPILES | XP_STACK_SAVES | XP_STACK_LOGS)))
        return XP_COLLECTING_GARBAGE;
    if (by_frames(doings) != XP_ACTIVITY_COUNT) return by_frames(doings);
    switch (state) {
    case XP_AWAITS_GIL: return XP_WAITING_FOR_GIL;
    case XP_SLEEPING: return runs_ops ? XP_RUNNING_OPS : XP_ASLEEP;
    case XP_READING: return XP_READING_FILE;
    case XP_WRITING: return XP_WRITING_FILE;
    case XP_ON_SOCKET: return runs_ops ? XP_RUNNING_OPS : XP_USING_SOCKET;
    case XP_AWAITS_CHILD: return XP_WAITING_FOR_CHILD;
    case XP_ON_LOCK: return doings & XP_STACK_AWAITS_THREAD ? XP_WAITING_FOR_THREAD : XP_RUNNING_OPS;
    default: return runs_ops || doings & XP_STACK_IN_FRAMEWORK ? XP_RUNNING_OPS : XP_RUNNING_PYTHON;
    }
}

void xp_append_place(xp_buffer *out, xp_location at) {
    if (at.line) xp_buffer_printf(out, "%.*s:%" PRId64, XP_TEXT_ARG(xp_text_after_last(at.file, "/")), at.line);
    else xp_buffer_puts(out, "the program");
}
