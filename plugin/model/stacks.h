/* stacks.h: Python's stacks, which say where in the user's code a thread was, and the collector's notes on that code.
 *
 * A sample stands for the time before it. The stack of an op has no weight, and holds until the next one. */
#pragma once

#include "model/run.h"
#include "model/source_location.h"

/* What the kernel, or the interpreter, said of the thread. */
typedef enum {
    XP_RUNNING,
    XP_SLEEPING,
    XP_READING,
    XP_WRITING,
    XP_ON_SOCKET,
    XP_AWAITS_CHILD,
    XP_ON_LOCK,
    XP_AWAITS_GIL,
    XP_COLLECTING,
    XP_CALLS_OP,
    XP_CALLS_OP_WITH_GRADIENTS,
    XP_THREAD_STATE_COUNT
} xp_thread_state;

/* What a stack's frames say that it is in: a bit for each. */
enum {
    XP_STACK_PROFILES = 1,
    XP_STACK_IMPORTS = 1 << 1,
    XP_STACK_COMPILES = 1 << 2,
    XP_STACK_TRACES = 1 << 3, /* as before compiling, and also for each gradient outside a compiled function */
    XP_STACK_SAVES = 1 << 4,
    XP_STACK_VALIDATES = 1 << 5,
    XP_STACK_LOGS = 1 << 6,
    XP_STACK_LOADS = 1 << 7,
    XP_STACK_STARTS_WORKERS = 1 << 8,
    XP_STACK_PREDICTS = 1 << 9, /* in a method that is made for a whole data set */
    XP_STACK_SETS_UP = 1 << 10, /* such a method's pipeline */
    XP_STACK_CHECKS = 1 << 11,  /* for a debug mode */
    XP_STACK_UPDATES = 1 << 12, /* but not in the user's closure */
    XP_STACK_BACKWARD = 1 << 13,
    XP_STACK_EAGER = 1 << 14,    /* one op at a time, in a framework that compiles */
    XP_STACK_COMPILED = 1 << 15, /* in a call of a compiled function */
    XP_STACK_BUILDS = 1 << 16,   /* makes a model or an optimizer */
    XP_STACK_AWAITS_THREAD = 1 << 17,
    XP_STACK_RECOMPUTES = 1 << 18,
    XP_STACK_RUNS_CHILD = 1 << 19,
    /* These two are about the frames below the user's innermost. */
    XP_STACK_IN_LIBRARY = 1 << 20,
    XP_STACK_IN_FRAMEWORK = 1 << 21
};

/* The Python samples of a thread, and the stacks of its ops, from whichever file. NULL if there are none. */
const xp_events *xp_samples_of(const xp_run *run, const xp_track *thread);
const xp_events *xp_op_stacks_of(const xp_run *run, const xp_track *thread);

/* Those of the thread that marks a host's steps. */
const xp_events *xp_samples_of_loop(const xp_run *run, uint32_t host);

/* Whether the track holds Python samples. */
bool xp_has_samples(const xp_run *run, const xp_track *track);

static inline xp_span xp_sample_span(const xp_run *run, const xp_events *samples, uint32_t i) {
    return (xp_span){samples->start[i] - xp_symbol_at(run, samples, i)->stack_weight, samples->start[i]};
}

/* A sample from within the span, or else the one on both sides of it. NULL if there is none. */
const xp_symbol *xp_sample_in(const xp_run *run, const xp_events *samples, xp_span span);
/* The one that holds in the middle of the span, or NULL. */
const xp_symbol *xp_op_stack_in(const xp_run *run, const xp_events *stacks, xp_span span);

/* The last line of a list of frames, which may be NULL. */
static inline const char *xp_innermost_frame(const char *frames) {
    return frames ? xp_text_after_last(xp_text_of(frames), "\n").data : NULL;
}

/* The line's text, without its strings and comment; NULL if the capture lacks it. */
const char *xp_code_at(const xp_run *run, xp_location at);
