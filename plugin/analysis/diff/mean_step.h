/* mean_step.h: what a comparison needs of one run: its steady steps, and the time of each op in a mean one. */
#pragma once

#include "analysis/account/step_causes.h"
#include "analysis/analysis.h"
#include "analysis/diff/significance.h"

typedef enum { XP_ITEM_OP, XP_ITEM_KERNEL, XP_ITEM_EVENT } xp_item_type;

typedef struct {
    const char *name; /* the run's */
    xp_item_type type;
    bool on_device;
    double us[XP_MAX_BATCHES]; /* in a mean step of each batch */
} xp_item;

typedef struct {
    xp_numbers step_us; /* in order */
    size_t warm_up_count;
    bool is_inferred;

    /* Of those steps that have their ops, in consecutive batches whose spread is the noise. */
    size_t batch_count;
    double share[XP_MAX_BATCHES]; /* of the steps */
    double cause_us[XP_CAUSE_COUNT][XP_MAX_BATCHES];
    XP_VEC(xp_item) items;
    xp_map item_ids;

    xp_table memory;
} xp_mean_step;

/* Free it whether or not this succeeds. */
bool xp_find_mean_step(xp_mean_step *mean_step, const xp_run *run, const xp_selection *selection, xp_error *err);
void xp_mean_step_free(xp_mean_step *mean_step);
