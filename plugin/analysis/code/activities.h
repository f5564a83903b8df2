/* activities.h: the one thing that a sample says its thread was doing. */
#pragma once

#include "model/stacks.h"

/* Where several hold, the first of these does: reading a batch for validation is validation. */
typedef enum {
    XP_PROFILING,
    XP_COLLECTING_GARBAGE,
    XP_COMPILING,
    XP_SAVING,
    XP_LOGGING,
    XP_VALIDATING,
    XP_STARTING_WORKERS,
    XP_LOADING,
    XP_CHECKING,
    XP_IMPORTING,
    XP_WAITING_FOR_GIL,
    XP_ASLEEP,
    XP_READING_FILE,
    XP_WRITING_FILE,
    XP_USING_SOCKET,
    XP_WAITING_FOR_CHILD,
    XP_WAITING_FOR_THREAD,
    XP_BUILDING,
    XP_RUNNING_OPS, /* or dispatching them, or waiting for their results */
    XP_RUNNING_PYTHON,
    XP_ACTIVITY_COUNT
} xp_activity;

#define XP_ACTIVITY(which) (1U << (which))

/* Each follows a subject: "sleeps". */
extern const char *const xp_activity_verbs[XP_ACTIVITY_COUNT];

/* `runs_ops` says that the sample's line is known to call a framework, which often takes no Python frame. */
xp_activity xp_activity_of(uint32_t doings, xp_thread_state state, bool runs_ops);

/* "train.py:21", or "the program" for a place that is unknown. */
void xp_append_place(xp_buffer *out, xp_location at);
