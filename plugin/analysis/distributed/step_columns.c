#include "analysis/distributed/step_columns.h"

void xp_add_to_split(xp_split *sum, const xp_rank_step *step) {
    sum->count++;
    sum->duration += xp_step_time(step);
    for (size_t cause = 0; cause < XP_CAUSE_COUNT; cause++) sum->time[cause] += step->parts.time[cause];
    for (size_t pass = 0; pass < XP_PASS_COUNT; pass++) sum->passes[pass] += step->passes[pass];
    if (step->bubble != XP_UNKNOWN) {
        sum->bubble += step->bubble;
        sum->has_bubbles = true;
    }
    if (step->wait != XP_UNKNOWN) {
        sum->matched++;
        sum->wait += step->wait;
        sum->exposed_wait += step->exposed_wait;
    }
}

void xp_split_cells(const xp_split *sum, xp_value cells[XP_SPLIT_CELLS]) {
    const xp_sum *time = sum->time;
    xp_sum rest = sum->duration - time[XP_CAUSE_COMPUTE] - time[XP_CAUSE_COLLECTIVE] - time[XP_CAUSE_INPUT];
    *cells++ = xp_mean_time(time[XP_CAUSE_COMPUTE], sum->count);
    *cells++ = xp_mean_time(time[XP_CAUSE_COLLECTIVE] - sum->exposed_wait, sum->count);
    *cells++ = xp_mean_time(sum->exposed_wait, sum->matched ? sum->count : 0);
    *cells++ = xp_mean_time(time[XP_CAUSE_INPUT], sum->count);
    *cells++ = xp_mean_time(rest, sum->count);
    for (size_t pass = XP_FORWARD; pass < XP_PASS_COUNT; pass++)
        *cells++ = xp_mean_time(sum->passes[pass], sum->passes[pass] ? sum->count : 0);
    *cells = xp_mean_time(sum->bubble, sum->has_bubbles ? sum->count : 0);
}
