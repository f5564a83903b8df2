/* compared_run.h: what a comparison needs of one run: its steady steps, and the time of each op in a mean one. */
#pragma once

#include "analysis/account/mean_step.h"
#include "analysis/analysis.h"
#include "analysis/diff/line_times.h"
#include "analysis/diff/significance.h"

typedef enum { XP_ITEM_OP, XP_ITEM_KERNEL, XP_ITEM_EVENT } xp_item_type;

typedef struct {
    const char *name; /* the run's */
    xp_item_type type;
    bool on_device;
    double us[XP_MAX_BATCHES]; /* in a mean step of each batch */
} xp_item;

typedef struct {
    xp_step_sums sums;
    xp_phase phase;
    xp_numbers step_us;                   /* the steps that give the step time, in order */
    xp_numbers turn_us;                   /* the same, each with whatever interrupts the loop after it */
    xp_numbers other_us[XP_PHASE_CUT];    /* the steps of the other phases */
    const char *culprits[XP_CAUSE_COUNT]; /* the name with most of each cause, on the first host; may be NULL */

    /* Of those steps that have their ops, in consecutive batches whose spread is the noise. */
    size_t batch_count;
    double share[XP_MAX_BATCHES]; /* of the steps */
    double cause_us[XP_CAUSE_COUNT][XP_MAX_BATCHES];
    XP_VEC(xp_item) items;
    xp_map item_ids;

    xp_line_times lines;
    int64_t batch_size, layer_calls; /* as from xp_batch_size_of */
    xp_table memory;
} xp_compared_run;

/* Free it whether or not this succeeds. */
bool xp_prepare_comparison(xp_compared_run *compared, const xp_run *run, const xp_selection *selection, xp_error *err);
/* The same for a part that is given in words. */
bool xp_prepare_part(xp_compared_run *compared, const xp_run *run, const xp_selection_text *part, xp_error *err);
/* For one run's normal steps and its slow ones. */
bool xp_prepare_slow_steps(xp_compared_run *normal, xp_compared_run *slow, const xp_run *run, xp_selection_text part,
                           xp_error *err);
void xp_compared_run_free(xp_compared_run *compared);
