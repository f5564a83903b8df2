/* load_progress.h: the loading of a run, which other threads can watch and cancel.
 *
 * A thread works for at most one, and so do its parallel loops. With none, these calls do nothing and succeed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdatomic.h>

typedef struct xp_loading {
    /* Called whenever `reserved` has grown, and may refuse. */
    bool (*make_room)(struct xp_loading *loading, xp_error *err);
    size_t reserved;
    atomic_bool is_cancelled;
    _Atomic(const char *) stage;
    atomic_size_t done, total; /* of the stage; a total of 0 is unknown */
    atomic_size_t file, file_count;
} xp_loading;

xp_loading *xp_loading_current(void);
/* Makes it this thread's loading, and returns the one before. */
xp_loading *xp_loading_adopt(xp_loading *loading);

void xp_loading_begin_file(size_t index, size_t count);
/* `stage` is static, and follows "Reading RUN: ". */
void xp_loading_begin_stage(const char *stage, size_t total);
void xp_loading_advance(size_t amount);
/* Fails once the loading has been cancelled. */
bool xp_loading_goes_on(xp_error *err);
/* For a reader that has learnt how much memory its file will take. */
bool xp_loading_reserve(size_t bytes, xp_error *err);

/* Appends a few words, such as "file 2 of 8, decoding events, 40%". */
void xp_loading_describe(const xp_loading *loading, xp_buffer *out);
