/* event_sums.h: counts and times of all selected events, ops or not, by symbol. */
#pragma once

#include "model/selection.h"

typedef struct {
    xp_sum total;
    xp_sum self; /* that no child covers */
    int64_t count, shortest, longest;
} xp_event_sum;

void xp_event_sum_add(xp_event_sum *sum, const xp_event_sum *more);

/* An entry for each symbol, counting only time inside `window`, which is the selection's or all time. Self times take
 * longer, and are 0 unless wanted. The caller frees it; NULL when out of memory. */
xp_event_sum *xp_sum_events(const xp_run *run, const xp_selection *selection, xp_span window, bool wants_self);
