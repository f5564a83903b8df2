/* step_columns.h: the columns that `ranks` and `rank_steps` share: what a rank's steps were spent on. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/distributed/collective_waits.h"

/* Sums over steps. All zeros is none. */
typedef struct {
    int64_t count, matched;
    xp_sum duration, time[XP_CAUSE_COUNT], passes[XP_PASS_COUNT];
    xp_sum wait, exposed_wait, bubble;
    bool has_bubbles;
} xp_split;

void xp_add_to_split(xp_split *sum, const xp_rank_step *step);

enum { XP_SPLIT_CELLS = 9 };

/* Writes the means. */
void xp_split_cells(const xp_split *sum, xp_value cells[XP_SPLIT_CELLS]);

/* Unknown for none. */
static inline xp_value xp_mean_time(xp_sum total, int64_t count) {
    return count ? xp_microseconds(total / count) : xp_null();
}

#define XP_SPLIT_COLUMNS                                                                                               \
    {"compute_us", XP_REAL, "An op or kernel was computing. This and the next four add up to the step"},               \
        {"transfer_us", XP_REAL, "Communication that no compute hid, without the waiting found in it"},                \
        {"exposed_wait_us", XP_REAL, "Waiting for other ranks that no compute hid"},                                   \
        {"input_us", XP_REAL, "Waiting for data, or preparing it"},                                                    \
        {"other_us", XP_REAL, "Copies, launches, compiling, host code and what was not recorded"},                     \
        {"forward_us", XP_REAL, "Time covered by the forward pass's ops"},                                             \
        {"backward_us", XP_REAL, "Time covered by the backward pass's ops"},                                           \
        {"update_us", XP_REAL, "Time covered by the optimizer's ops"},                                                 \
        {"bubble_us", XP_REAL, "A pipeline's bubbles: time in a send or receive with nothing to compute"}
