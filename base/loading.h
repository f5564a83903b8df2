/* task.h: slow work that other threads can watch and cancel.
 *
 * A thread has at most one task, which its parallel loops share. With none, these calls do nothing and succeed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdatomic.h>

typedef struct xp_task {
    /* Called whenever `reserved` has grown, and may refuse. */
    bool (*make_room)(struct xp_task *task, xp_error *err);
    size_t reserved;
    atomic_bool is_cancelled;
    _Atomic(const char *) stage;
    atomic_size_t done, total; /* of the stage; a total of 0 is unknown */
    atomic_size_t file, file_count;
} xp_task;

xp_task *xp_task_current(void);
/* Makes it this thread's task, and returns the one before. */
xp_task *xp_task_adopt(xp_task *task);

void xp_task_begin_file(size_t index, size_t count);
/* `stage` is static, and follows "Reading RUN: ". */
void xp_task_begin_stage(const char *stage, size_t total);
void xp_task_advance(size_t amount);
/* Fails once the task has been cancelled. */
bool xp_task_goes_on(xp_error *err);
/* For a reader that has learnt how much memory its file will take. */
bool xp_task_reserve(size_t bytes, xp_error *err);

/* Appends a few words, such as "file 2 of 8, decoding events, 40%". */
void xp_task_describe(const xp_task *task, xp_buffer *out);
