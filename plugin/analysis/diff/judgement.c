/* Whether a run is slower than its baseline, and the words for it. */
#include "analysis/diff/diff.h"
#include "analysis/units.h"

#include <inttypes.h>

typedef struct {
    double before, after; /* means, in microseconds */
    bool is_slower, is_faster, is_regression;
} outcome;

static bool compare_series(outcome *out, const xp_numbers *base, const xp_numbers *new, double allowed_percent) {
    xp_series before = {0}, after = {0};
    bool ok = xp_measure_series(&before, base);
    if (ok) ok = xp_measure_series(&after, new);
    *out = (outcome){before.mean.mean, after.mean.mean, ok && xp_is_slower(&after, &before, 1),
                     ok && xp_is_slower(&before, &after, 1),
                     ok && xp_is_slower(&after, &before, 1 + allowed_percent / 100)};
    free(before.sorted.items);
    free(after.sorted.items);
    return ok;
}

static void print_means(xp_buffer *out, outcome of) {
    xp_append_time(out, "", 1e6 * of.after, " against ");
    xp_append_time(out, "", 1e6 * of.before, ".");
}

static void print_change(xp_buffer *out, const char *what, outcome of) {
    enum { MANY_TIMES = 10 };
    if (of.after >= MANY_TIMES * of.before)
        xp_buffer_printf(out, "%s takes %.0f times as long, ", what, of.after / of.before);
    else
        xp_buffer_printf(out, "%s takes %.3g%% %s, ", what, 100 * fabs(of.after - of.before) / of.before,
                         of.is_slower ? "more" : "less");
    print_means(out, of);
}

/* The row whose change goes furthest in the direction of `total`, if that is a good part of it; else XP_NONE.
 * `side` may be NULL. */
static size_t leading_row(const xp_table *table, double total, const char *side) {
    enum { GOOD_PART = 5 };
    size_t leader = XP_NONE;
    double most = 1.0 / GOOD_PART;
    for (size_t row = 0; row < xp_table_rows(table); row++) {
        if (side && strcmp(xp_table_cell(table, row, "side").text, side) != 0) continue;
        double share = xp_table_number(table, row, "change_us") / total;
        if (share > most) leader = row;
        most = fmax(most, share);
    }
    return leader;
}

/* The cause first, and then the op that changed, or else what the run that has more of the cause spends it on. */
static void print_reasons(xp_buffer *out, const xp_comparison *found, const xp_compared_run *slower, outcome of) {
    const char *verb = of.is_slower ? "grew" : "shrank";
    size_t row = leading_row(&found->causes, of.after - of.before, NULL), cause = 0;
    if (row != XP_NONE) {
        const char *name = xp_table_cell(&found->causes, row, "cause").text;
        while (xp_cause_names[cause] != name) cause++;
        xp_buffer_printf(out, " The cause that %s most is %s", verb, name);
        xp_append_time(out, ", by ", 1e6 * fabs(xp_table_number(&found->causes, row, "change_us")), ".");
    }
    /* The host's wait for a device grows with that device's work, and is not the reason. */
    bool is_on_device = row != XP_NONE && cause <= XP_CAUSE_COPY && !slower->sums.lacks_device;
    size_t item = leading_row(&found->items, of.after - of.before, is_on_device ? "device" : NULL);
    if (item != XP_NONE) {
        xp_buffer_printf(out, " The %s that %s most is %.200s", xp_table_cell(&found->items, item, "what").text, verb,
                         xp_table_cell(&found->items, item, "name").text);
        xp_append_time(out, ", by ", 1e6 * fabs(xp_table_number(&found->items, item, "change_us")), ".");
    } else if (row != XP_NONE && slower->culprits[cause]) {
        xp_buffer_printf(out, " Its largest part is %.200s.", slower->culprits[cause]);
    }
}

static void note_regression(xp_comparison *out, const char *what, outcome of) {
    if (!of.is_regression || out->is_regression) return;
    out->is_regression = true;
    out->slower = what;
    out->slower_percent = 100 * (of.after - of.before) / of.before;
}

static void print_line(xp_buffer *out, const xp_table *lines, outcome of) {
    size_t row = leading_row(lines, of.after - of.before, NULL);
    if (row == XP_NONE) return;
    xp_text source = xp_text_after_last(xp_text_of(xp_table_cell(lines, row, "source").text), "/");
    xp_buffer_printf(out, " The line that %s most is %.*s, which %s", of.after > of.before ? "grew" : "shrank",
                     XP_TEXT_ARG(source), xp_table_cell(lines, row, "what").text);
    xp_append_time(out, ", by ", 1e6 * fabs(xp_table_number(lines, row, "change_us")), ".");
}

/* A step that holds more samples is meant to take longer. Only the same model's first layer tells their number. */
static bool judge_samples(xp_comparison *out, xp_buffer *verdict, const xp_compared_run *base,
                          const xp_compared_run *new, double allowed_percent) {
    const xp_compared_run *const runs[] = {base, new};
    xp_numbers each[2] = {0};
    outcome of;
    bool ok = true;
    for (size_t r = 0; r < 2; r++)
        for (size_t i = 0; ok && i < runs[r]->turn_us.count; i++)
            ok = xp_vec_push(&each[r], runs[r]->turn_us.items[i] / (double)runs[r]->batch_size);
    if (ok) ok = compare_series(&of, &each[0], &each[1], allowed_percent);
    free(each[0].items);
    free(each[1].items);
    if (!ok) return false;
    note_regression(out, "a sample", of);
    xp_buffer_printf(verdict, "%s for each sample: one takes ",
                     of.is_slower   ? "Slower"
                     : of.is_faster ? "Faster"
                                    : "No change beyond the noise");
    print_means(verdict, of);
    xp_buffer_printf(verdict, " A step has %" PRId64 " samples against %" PRId64 ", and takes ", new->batch_size,
                     base->batch_size);
    print_means(verdict, (outcome){xp_mean_ps(base->sums.timed) / 1e6, .after = xp_mean_ps(new->sums.timed) / 1e6});
    return true;
}

/* A server's batches vary by themselves. */
static bool has_other_batch(const xp_compared_run *base, const xp_compared_run *new) {
    bool is_known = base->batch_size && new->batch_size && base->layer_calls == new->layer_calls;
    return is_known && base->batch_size != new->batch_size && base->phase == new->phase && base->phase <= XP_PHASE_EVAL;
}

static void print_caveats(xp_buffer *out, const xp_compared_run *base, const xp_compared_run *new) {
    if (base->step_us.count == 1 || new->step_us.count == 1)
        xp_buffer_puts(out, " With one step, the noise is not known.");
    if (base->sums.warm_up.count || new->sums.warm_up.count) xp_buffer_puts(out, " Warm-up steps are left out.");
    if (base->phase != new->phase)
        xp_buffer_printf(out, " The baseline's steps are of the phase %s, and this run's of %s.",
                         xp_phase_names[base->phase], xp_phase_names[new->phase]);
    if (base->sums.evidence != XP_BY_MARKERS || new->sums.evidence != XP_BY_MARKERS)
        xp_buffer_puts(out, " The steps are inferred.");
}

static bool judge_other_phases(xp_comparison *out, xp_buffer *verdict, const xp_compared_run *base,
                               const xp_compared_run *new, double allowed_percent) {
    static const char *const names[XP_PHASE_CUT] = {"a training step", "a validation step", "a prefill",
                                                    "a decode step"};
    for (xp_phase phase = 0; phase < XP_PHASE_CUT; phase++) {
        outcome of;
        if (base->other_us[phase].count < 2 || new->other_us[phase].count < 2) continue;
        if (!compare_series(&of, &base->other_us[phase], &new->other_us[phase], allowed_percent)) return false;
        note_regression(out, names[phase], of);
        if (!of.is_slower && !of.is_faster) continue;
        xp_buffer_puts(verdict, " Beside that, ");
        print_change(verdict, names[phase], of);
    }
    return true;
}

/* One slow first step is compiling or loading. Several more than the baseline's are a slow start. */
static void judge_start(xp_comparison *out, xp_buffer *verdict, const xp_step_sums *base, const xp_step_sums *new,
                        double allowed_percent) {
    enum { SEVERAL = 3 };
    int64_t before = base->warm_up.count / base->host_count, after = new->warm_up.count / new->host_count;
    if (after < before + SEVERAL) return;
    double usual = xp_mean_ps(base->timed) / 1e6;
    outcome start = {(double)base->warm_up.time / 1e6 / (double)base->host_count + (double)(after - before) * usual,
                     (double)new->warm_up.time / 1e6 / (double)new->host_count, .is_slower = true};
    start.is_regression = start.after - start.before > allowed_percent / 100 * usual * (double)new->most_steps;
    if (start.after <= start.before) return;
    note_regression(out, "the start", start);
    xp_buffer_printf(verdict, " But the first %" PRId64 " steps are slow: ", after);
    print_change(verdict, "the start", start);
}

bool xp_judge_change(xp_comparison *out, xp_buffer *verdict, const xp_compared_run *base, const xp_compared_run *new,
                     double allowed_percent) {
    static const char with_interludes[] = "a step with its share of what runs between steps";
    if (has_other_batch(base, new)) return judge_samples(out, verdict, base, new, allowed_percent);
    outcome steps, turns;
    if (!compare_series(&steps, &base->step_us, &new->step_us, allowed_percent)) return false;
    if (!compare_series(&turns, &base->turn_us, &new->turn_us, allowed_percent)) return false;
    bool steps_differ = steps.is_slower || steps.is_faster;
    bool turns_differ = (turns.is_slower && !steps.is_slower) || (turns.is_faster && !steps.is_faster);
    note_regression(out, "the step", steps);
    note_regression(out, with_interludes, turns);
    if (steps_differ) {
        print_change(verdict, steps.is_slower ? "Slower: the mean step" : "Faster: the mean step", steps);
        print_reasons(verdict, out, steps.is_slower ? new : base, steps);
    } else {
        xp_buffer_puts(verdict, !turns_differ     ? "No change beyond the noise"
                                : turns.is_slower ? "Slower between steps"
                                                  : "Faster between steps");
        xp_buffer_puts(verdict, ": the mean step takes ");
        print_means(verdict, steps);
    }
    if (turns_differ) {
        xp_buffer_puts(verdict, " But ");
        print_change(verdict, with_interludes, turns);
    }
    if (steps_differ || turns_differ)
        print_line(verdict, &out->lines, turns.is_slower || turns.is_faster ? turns : steps);
    if (!judge_other_phases(out, verdict, base, new, allowed_percent)) return false;
    judge_start(out, verdict, &base->sums, &new->sums, allowed_percent);
    print_caveats(verdict, base, new);
    return true;
}
