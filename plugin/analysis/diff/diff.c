#include "analysis/diff/diff.h"

#include "analysis/diff/op_pairing.h"
#include "analysis/units.h"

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
static xp_estimate estimate_in(const xp_mean_step *mean_step, const double *us) {
    return xp_estimate_of_batches(us ? us : (const double[XP_MAX_BATCHES]){0}, mean_step->share,
                                  mean_step->batch_count);
}

static const xp_column cause_columns[] = {{"cause", XP_TEXT, "As in the table steps"}, CHANGE_COLUMNS, {0}};

static void compare_causes(xp_table *out, const xp_mean_step *base, const xp_mean_step *new) {
    for (xp_cause cause = 0; cause < XP_CAUSE_COUNT; cause++) {
        change of = change_between(estimate_in(base, base->cause_us[cause]), estimate_in(new, new->cause_us[cause]));
        if (of.base > 0 || of.new > 0) xp_table_add(out, xp_string(xp_cause_names[cause]), CHANGE_CELLS(of));
    }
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
    double weight;
} ranked;

static int by_weight(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    if (a->weight != b->weight) return XP_ORDER(b->weight, a->weight);
    return a->item->type != b->item->type ? XP_ORDER(a->item->type, b->item->type)
                                          : strcmp(a->item->name, b->item->name);
}

/* By the part of the change that noise does not explain. */
static ranked rank(xp_item_pair pair, const xp_mean_step *base, const xp_mean_step *new) {
    ranked self = {pair.new ? pair.new : pair.base,
                   .of = change_between(estimate_in(base, pair.base ? pair.base->us : NULL),
                                        estimate_in(new, pair.new ? pair.new->us : NULL))};
    if (pair.base && pair.new && strcmp(pair.base->name, pair.new->name) != 0) self.base_name = pair.base->name;
    double size = fabs(self.of.new - self.of.base), beyond = size - (isnan(self.of.noise) ? 0 : self.of.noise);
    self.weight = beyond > 0 ? beyond : -1 / (1 + size);
    return self;
}

static bool compare_items(xp_table *out, const xp_mean_step *base, const xp_mean_step *new) {
    static const char *const types[] = {[XP_ITEM_OP] = "op", [XP_ITEM_KERNEL] = "kernel", [XP_ITEM_EVENT] = "event"};
    xp_item_pairs pairs = {0};
    XP_VEC(ranked) rows = {0};
    bool ok = xp_pair_items(base, new, &pairs);
    for (size_t i = 0; ok && i < pairs.count; i++) ok = xp_vec_push(&rows, rank(pairs.items[i], base, new));
    xp_vec_sort(&rows, by_weight);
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

static void compare_memory(xp_table *out, const xp_mean_step *base, const xp_mean_step *new) {
    xp_map rows = {0};
    add_peaks(out, &base->memory, 1, &rows);
    add_peaks(out, &new->memory, 2, &rows);
    xp_map_free(&rows);
    if (!xp_table_rows(out)) out->note = "Neither run recorded an allocator.";
}

/* Step times */

typedef struct {
    xp_numbers sorted;
    xp_estimate mean;
    double median, quick;
} step_times;

static bool measure(step_times *self, const xp_mean_step *mean_step) {
    for (size_t i = 0; i < mean_step->step_us.count; i++)
        if (!xp_vec_push(&self->sorted, mean_step->step_us.items[i])) return false;
    self->mean = xp_estimate_of_series(&mean_step->step_us);
    self->median = xp_quantile(&self->sorted, 0.5);
    self->quick = xp_quantile(&self->sorted, 0.1);
    return true;
}

/* Either the mean shows it, as when a few steps stall; or most steps do, and the quickest too, since a busy machine
 * delays many steps but seldom all. */
static bool is_slower(const step_times *later, const step_times *earlier, double factor) {
    xp_estimate allowed = {earlier->mean.mean * factor, earlier->mean.variance * factor * factor, earlier->mean.count};
    bool in_most = later->quick > earlier->quick * factor && xp_mostly_exceed(&later->sorted, &earlier->sorted, factor);
    return in_most || later->mean.mean - allowed.mean > xp_noise_between(later->mean, allowed);
}

static void describe_leader(xp_buffer *out, const xp_table *items, bool slower) {
    for (size_t row = 0; row < xp_table_rows(items); row++) {
        xp_value significant = xp_table_cell(items, row, "significant");
        double us = xp_table_number(items, row, "change_us");
        if (significant.type != XP_NULL && !significant.integer) return;
        if (slower ? us <= 0 : us >= 0) continue;
        xp_buffer_printf(out, " The %s that %s most is %.200s, by ", xp_table_cell(items, row, "what").text,
                         slower ? "grew" : "shrank", xp_table_cell(items, row, "name").text);
        xp_print_with_unit(out, "change_us", xp_real(fabs(us)));
        xp_buffer_putc(out, '.');
        return;
    }
}

static void write_verdict(xp_buffer *out, const step_times *base, const step_times *new, const xp_table *items) {
    double before = base->mean.mean, after = new->mean.mean;
    bool slower = after > before && is_slower(new, base, 1), faster = after < before && is_slower(base, new, 1);
    if (slower && after >= 10 * before)
        xp_buffer_printf(out, "Slower: the mean step takes %.0f times as long, ", after / before);
    else if (slower || faster)
        xp_buffer_printf(out, "%s: the mean step takes %.3g%% %s, ", slower ? "Slower" : "Faster",
                         100 * fabs(after - before) / before, slower ? "more" : "less");
    else xp_buffer_puts(out, "No change beyond the noise: the mean step takes ");
    xp_print_with_unit(out, "step_us", xp_real(after));
    xp_buffer_puts(out, " against ");
    xp_print_with_unit(out, "step_us", xp_real(before));
    xp_buffer_putc(out, '.');
    if (slower || faster) describe_leader(out, items, slower);
    if (base->sorted.count == 1 || new->sorted.count == 1)
        xp_buffer_puts(out, " With one step, the noise is not known.");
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

static bool compare_steps(xp_comparison *out, const xp_mean_step *base, const xp_mean_step *new,
                          double allowed_percent) {
    step_times before = {0}, after = {0};
    xp_buffer verdict = {0};
    bool ok = measure(&before, base);
    if (ok) ok = measure(&after, new);
    if (ok) {
        out->is_regression = after.mean.mean > before.mean.mean * (1 + allowed_percent / 100) &&
                             is_slower(&after, &before, 1 + allowed_percent / 100);
        write_verdict(&verdict, &before, &after, &out->items);
        size_t warm_up = base->warm_up_count + new->warm_up_count;
        if (warm_up) xp_buffer_printf(&verdict, " It leaves out %zu warm-up step%s.", warm_up, warm_up > 1 ? "s" : "");
        if (base->is_inferred || new->is_inferred) xp_buffer_puts(&verdict, " The steps are inferred.");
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

bool xp_compare(xp_comparison *out, const xp_mean_step *base, const xp_mean_step *new, double allowed_percent,
                xp_error *err) {
    *out = (xp_comparison){xp_table_new(step_columns), xp_table_new(cause_columns), xp_table_new(item_columns),
                           xp_table_new(memory_columns), false};
    bool has_ops = base->batch_count && new->batch_count;
    if (has_ops) compare_causes(&out->causes, base, new);
    else out->causes.note = out->items.note = "In one of the runs, no step that is compared had its ops recorded.";
    compare_memory(&out->memory, base, new);
    bool ok = !has_ops || compare_items(&out->items, base, new);
    if (ok) ok = compare_steps(out, base, new, allowed_percent);
    return (ok && !out->step.failed && !out->causes.failed && !out->items.failed && !out->memory.failed) ||
           xp_fail_memory(err);
}

void xp_comparison_free(xp_comparison *comparison) {
    xp_table_free(&comparison->step);
    xp_table_free(&comparison->causes);
    xp_table_free(&comparison->items);
    xp_table_free(&comparison->memory);
}
