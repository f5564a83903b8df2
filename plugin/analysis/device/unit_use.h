/* unit_use.h: how busy each unit was on average, over the selection and over all files. */
#pragma once

#include "analysis/analysis.h"

typedef struct {
    const xp_unit *unit; /* the first of those that it sums up */
    int64_t count;
    xp_sum time;
    double busy_time, fractions, min, max;
} xp_unit_use;

typedef XP_VEC(xp_unit_use) xp_unit_uses;

/* Of the units that were measured by core, or else by op. False when out of memory; free the items either way. */
bool xp_sum_unit_uses(const xp_run *run, const xp_selection *selection, bool by_core, xp_unit_uses *out);

/* Weighted by time, unless they are samples. */
static inline xp_value xp_mean_use(const xp_unit_use *use) {
    return use->time ? xp_percent(use->busy_time, (double)use->time) : xp_percent(use->fractions, (double)use->count);
}

#define XP_UNIT_DEVICE_COLUMNS XP_HOST_COLUMNS, {"device", XP_TEXT, "The device"}
#define XP_UNIT_DEVICE_CELLS(run, unit)                                                                                \
    XP_HOST_CELLS(run, (run)->devices.items[(unit)->device].host), xp_string((run)->devices.items[(unit)->device].name)
