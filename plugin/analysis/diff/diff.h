/* diff.h: a run against a baseline, by the mean step, so that their numbers of steps do not matter. */
#pragma once

#include "analysis/diff/compared_run.h"

typedef struct {
    xp_table step; /* one row, with the verdict */
    xp_table causes, phases, items, memory, lines;
    bool is_regression;
    const char *slower; /* what makes it one, in words */
    double slower_percent;
} xp_comparison;

/* It is a regression if the steps, or the loop with all that interrupts it, are slower by more than `allowed_percent`,
 * beyond the noise. The tables borrow from the runs. Free it whether or not this succeeds. */
bool xp_compare(xp_comparison *out, const xp_compared_run *base, const xp_compared_run *new, double allowed_percent,
                xp_error *err);
void xp_comparison_free(xp_comparison *comparison);

/* For diff.c: from the causes and items, says whether it is a regression and writes the verdict. False when out of
 * memory. */
bool xp_judge_change(xp_comparison *out, xp_buffer *verdict, const xp_compared_run *base, const xp_compared_run *new,
                     double allowed_percent);
