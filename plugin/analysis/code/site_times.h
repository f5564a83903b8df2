/* site_times.h: the ops' self time, told apart by where in the model and the code it was spent. */
#pragma once

#include "analysis/analysis.h"
#include "model/sites.h"

/* The selected events of one symbol at one site. */
typedef struct {
    const xp_site *site;
    const xp_symbol *symbol;
    const xp_op *op;
    int64_t count;
    xp_sum self;               /* without the ops nested in them */
    double flops, moved_bytes; /* or NaN */
    xp_span longest;
} xp_site_time;

typedef XP_VEC(xp_site_time) xp_site_times;

/* They add up to the table op_profile. False when out of memory. */
bool xp_find_site_times(const xp_run *run, const xp_selection *selection, const xp_sites *sites, xp_site_times *out);

/* For sums that are NaN until some part is known. */
static inline void xp_add_known(double *sum, double part) {
    if (!isnan(part)) *sum = isnan(*sum) ? part : *sum + part;
}

static inline xp_value xp_whole(double sum) { return fabs(sum) < 0x1p63 ? xp_integer((int64_t)sum) : xp_null(); }
