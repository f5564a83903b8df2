/* A short window of ops stands for a loop's normal steps. Slow ones are few, and may come at any time, so each counts
 * as a normal step and an excess, whose cause its samples tell. */
#include "analysis/account/mean_step.h"
#include "analysis/code/activities.h"

static xp_cause cause_of(xp_activity activity) {
    switch (activity) {
    case XP_COMPILING: return XP_CAUSE_COMPILE;
    case XP_STARTING_WORKERS:
    case XP_LOADING: return XP_CAUSE_INPUT;
    case XP_VALIDATING:
    case XP_RUNNING_OPS: return XP_CAUSE_COMPUTE;
    case XP_PROFILING: return XP_CAUSE_OTHER;
    default: return XP_CAUSE_HOST;
    }
}

static xp_cause sampled_cause(const xp_run *run, const xp_events *samples, xp_span span) {
    xp_sum times[XP_CAUSE_COUNT] = {0};
    xp_cause most = XP_CAUSE_OTHER;
    for (uint32_t i = xp_events_from(samples, span.start); i < samples->count && samples->start[i] < span.end; i++) {
        const xp_symbol *sample = xp_symbol_at(run, samples, i);
        xp_cause cause = cause_of(xp_activity_of(sample->doings, sample->state, false));
        times[cause] += sample->stack_weight;
        if (times[cause] > times[most]) most = cause;
    }
    return most;
}

static xp_cause recorded_cause(const xp_step_account *step) {
    xp_cause most = XP_CAUSE_OTHER;
    for (xp_cause cause = 0; cause < XP_CAUSE_COUNT; cause++)
        if (step->time[cause] > step->time[most]) most = cause;
    return most == XP_CAUSE_OTHER ? XP_CAUSE_HOST : most;
}

void xp_find_outliers(xp_host_account *account, const xp_run *run, uint32_t host) {
    const xp_step *steps = &run->steps.items[run->hosts.items[host].first_step];
    const xp_events *samples = xp_samples_of_loop(run, host);
    xp_phase phase = xp_main_phase_of(account);
    xp_time_sum normal = {0};
    bool has_normal_ops = false, is_windowed = false;
    for (size_t i = 0; i < account->steps.count; i++) {
        if (steps[i].phase != phase || steps[i].is_warm_up) continue;
        is_windowed |= steps[i].lacks_ops;
        if (steps[i].is_slow) continue;
        normal = (xp_time_sum){normal.count + 1, normal.time + xp_span_length(steps[i].span)};
        has_normal_ops |= !steps[i].lacks_ops && !steps[i].lacks_kernels;
    }
    for (size_t i = 0; normal.count && i < account->steps.count; i++) {
        xp_step_account *step = &account->steps.items[i];
        int64_t usual = (int64_t)(normal.time / normal.count);
        /* Its turn may be slow only by what follows it. */
        if (!steps[i].is_slow || steps[i].phase != phase || xp_span_length(step->span) / 2 < usual) continue;
        step->excess = xp_span_length(step->span) - usual;
        step->is_outlier = samples && is_windowed && has_normal_ops;
        if (step->is_outlier)
            step->excess_cause =
                (uint8_t)(step->lacks_ops ? sampled_cause(run, samples, step->span) : recorded_cause(step));
    }
}

void xp_add_excess(xp_step_sums *sums, xp_cause cause, xp_sum time) {
    if (cause == XP_CAUSE_OTHER) return; /* no sample fell in it, or the profiler made it slow */
    sums->explained.time += time;
    sums->replayed += time;
    sums->time[cause] += time;
    for (xp_change_id change = 0; change < XP_CHANGE_COUNT; change++) {
        if (!xp_removes(&xp_removals[change], cause, XP_PLAIN_TIME)) continue;
        sums->removed[change] += time;
        sums->saved[change] += time;
    }
}
