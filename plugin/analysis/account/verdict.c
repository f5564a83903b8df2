#include "analysis/account/verdict.h"

/* A replay follows only the waits that it could infer, and so may gain little from a cause that the steps plainly spend
 * their time on. A cause with under half as much of their time therefore does not outrank it, and nor does one that
 * saves about as much. */
static xp_change_id strongest_limit(const xp_step_sums *sums) {
    enum { CLOSE = 10 };
    xp_change_id best = XP_WITHOUT_COMPUTE;
    for (xp_change_id limit = 0; limit < XP_LIMIT_COUNT; limit++)
        if (sums->removed[limit] > sums->removed[best]) best = limit;
    xp_sum most = sums->removed[best], bar = sums->saved[best] + sums->saved[best] / CLOSE;
    for (xp_change_id limit = 0; limit < XP_LIMIT_COUNT; limit++) {
        if (2 * sums->removed[limit] < most || sums->saved[limit] <= bar) continue;
        best = limit;
        bar = sums->saved[limit] + sums->saved[limit] / CLOSE;
    }
    /* A loader and the host's code take turns, so either's removal may leave the same limit. Only one can go whole. */
    xp_sum input = sums->saved[XP_WITHOUT_INPUT];
    bool ties = 2 * sums->removed[XP_WITHOUT_INPUT] >= most && input + input / CLOSE > sums->saved[best];
    return best == XP_WITHOUT_HOST && ties ? XP_WITHOUT_INPUT : best;
}

static const char no_ops[] = "No ops were recorded, so there is no verdict. `with xplainer.Profiler(logdir):` records "
                             "those of TensorFlow, JAX and PyTorch.";

static const char no_whole_step[] =
    "No verdict: none of these steps had all its ops recorded. The options skip, steps and "
    "window_mb choose which do.";

static const char *reason_to_doubt(const xp_step_sums *sums, xp_change_id limit) {
    enum { HALF = 50 };
    if (sums->explained.time <= 0) return XP_NO_STEPS_TO_EXPLAIN;
    if (sums->doubt == XP_UNKNOWN_DIALECT)
        return "No verdict: this trace is from a writer whose events cannot be told apart as ops, waits and so on. Its "
               "timeline and totals are as the file has them. For a verdict, record with the framework's own profiler "
               "or `xplainer capture`.";
    if (sums->doubt == XP_NO_KERNELS)
        return "No verdict: the trace has the span of each op on the device, but no kernels, so it cannot tell work "
               "from idling there. Record with `torch.profiler`, which replaces `torch.autograd.profiler`.";
    if (sums->doubt == XP_IMPOSSIBLE_DURATION)
        return "No verdict: some kernels have durations that cannot be true, so the device's times are not to be "
               "trusted. Record again, with a newer profiler and driver if it recurs.";
    /* Lost kernels cannot hide much on a device that the recorded ones keep busy. */
    bool is_busy_anyway = sums->explained.count == sums->steady.count && 5 * sums->busy >= 4 * sums->explained.time;
    if (2 * sums->lacking_kernels > sums->steady.count && !is_busy_anyway)
        return "No verdict: the device's work is missing for many launches, so what the steps waited for is unknown. "
               "Record the device's activity too, and the kernels inside graphs; if the profiler's buffers ran out, "
               "record fewer steps.";
    if (xp_removed_percent(sums, XP_WITHOUT_PROFILER) + xp_removed_percent(sums, XP_WITHOUT_LOADING) > HALF)
        return sums->removed[XP_WITHOUT_PROFILER] > sums->removed[XP_WITHOUT_LOADING]
                   ? "No verdict: most of the time is the profiler's own, as it fills and requests buffers. Let it "
                     "warm "
                     "up for a step before it records, and record more steps with less detail."
                   : "No verdict: most of the time goes to loading kernels at their first use, which a job does once. "
                     "Record later steps.";
    if (sums->hides_host && sums->lacks_device && limit >= XP_WITHOUT_HOST) return no_ops;
    if (sums->lacking_ops == sums->steady.count && sums->lacks_device) return no_whole_step;
    if (limit != XP_WITHOUT_UNSEEN) return NULL;
    if (sums->hides_host)
        return "No verdict: the device is idle for much of the time, and the trace does not show what the host did "
               "meanwhile. Record the host's activity too.";
    return "No verdict: the steps mostly wait for something that the trace does not show, such as another process's "
           "work on the device, or work that was queued before recording began. Record every process, and more steps.";
}

/* Time in a collective may be waiting for another rank, and no faster network would save that. Where most of it is, the
 * limit is that of the rank which waits least, with its own waiting left out. */
static bool follow_waiting(xp_verdict *self) {
    const xp_lateness *latest = &self->latest;
    if (latest->host == XP_NONE || latest->others_wait_share < 0.5 ||
        !xp_selects_host(self->scope.selection, latest->host))
        return true;
    xp_account_reader reader = {.run = self->scope.run};
    const xp_host_account *account = xp_read_account(&reader, latest->host);
    xp_step_sums own = {0};
    if (account) xp_add_host_steps(&own, &self->scope, latest->host, account);
    xp_account_reader_free(&reader);
    xp_step_sums weighed = own;
    weighed.removed[XP_WITHOUT_COLLECTIVES] =
        (xp_sum)((double)own.removed[XP_WITHOUT_COLLECTIVES] * (1 - latest->wait_share));
    weighed.saved[XP_WITHOUT_COLLECTIVES] =
        XP_MIN(own.saved[XP_WITHOUT_COLLECTIVES], weighed.removed[XP_WITHOUT_COLLECTIVES]);
    xp_change_id limit = strongest_limit(&weighed);
    if (own.explained.time <= 0 || limit == XP_WITHOUT_COLLECTIVES) return account;
    /* Ranks that take turns to wait have none that sets the pace. */
    if (xp_removed_percent(&own, XP_WITHOUT_COLLECTIVES) >
        0.75 * xp_removed_percent(&self->sums, XP_WITHOUT_COLLECTIVES))
        return true;
    self->pacer = latest->host;
    self->own = own;
    self->limit = limit;
    return true;
}

/* Beside a device, getting from each op to the next is part of launching them. */
static bool is_launching(const xp_step_sums *sums) {
    xp_sum all = sums->removed[XP_WITHOUT_HOST];
    return 2 * sums->time[XP_CAUSE_LAUNCH] > all ||
           (!sums->lacks_device && 3 * sums->removed[XP_WITHOUT_DISPATCH] > 2 * all);
}

bool xp_find_verdict(xp_verdict *out, const xp_run *run, const xp_selection *selection, xp_lengths *lengths) {
    static const xp_cause causes[XP_LIMIT_COUNT] = {XP_CAUSE_COMPUTE, XP_CAUSE_COLLECTIVE, XP_CAUSE_COPY,
                                                    XP_CAUSE_INPUT,   XP_CAUSE_COMPILE,    XP_CAUSE_HOST,
                                                    XP_CAUSE_OTHER};
    *out = (xp_verdict){.pacer = XP_NONE};
    if (!xp_find_scope(&out->scope, run, selection)) return false;
    if (!xp_sum_steps(&out->sums, &out->scope, lengths)) return false;
    if (!xp_find_latest_rank(run, selection, &out->latest)) return false;
    out->own = out->sums;
    out->limit = strongest_limit(&out->sums);
    if (out->limit == XP_WITHOUT_COLLECTIVES && !follow_waiting(out)) return false;
    out->undecided = reason_to_doubt(&out->sums, out->limit);
    out->only_lacks_ops = out->undecided == no_ops || out->undecided == no_whole_step;
    out->cause = out->limit == XP_WITHOUT_HOST && is_launching(&out->own) ? XP_CAUSE_LAUNCH : causes[out->limit];
    return true;
}
