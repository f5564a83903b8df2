/* The verdict, and what it leaves out, in words. */
#include "analysis/account/verdict.h"

#include "analysis/units.h"

#include <inttypes.h>

static const struct {
    const char *headline, *activity;
} limits[XP_LIMIT_COUNT] = {
    [XP_WITHOUT_COMPUTE] = {"Compute-bound", "running ops"},
    [XP_WITHOUT_COLLECTIVES] = {"Communication-bound", "in collectives that no compute hides"},
    [XP_WITHOUT_COPIES] = {"Copy-bound", "in copies that no compute hides"},
    [XP_WITHOUT_INPUT] = {"Input-bound", "waiting for data"},
    [XP_WITHOUT_COMPILING] = {"Compile-bound", "tracing and compiling"},
    [XP_WITHOUT_HOST] = {"Host-bound", "in Python, dispatch and launching"},
    [XP_WITHOUT_UNSEEN] = {NULL, "waiting for something that the trace does not show"},
};

static void print_runner_up(xp_buffer *out, const xp_step_sums *sums, xp_change_id limit) {
    enum { NOTICEABLE_PERCENT = 15 };
    xp_change_id next = limit == XP_WITHOUT_COMPUTE ? XP_WITHOUT_COLLECTIVES : XP_WITHOUT_COMPUTE;
    for (xp_change_id other = 0; other < XP_LIMIT_COUNT; other++)
        if (other != limit && sums->removed[other] > sums->removed[next]) next = other;
    if (xp_removed_percent(sums, next) >= NOTICEABLE_PERCENT)
        xp_buffer_printf(out, ", and %.0f%% %s", xp_removed_percent(sums, next), limits[next].activity);
}

static void print_host(xp_buffer *out, const xp_host *host, bool opens_sentence) {
    if (host->rank == XP_UNKNOWN) xp_buffer_printf(out, "%s host %s", opens_sentence ? " The" : "the", host->name);
    else xp_buffer_printf(out, "%s %" PRId64, opens_sentence ? " Rank" : "rank", host->rank);
}

static void print_ranks(xp_buffer *out, const xp_verdict *verdict) {
    const xp_run *run = verdict->scope.run;
    const xp_lateness *latest = &verdict->latest;
    int64_t size = 0;
    for (size_t i = 0; i < run->hosts.count; i++) size = XP_MAX(size, run->hosts.items[i].member.world_size);
    if (size > (int64_t)run->hosts.count && verdict->limit == XP_WITHOUT_COLLECTIVES)
        xp_buffer_printf(out,
                         " Only %zu of the job's %" PRId64 " ranks %s a trace, so this may be waiting for the others.",
                         run->hosts.count, size, run->hosts.count > 1 ? "have" : "has");
    if (verdict->pacer != XP_NONE)
        xp_buffer_printf(out, " On the mean rank, %.0f%% of a step is in collectives, mostly waiting for other ranks.",
                         xp_removed_percent(&verdict->sums, XP_WITHOUT_COLLECTIVES));
    if (!latest->is_straggler && !latest->is_always_late) return;
    print_host(out, &run->hosts.items[latest->host], true);
    if (latest->is_straggler) xp_append_time(out, " keeps the others waiting for ", latest->late, " a step.");
    else
        xp_append_time(out, " is late in every step, by ", latest->late,
                       " on average, which is too little to call it a straggler.");
}

void xp_print_verdict(xp_buffer *out, const xp_verdict *verdict) {
    enum { NOTICEABLE_PERCENT = 10 };
    const xp_scope *scope = &verdict->scope;
    const xp_step_sums *sums = &verdict->own;
    if (verdict->undecided) {
        xp_buffer_puts(out, verdict->undecided);
        return;
    }
    double share = xp_removed_percent(sums, verdict->limit), saving = xp_saved_percent(sums, verdict->limit);
    xp_buffer_printf(out, "%s: ", verdict->cause == XP_CAUSE_LAUNCH ? "Launch-bound" : limits[verdict->limit].headline);
    if (verdict->pacer != XP_NONE) {
        xp_buffer_puts(out, "on ");
        print_host(out, &scope->run->hosts.items[verdict->pacer], false);
        xp_buffer_puts(out, ", which sets the pace, ");
    }
    xp_buffer_printf(out, "%.0f%% of the %s", share, sums->steady.count > 1 ? "average " : "");
    xp_append_time(out, "", xp_mean_ps(sums->timed), " ");
    if (scope->phase == XP_PHASE_PREFILL || scope->phase == XP_PHASE_DECODE)
        xp_buffer_printf(out, "%s ", xp_phase_names[scope->phase]);
    xp_buffer_printf(out, "step is spent %s", limits[verdict->limit].activity);
    print_runner_up(out, sums, verdict->limit);
    xp_buffer_putc(out, '.');
    if (share - saving >= NOTICEABLE_PERCENT)
        xp_buffer_printf(out, " Other work overlaps that, so removing it would save up to %.0f%%.", saving);
    if (xp_removed_percent(sums, XP_WITHOUT_PROFILER) >= NOTICEABLE_PERCENT)
        xp_buffer_printf(out, " The profiler itself takes %.0f%%.", xp_removed_percent(sums, XP_WITHOUT_PROFILER));
    if (xp_removed_percent(sums, XP_WITHOUT_LOADING) >= NOTICEABLE_PERCENT)
        xp_buffer_printf(out, " Loading kernels at their first use takes %.0f%%.",
                         xp_removed_percent(sums, XP_WITHOUT_LOADING));
    print_ranks(out, verdict);
}

static void print_other_phases(xp_buffer *out, const xp_scope *scope, const xp_step_sums *sums) {
    static const char *const names[XP_PHASE_COUNT] = {
        [XP_PHASE_TRAIN] = "training steps",         [XP_PHASE_EVAL] = "steps of validation or inference",
        [XP_PHASE_PREFILL] = "prefill steps",        [XP_PHASE_DECODE] = "decode steps",
        [XP_PHASE_VALIDATION] = "validation",        [XP_PHASE_CHECKPOINT] = "checkpoints",
        [XP_PHASE_EPOCH_END] = "the ends of epochs", [XP_PHASE_BETWEEN_STEPS] = "pauses between steps"};
    enum { NOTICEABLE_PART = 20 };
    const char *lead = " Outside these steps, ";
    for (xp_phase phase = 0; phase < XP_PHASE_COUNT; phase++) {
        xp_time_sum own = sums->phases[phase];
        if (!names[phase] || phase == scope->phase || !own.count || own.time * NOTICEABLE_PART < sums->steady.time)
            continue;
        xp_append_time(out, lead, (double)own.time / (double)sums->host_count, " went to ");
        xp_buffer_puts(out, names[phase]);
        if (xp_count_on_a_host(sums, own.count) > 1)
            xp_buffer_printf(out, " (%" PRId64 " in all)", xp_count_on_a_host(sums, own.count));
        lead = ", and ";
    }
    if (*lead == ',') xp_buffer_putc(out, '.');
}

static void print_window(xp_buffer *out, const xp_step_sums *sums) {
    double slowed = 100 * (double)sums->slowdown / (double)sums->explained.count / xp_mean_ps(sums->timed);
    xp_buffer_printf(out, " The step time is from the %" PRId64 " steps outside the window of ops%s",
                     xp_count_on_a_host(sums, sums->lacking_ops),
                     sums->timed.count > sums->lacking_ops ? " and any slow ones" : "");
    xp_buffer_printf(out, ", and the causes from the %" PRId64 " in it",
                     xp_count_on_a_host(sums, sums->explained.count));
    if (slowed >= 0.5) xp_buffer_printf(out, ", less the profiler's own time: it slowed them by %.0f%%.", slowed);
    else if (xp_window_is_quick(sums))
        xp_append_time(out, ". Those took only ", xp_mean_ps(sums->explained),
                       ", so they may not show what holds the others up.");
    else xp_buffer_puts(out, ", which it did not slow.");
}

static void print_left_out(xp_buffer *out, const xp_scope *scope, const xp_step_sums *sums) {
    if (sums->warm_up.count) {
        int64_t count = xp_count_on_a_host(sums, sums->warm_up.count);
        if (count == 1) xp_buffer_puts(out, " The mean leaves out the first step, which took ");
        else xp_buffer_printf(out, " The mean leaves out the first %" PRId64 " steps, which took on average ", count);
        xp_append_time(out, "", xp_mean_ps(sums->warm_up),
                       count == 1 ? " and looks like warm-up." : " and look like warm-up.");
    }
    int64_t unexplained = sums->steady.count - sums->explained.count;
    if (sums->timed.count < sums->steady.count) {
        print_window(out, sums);
    } else if (unexplained) {
        xp_buffer_printf(out, " The causes leave out %" PRId64 " step%s whose %s not recorded; the others take ",
                         unexplained, unexplained > 1 ? "s" : "", sums->lacking_ops ? "ops were" : "kernels were");
        xp_append_time(out, "", xp_mean_ps(sums->explained), ".");
    }
    if (sums->phases[XP_PHASE_CUT].count && scope->phase != XP_PHASE_CUT)
        xp_buffer_puts(out, " Steps that the recording cut are in no mean.");
    if (scope->phase == XP_PHASE_CUT) xp_buffer_puts(out, " The recording holds only part of this step.");
}

static void print_slow_steps(xp_buffer *out, const xp_step_sums *sums) {
    enum { NOTICEABLE_PERCENT = 15 };
    double share = 100 * (double)sums->slow.time / (double)sums->steady.time;
    int64_t count = xp_count_on_a_host(sums, sums->slow.count);
    if (!(share >= NOTICEABLE_PERCENT)) return;
    if (count == 1) xp_buffer_puts(out, " One slow step adds");
    else xp_buffer_printf(out, " %" PRId64 " slow steps add", count);
    xp_buffer_printf(out, " %.0f%% of the time.", share);
}

static void print_lack_of_loop(xp_buffer *out, const xp_step_sums *sums) {
    xp_sum around = sums->phases[XP_PHASE_START_UP].time + sums->phases[XP_PHASE_SHUTDOWN].time;
    xp_buffer_puts(out, " No loop was found, so the job's work counts as one step.");
    if (around > sums->steady.time)
        xp_append_time(out, " It leaves out ", (double)around / (double)sums->host_count,
                       " before and after that work.");
}

void xp_print_caveats(xp_buffer *out, const xp_scope *scope, const xp_step_sums *sums) {
    if (!sums->steady.count) return;
    print_left_out(out, scope, sums);
    print_slow_steps(out, sums);
    print_other_phases(out, scope, sums);
    if (sums->batches)
        xp_buffer_printf(out,
                         " Each step holds %" PRId64 " batches, going by its number, as with `steps_per_execution`.",
                         sums->batches);
    if (sums->evidence != XP_BY_MARKERS && sums->most_steps > sums->least_steps + 1)
        xp_buffer_printf(out, " The hosts have from %" PRId64 " to %" PRId64 " steps, so some may be wrong: mark them.",
                         sums->least_steps, sums->most_steps);
    if (sums->evidence == XP_NO_LOOP && sums->doubt != XP_UNKNOWN_DIALECT) print_lack_of_loop(out, sums);
    else if (*sums->source && sums->evidence == XP_BY_KNOWN_CALLS)
        xp_buffer_printf(out, " The trace marks no steps, so they are inferred from the calls of %s.", sums->source);
    else if (*sums->source)
        xp_buffer_puts(out, " The trace marks no steps, so they are guessed from how its work repeats.");
}
