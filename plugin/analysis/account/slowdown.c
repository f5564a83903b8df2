/* A framework's profiler slows the steps that it records, between their ops. The steps outside its window tell by how
 * much, and that time is taken out of the causes and the savings. */
#include "analysis/account/mean_step.h"

static int64_t median_of(xp_lengths *all) {
    xp_vec_sort(all, xp_compare_i64);
    return all->items[(all->count - 1) / 2] / 2 + all->items[all->count / 2] / 2;
}

bool xp_find_slowdown(xp_host_account *account) {
    enum { ENOUGH = 3 };
    xp_phase phase = xp_main_phase_of(account);
    xp_lengths lengths[2] = {0}; /* by whether they lack their ops */
    bool ok = true;
    for (const xp_step_account *step = account->steps.items; step < account->steps.items + account->steps.count; step++)
        if (ok && step->phase == phase && !step->is_warm_up && !step->is_outlier)
            ok = xp_vec_push(&lengths[step->lacks_ops], xp_span_length(step->span));
    account->has_true_steps = ok && lengths[false].count && lengths[true].count >= ENOUGH;
    account->slowdown = account->has_true_steps ? XP_MAX(median_of(&lengths[false]) - median_of(&lengths[true]), 0) : 0;
    free(lengths[false].items);
    free(lengths[true].items);
    return ok;
}

static void take_from(xp_step_sums *sums, xp_change_id change, int64_t time) {
    sums->removed[change] -= XP_MIN(time, sums->removed[change]);
    sums->saved[change] -= XP_MIN(time, sums->saved[change]);
}

/* Some of the time between ops is always the job's own. Any slowing beyond that is in the ops themselves, or is chance,
 * and changes no share. */
void xp_take_out_slowdown(xp_step_sums *sums, const xp_host_account *account, const xp_step_account *step) {
    enum { OWN_PART = 5 };
    static const struct {
        xp_cause cause;
        xp_change_id change;
    } parts[] = {{XP_CAUSE_HOST, XP_WITHOUT_HOST_CAUSE},
                 {XP_CAUSE_OTHER, XP_WITHOUT_OTHER},
                 {XP_CAUSE_LAUNCH, XP_WITHOUT_LAUNCHES}};
    int64_t between = 0, on_host = 0, taken = 0;
    for (uint32_t i = step->first_gain; i < step->first_gain + step->gain_count; i++)
        between += account->gains.items[i].change == XP_WITHOUT_DISPATCH ? account->gains.items[i].time : 0;
    for (size_t i = 0; i < XP_COUNT(parts); i++) on_host += step->time[parts[i].cause];
    int64_t excess = XP_MIN(XP_MIN(account->slowdown, between - between / OWN_PART), on_host);
    for (size_t i = 0; excess > 0 && i < XP_COUNT(parts); i++) {
        int64_t share = (int64_t)((xp_sum)excess * step->time[parts[i].cause] / on_host);
        sums->time[parts[i].cause] -= share;
        take_from(sums, parts[i].change, share);
        taken += share;
    }
    take_from(sums, XP_WITHOUT_HOST, taken);
    take_from(sums, XP_WITHOUT_DISPATCH, taken);
    take_from(sums, XP_WITHOUT_TINY_OPS, taken);
    sums->explained.time -= taken;
    sums->replayed -= taken;
    sums->slowdown += account->slowdown;
}
