/* diff.h: a run against a baseline, by the mean step, so that their numbers of steps do not matter. */
#pragma once

#include "analysis/diff/mean_step.h"

typedef struct {
    xp_table step; /* one row, with the verdict */
    xp_table causes, items, memory;
    bool is_regression;
} xp_comparison;

/* It is a regression if the step is slower by more than `allowed_percent`, beyond the noise. The tables borrow from the
 * runs. Free it whether or not this succeeds. */
bool xp_compare(xp_comparison *out, const xp_mean_step *base, const xp_mean_step *new, double allowed_percent,
                xp_error *err);
void xp_comparison_free(xp_comparison *comparison);
