#include "analysis/diff/diff.h"

#include "analysis/diff/op_pairing.h"

#define CHANGE_COLUMNS                                                                                                 \
    {"base_us", XP_REAL, "In the baseline's mean step"}, {"new_us", XP_REAL, "In this run's"},                         \
        {"change_us", XP_REAL, "The second less the first"}, {"change_percent", XP_REAL, "Of the baseline's"},         \
        {"noise_us", XP_REAL, "The change that the spread between steps gives by chance, 95 times in 100"},            \
        {"significant", XP_BOOLEAN, "The change is more than the noise"}

typedef struct {
    double base, new, noise;
} change;

static change change_between(xp_estimate base, xp_estimate new) {
    return (change){base.mean, new.mean, xp_noise_between(base, new)};
}

static xp_value significance(change of) {
    return isnan(of.noise) ? xp_null() : xp_boolean(fabs(of.new - of.base) > of.noise + 1e-6);
}

#define CHANGE_CELLS(of)                                                                                               \
    xp_real((of).base), xp_real((of).new), xp_real((of).new - (of).base), xp_percent((of).new - (of).base, (of).base), \
        isnan((of).noise) ? xp_null() : xp_real((of).noise), significance(of)

/* `us` is NULL for what the run does not have. */
static xp_estimate estimate_in(const xp_compared_run *compared, const double *us) {
    return xp_estimate_of_batches(us ? us : (const double[XP_MAX_BATCHES]){0}, compared->share, compared->batch_count);
}

static const xp_column cause_columns[] = {{"cause", XP_TEXT, "As in the table steps"}, CHANGE_COLUMNS, {0}};

static void compare_causes(xp_table *out, const xp_compared_run *base, const xp_compared_run *new) {
    for (xp_cause cause = 0; cause < XP_CAUSE_COUNT; cause++) {
        change of = change_between(estimate_in(base, base->cause_us[cause]), estimate_in(new, new->cause_us[cause]));
        if (of.base > 0 || of.new > 0) xp_table_add(out, xp_string(xp_cause_names[cause]), CHANGE_CELLS(of));
    }
}

static const xp_column phase_columns[] = {
    {"phase", XP_TEXT, "As in the table phases"},
    {"base_count", XP_INTEGER, "Its steps or stretches on the baseline's mean host"},
    {"new_count", XP_INTEGER, "On this run's"},
    {"base_us", XP_REAL, "The mean one in the baseline"},
    {"new_us", XP_REAL, "In this run"},
    {"change_us", XP_REAL, "The second less the first"},
    {0},
};

static void add_phase(xp_table *out, const char *name, xp_time_sum base, xp_time_sum new, const int64_t hosts[2]) {
    if (!base.count && !new.count) return;
    xp_table_add(out, xp_string(name), xp_integer((base.count + hosts[0] - 1) / hosts[0]),
                 xp_integer((new.count + hosts[1] - 1) / hosts[1]), xp_real(xp_mean_ps(base) / 1e6),
                 xp_real(xp_mean_ps(new) / 1e6), xp_real((xp_mean_ps(new) - xp_mean_ps(base)) / 1e6));
}

static void compare_phases(xp_table *out, const xp_step_sums *base, const xp_step_sums *new) {
    const int64_t hosts[] = {base->host_count, new->host_count};
    for (xp_phase phase = 0; phase < XP_PHASE_COUNT; phase++)
        add_phase(out, xp_phase_names[phase], base->phases[phase], new->phases[phase], hosts);
    add_phase(out, "warm_up", base->warm_up, new->warm_up, hosts);
}

static const xp_column item_columns[] = {
    {"what", XP_TEXT, "op or kernel; or event, in a run with no ops. A kernel's time is also its op's"},
    {"side", XP_TEXT, "Where it ran: host or device"},
    {"name", XP_TEXT, "In this run, or else in the baseline"},
    {"base_name", XP_TEXT, "In the baseline, if it is another"},
    CHANGE_COLUMNS,
    {0},
};

typedef struct {
    const xp_item *item;
    const char *base_name;
    change of;
} ranked;

static int by_size(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    int order = XP_ORDER(fabs(b->of.new - b->of.base), fabs(a->of.new - a->of.base));
    if (order) return order;
    return a->item->type != b->item->type ? XP_ORDER(a->item->type, b->item->type)
                                          : strcmp(a->item->name, b->item->name);
}

static ranked rank(xp_item_pair pair, const xp_compared_run *base, const xp_compared_run *new) {
    ranked self = {pair.new ? pair.new : pair.base,
                   .of = change_between(estimate_in(base, pair.base ? pair.base->us : NULL),
                                        estimate_in(new, pair.new ? pair.new->us : NULL))};
    if (pair.base && pair.new && strcmp(pair.base->name, pair.new->name) != 0) self.base_name = pair.base->name;
    return self;
}

static bool compare_items(xp_table *out, const xp_compared_run *base, const xp_compared_run *new) {
    static const char *const types[] = {[XP_ITEM_OP] = "op", [XP_ITEM_KERNEL] = "kernel", [XP_ITEM_EVENT] = "event"};
    xp_item_pairs pairs = {0};
    XP_VEC(ranked) rows = {0};
    bool ok = xp_pair_items(base, new, &pairs);
    for (size_t i = 0; ok && i < pairs.count; i++) ok = xp_vec_push(&rows, rank(pairs.items[i], base, new));
    xp_vec_sort(&rows, by_size);
    for (size_t i = 0; i < rows.count; i++) {
        const ranked *row = &rows.items[i];
        xp_table_add(out, xp_string(types[row->item->type]), xp_side(row->item->on_device), xp_string(row->item->name),
                     xp_string(row->base_name), CHANGE_CELLS(row->of));
    }
    if (!rows.count) out->note = "Neither run has ops or other events in its steps.";
    free(pairs.items);
    free(rows.items);
    return ok;
}

static const xp_column memory_columns[] = {
    {"allocator", XP_TEXT, "Its name"},
    {"base_bytes", XP_INTEGER, "Its highest peak on any of the baseline's hosts"},
    {"new_bytes", XP_INTEGER, "The same in this run"},
    {"change_bytes", XP_INTEGER, "The second less the first"},
    {0},
};

static void add_peaks(xp_table *out, const xp_table *memory, size_t column, xp_map *rows) {
    for (size_t i = 0; i < xp_table_rows(memory); i++) {
        xp_value name = xp_table_cell(memory, i, "allocator"), peak = xp_table_cell(memory, i, "peak_bytes");
        uint64_t key = xp_text_hash(xp_text_of(name.text));
        if (xp_map_get(rows, key) == XP_NONE) {
            out->failed |= !xp_map_put(rows, key, (uint32_t)xp_table_rows(out));
            xp_table_add(out, name, xp_null(), xp_null(), xp_null());
        }
        if (out->failed || peak.type == XP_NULL) continue;
        xp_value *row = xp_table_row(out, xp_map_get(rows, key));
        if (row[column].type == XP_NULL || peak.integer > row[column].integer) row[column] = peak;
        if (row[1].type != XP_NULL && row[2].type != XP_NULL) row[3] = xp_integer(row[2].integer - row[1].integer);
    }
}

static void compare_memory(xp_table *out, const xp_compared_run *base, const xp_compared_run *new) {
    xp_map rows = {0};
    add_peaks(out, &base->memory, 1, &rows);
    add_peaks(out, &new->memory, 2, &rows);
    xp_map_free(&rows);
    if (!xp_table_rows(out)) out->note = "Neither run recorded an allocator.";
}

static const xp_column step_columns[] = {
    CHANGE_COLUMNS,
    {"base_median_us", XP_REAL, "The baseline's median step"},
    {"new_median_us", XP_REAL, "This run's"},
    {"base_count", XP_INTEGER, "The baseline's steps that were compared"},
    {"new_count", XP_INTEGER, "This run's"},
    {"verdict", XP_TEXT, "In words"},
    {0},
};

static bool compare_steps(xp_comparison *out, const xp_compared_run *base, const xp_compared_run *new,
                          double allowed_percent) {
    xp_series before = {0}, after = {0};
    xp_buffer verdict = {0};
    bool ok = xp_measure_series(&before, &base->step_us);
    if (ok) ok = xp_measure_series(&after, &new->step_us);
    if (ok) ok = xp_judge_change(out, &verdict, base, new, allowed_percent);
    if (ok) {
        change of = change_between(before.mean, after.mean);
        xp_table_add(&out->step, CHANGE_CELLS(of), xp_real(before.median), xp_real(after.median),
                     xp_integer((int64_t)before.sorted.count), xp_integer((int64_t)after.sorted.count),
                     xp_table_text(&out->step, xp_buffer_text(&verdict)));
    }
    ok = ok && !verdict.failed;
    free(before.sorted.items);
    free(after.sorted.items);
    xp_buffer_free(&verdict);
    return ok;
}

bool xp_compare(xp_comparison *out, const xp_compared_run *base, const xp_compared_run *new, double allowed_percent,
                xp_error *err) {
    *out = (xp_comparison){xp_table_new(step_columns),
                           xp_table_new(cause_columns),
                           xp_table_new(phase_columns),
                           xp_table_new(item_columns),
                           .memory = xp_table_new(memory_columns),
                           xp_compare_lines(&base->lines, &new->lines)};
    bool base_loops = base->sums.evidence != XP_NO_LOOP;
    if (base_loops != (new->sums.evidence != XP_NO_LOOP))
        return xp_fail(err, XP_INVALID,
                       "the %s has no steps to compare, though the %s has: it may have ended before its first",
                       base_loops ? "new run" : "baseline", base_loops ? "baseline" : "new run");
    if (base->phase != new->phase && base->sums.most_steps > 2 && new->sums.most_steps < 2)
        return xp_fail(err, XP_INVALID,
                       "the new run has no step of the baseline's phase, %s: it may have ended in its first",
                       xp_phase_names[base->phase]);
    bool has_ops = base->batch_count && new->batch_count;
    if (has_ops) compare_causes(&out->causes, base, new);
    else out->causes.note = out->items.note = "In one of the runs, no step that is compared had its ops recorded.";
    compare_phases(&out->phases, &base->sums, &new->sums);
    compare_memory(&out->memory, base, new);
    bool ok = !has_ops || compare_items(&out->items, base, new);
    if (ok) ok = compare_steps(out, base, new, allowed_percent);
    ok = ok && !out->step.failed && !out->causes.failed && !out->phases.failed && !out->items.failed &&
         !out->memory.failed && !out->lines.failed;
    return ok || xp_fail_memory(err);
}

void xp_comparison_free(xp_comparison *comparison) {
    xp_table_free(&comparison->step);
    xp_table_free(&comparison->causes);
    xp_table_free(&comparison->phases);
    xp_table_free(&comparison->items);
    xp_table_free(&comparison->memory);
    xp_table_free(&comparison->lines);
}
