/* shares.h: a run's files, cut into those that must be read together. Private to logdir. */
#pragma once

#include "logdir/catalog.h"

typedef struct {
    XP_VEC(xp_listing) all; /* in the order of their first files */
    xp_trace_file *files;   /* which those borrow */
} xp_shares;

/* False when out of memory. Free them either way. */
bool xp_cut_into_shares(const xp_listing *run, xp_shares *out);
void xp_shares_free(xp_shares *shares);
