/* symbol_times.h: counts and times by symbol, from which the tables of ops and kernels are summed. */
#pragma once

#include "model/selection.h"

typedef struct {
    int64_t count, shortest, longest;
    xp_sum total;
    xp_sum self;  /* without the ops nested in it; other events are part of it */
    xp_sum eager; /* the self time of executions that were dispatched one by one */
} xp_times;

void xp_times_add(xp_times *sum, const xp_times *more);

/* An entry for each symbol, filled for those that are ops or kernels. The caller frees it; NULL when out of memory. */
xp_times *xp_symbol_times(const xp_run *run, const xp_selection *selection);

typedef struct {
    xp_times times;
    int64_t executions; /* of one that launches several kernels: the count of the most frequent */
    xp_kind kind;       /* of the events that took most of its time */
    xp_sum kind_time;
} xp_op_total;

/* The same by op. */
xp_op_total *xp_op_totals(const xp_run *run, const xp_selection *selection);

/* The cost of `count` executions, or null. */
static inline xp_value xp_cost(int64_t each, int64_t count) {
    return each == XP_UNKNOWN ? xp_null() : xp_real((double)each * (double)count);
}

#define XP_NO_OPS                                                                                                      \
    "The trace has no ops. Capture while the model runs, with "                                                        \
    "`keras.callbacks.TensorBoard(logdir, profile_batch='10,15')`, `jax.profiler.trace(logdir)` or "                   \
    "`torch.profiler.profile()`."
