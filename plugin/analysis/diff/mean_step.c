#include "analysis/diff/mean_step.h"

#include <stdio.h>

typedef struct {
    uint32_t step; /* the run's index */
    size_t row;
} steady_step;

typedef struct {
    xp_mean_step *mean_step;
    const xp_run *run;
    const xp_selection *selection;
    xp_table steps;
    XP_VEC(steady_step) with_ops;
} averager;

/* A host's first steps are its warm-up for as long as they take over twice the median, but never half of them. */
static bool find_steady_steps(averager *self, uint32_t host, size_t *row) {
    const xp_host *owner = &self->run->hosts.items[host];
    XP_VEC(steady_step) own = {0};
    xp_numbers durations = {0};
    bool ok = true;
    for (uint32_t step = owner->first_step; ok && step < owner->first_step + owner->step_count; step++) {
        if (!xp_selects_step(self->selection, step)) continue;
        ok = xp_vec_push(&own, (steady_step){step, *row});
        if (ok) ok = xp_vec_push(&durations, xp_table_number(&self->steps, *row, "duration_us"));
        self->mean_step->is_inferred |= self->run->steps.items[step].inferred;
        ++*row;
    }
    double median = ok ? xp_quantile(&durations, 0.5) : 0;
    size_t first = 0;
    while (ok && 2 * (first + 1) < own.count &&
           xp_table_number(&self->steps, own.items[first].row, "duration_us") > 2 * median)
        first++;
    self->mean_step->warm_up_count += first;
    for (size_t i = first; ok && i < own.count; i++) {
        size_t at = own.items[i].row;
        ok = xp_vec_push(&self->mean_step->step_us, xp_table_number(&self->steps, at, "duration_us"));
        if (ok && !xp_table_cell(&self->steps, at, "outside_window").integer)
            ok = xp_vec_push(&self->with_ops, own.items[i]);
    }
    free(own.items);
    free(durations.items);
    return ok;
}

static bool add_time(xp_mean_step *mean_step, xp_item item, size_t batch, double us) {
    uint64_t key = xp_hash_pair((uintptr_t)item.name, item.type * 2U + item.on_device);
    uint32_t id = xp_map_get(&mean_step->item_ids, key);
    if (id == XP_NONE && !(xp_map_put(&mean_step->item_ids, key, id = (uint32_t)mean_step->items.count) &&
                           xp_vec_push(&mean_step->items, item)))
        return false;
    mean_step->items.items[id].us[batch] += us;
    return true;
}

static bool add_items(averager *self, xp_item_type type, const xp_selection *part, size_t batch, double step_count,
                      xp_error *err) {
    static const struct {
        const xp_analysis *analysis;
        const char *name, *time;
    } sources[] = {[XP_ITEM_OP] = {&xp_ops, "name", "self_us"},
                   [XP_ITEM_KERNEL] = {&xp_kernels, "name", "total_us"},
                   [XP_ITEM_EVENT] = {&xp_totals, "name", "self_us"}};
    xp_table table;
    bool ok = xp_analyse(sources[type].analysis, self->run, part, &table, err);
    for (size_t row = 0; ok && row < xp_table_rows(&table); row++) {
        bool on_device = type == XP_ITEM_KERNEL ||
                         (type == XP_ITEM_OP && strcmp(xp_table_cell(&table, row, "side").text, "device") == 0);
        xp_item item = {xp_table_cell(&table, row, sources[type].name).text, type, .on_device = on_device};
        double us = xp_table_number(&table, row, sources[type].time);
        if (item.name && us > 0) ok = add_time(self->mean_step, item, batch, us / step_count) || xp_fail_memory(err);
    }
    xp_table_free(&table);
    return ok;
}

static bool add_batch(averager *self, size_t batch, bool *flags, xp_error *err) {
    xp_mean_step *mean_step = self->mean_step;
    size_t all = self->with_ops.count, first = all * batch / mean_step->batch_count,
           end = all * (batch + 1) / mean_step->batch_count;
    double count = (double)(end - first);
    mean_step->share[batch] = count / (double)all;
    memset(flags, 0, self->run->steps.count * sizeof *flags);
    for (size_t i = first; i < end; i++) flags[self->with_ops.items[i].step] = true;
    for (xp_cause cause = 0; cause < XP_CAUSE_COUNT; cause++) {
        char column[32];
        snprintf(column, sizeof column, "%s_us", xp_cause_names[cause]);
        for (size_t i = first; i < end; i++)
            mean_step->cause_us[cause][batch] +=
                xp_table_number(&self->steps, self->with_ops.items[i].row, column) / count;
    }
    xp_selection part = *self->selection;
    part.steps = flags;
    if (!self->run->ops.count) return add_items(self, XP_ITEM_EVENT, &part, batch, count, err);
    if (!add_items(self, XP_ITEM_OP, &part, batch, count, err)) return false;
    return add_items(self, XP_ITEM_KERNEL, &part, batch, count, err);
}

bool xp_find_mean_step(xp_mean_step *mean_step, const xp_run *run, const xp_selection *selection, xp_error *err) {
    *mean_step = (xp_mean_step){0};
    averager self = {mean_step, run, .selection = selection};
    bool *flags = calloc(run->steps.count + 1, sizeof *flags);
    bool ok = flags || xp_fail_memory(err);
    if (ok) ok = xp_analyse(&xp_steps, run, selection, &self.steps, err);
    if (ok) ok = xp_analyse(&xp_memory, run, selection, &mean_step->memory, err);
    size_t row = 0;
    for (uint32_t host = 0; ok && host < run->hosts.count; host++)
        ok = !xp_selects_host(selection, host) || find_steady_steps(&self, host, &row) || xp_fail_memory(err);
    ok = ok && (mean_step->step_us.count || xp_fail(err, XP_INVALID, "has no steps to compare"));
    mean_step->batch_count = XP_MIN(self.with_ops.count, XP_MAX_BATCHES);
    for (size_t batch = 0; ok && batch < mean_step->batch_count; batch++) ok = add_batch(&self, batch, flags, err);
    free(flags);
    free(self.with_ops.items);
    xp_table_free(&self.steps);
    return ok;
}

void xp_mean_step_free(xp_mean_step *mean_step) {
    free(mean_step->step_us.items);
    free(mean_step->items.items);
    xp_map_free(&mean_step->item_ids);
    xp_table_free(&mean_step->memory);
}
