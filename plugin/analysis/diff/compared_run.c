#include "analysis/diff/compared_run.h"

#include "analysis/ops/shapes.h"

typedef struct {
    xp_compared_run *compared;
    const xp_run *run;
    const xp_selection *selection;
    xp_scope scope;
    XP_VEC(uint32_t) with_ops; /* the run's indexes of the explained steps */
} averager;

static bool add_step(averager *self, const xp_host_account *account, const xp_step_account *step, uint32_t id) {
    xp_compared_run *compared = self->compared;
    double us = (double)xp_span_length(step->span) / 1e6,
           turn_us = (double)self->run->steps.items[id].turn_length / 1e6;
    if (!xp_is_steady(&self->scope, step)) {
        /* A step that waits for another rank's interlude counts with the one before it, as its own interlude would. */
        if (xp_phase_interrupts(xp_phase_of(&self->scope, step)) && compared->turn_us.count)
            *xp_vec_last(&compared->turn_us) += us;
        if (step->phase == XP_PHASE_CUT || step->phase == self->scope.phase) return true;
        return step->is_warm_up || xp_vec_push(&compared->other_us[step->phase], us);
    }
    bool is_timed = xp_is_timed(&self->scope, account, step);
    if (is_timed && !xp_vec_push(&compared->step_us, us)) return false;
    if (!xp_vec_push(&compared->turn_us, is_timed ? turn_us : fmax(turn_us - (double)account->slowdown / 1e6, 0)))
        return false;
    return !xp_is_explained(&self->scope, step) || xp_vec_push(&self->with_ops, id);
}

static bool add_host(averager *self, uint32_t host) {
    const xp_host_account *account = &xp_accounts_of(self->run)[host];
    for (uint32_t i = 0; i < account->steps.count; i++) {
        const xp_step_account *step = &account->steps.items[i];
        if (!xp_is_selected(&self->scope, host, i, step)) continue;
        if (!add_step(self, account, step, self->run->hosts.items[host].first_step + i)) return false;
    }
    return true;
}

static bool find_culprits(averager *self) {
    static const xp_change_id changes[XP_CAUSE_COUNT] = {
        XP_WITHOUT_COMPUTE,  XP_WITHOUT_COLLECTIVES, XP_WITHOUT_COPIES, XP_WITHOUT_INPUT,
        XP_WITHOUT_LAUNCHES, XP_WITHOUT_COMPILING,   XP_WITHOUT_HOST,   XP_WITHOUT_UNSEEN};
    for (xp_cause cause = 0; self->with_ops.count && cause < XP_CAUSE_COUNT; cause++) {
        xp_culprit culprit;
        if (!xp_find_culprit(&culprit, &self->scope, self->run->steps.items[*self->with_ops.items].host,
                             changes[cause]))
            return false;
        self->compared->culprits[cause] = culprit.name;
    }
    return true;
}

/* Unknown unless a few steps agree on it: the last of an epoch is short, and batches of text may vary. */
static void find_batch_size(averager *self) {
    enum { FEW = 3 };
    xp_compared_run *compared = self->compared;
    for (size_t i = 0; i < XP_MIN(self->with_ops.count, FEW); i++) {
        int64_t size =
            xp_batch_size_of(self->run, &self->run->steps.items[self->with_ops.items[i]], &compared->layer_calls);
        compared->batch_size = !i || size == compared->batch_size ? size : 0;
    }
}

static bool add_time(xp_compared_run *compared, xp_item item, size_t batch, double us) {
    uint64_t key = xp_hash_pair((uintptr_t)item.name, item.type * 2U + item.on_device);
    uint32_t id = xp_map_get(&compared->item_ids, key);
    if (id == XP_NONE && !(xp_map_put(&compared->item_ids, key, id = (uint32_t)compared->items.count) &&
                           xp_vec_push(&compared->items, item)))
        return false;
    compared->items.items[id].us[batch] += us;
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
        if (item.name && us > 0) ok = add_time(self->compared, item, batch, us / step_count) || xp_fail_memory(err);
    }
    xp_table_free(&table);
    return ok;
}

static bool add_batch(averager *self, size_t batch, bool *flags, xp_error *err) {
    xp_compared_run *compared = self->compared;
    size_t all = self->with_ops.count, first = all * batch / compared->batch_count,
           end = all * (batch + 1) / compared->batch_count;
    double count = (double)(end - first);
    compared->share[batch] = count / (double)all;
    memset(flags, 0, self->run->steps.count * sizeof *flags);
    for (size_t i = first; i < end; i++) {
        uint32_t id = self->with_ops.items[i], host = self->run->steps.items[id].host;
        const xp_step_account *step =
            &xp_accounts_of(self->run)[host].steps.items[id - self->run->hosts.items[host].first_step];
        flags[id] = true;
        for (xp_cause cause = 0; cause < XP_CAUSE_COUNT; cause++)
            compared->cause_us[cause][batch] += (double)step->time[cause] / 1e6 / count;
    }
    xp_selection part = *self->selection;
    part.steps = flags;
    if (!self->run->ops.count) return add_items(self, XP_ITEM_EVENT, &part, batch, count, err);
    if (!add_items(self, XP_ITEM_OP, &part, batch, count, err)) return false;
    return add_items(self, XP_ITEM_KERNEL, &part, batch, count, err);
}

bool xp_prepare_comparison(xp_compared_run *compared, const xp_run *run, const xp_selection *selection, xp_error *err) {
    *compared = (xp_compared_run){0};
    averager self = {compared, run, .selection = selection};
    bool *flags = calloc(run->steps.count + 1, sizeof *flags);
    bool ok = xp_find_scope(&self.scope, run, selection) && flags;
    if (ok) ok = xp_sum_steps(&compared->sums, &self.scope, NULL);
    for (uint32_t host = 0; ok && host < run->hosts.count; host++)
        ok = !xp_selects_host(selection, host) || add_host(&self, host);
    if (ok) ok = find_culprits(&self);
    if (ok) ok = xp_find_line_times(&compared->lines, &self.scope);
    if (ok) find_batch_size(&self);
    if (!ok) xp_fail_memory(err);
    compared->phase = self.scope.phase;
    if (ok) ok = xp_analyse(&xp_memory, run, selection, &compared->memory, err);
    ok = ok && (compared->step_us.count || xp_fail(err, XP_INVALID, "has no steps to compare"));
    compared->batch_count = XP_MIN(self.with_ops.count, XP_MAX_BATCHES);
    for (size_t batch = 0; ok && batch < compared->batch_count; batch++) ok = add_batch(&self, batch, flags, err);
    free(flags);
    free(self.with_ops.items);
    xp_scope_free(&self.scope);
    return ok;
}

bool xp_prepare_part(xp_compared_run *compared, const xp_run *run, const xp_selection_text *part, xp_error *err) {
    xp_selection selection;
    bool ok = xp_selection_parse(&selection, run, part, err);
    if (ok) ok = xp_prepare_comparison(compared, run, &selection, err);
    xp_selection_free(&selection);
    return ok;
}

bool xp_prepare_slow_steps(xp_compared_run *normal, xp_compared_run *slow, const xp_run *run, xp_selection_text part,
                           xp_error *err) {
    part.steps = "slow";
    if (!xp_prepare_part(slow, run, &part, err)) return false;
    part.steps = "normal";
    return xp_prepare_part(normal, run, &part, err);
}

void xp_compared_run_free(xp_compared_run *compared) {
    free(compared->step_us.items);
    free(compared->turn_us.items);
    for (size_t i = 0; i < XP_COUNT(compared->other_us); i++) free(compared->other_us[i].items);
    free(compared->items.items);
    xp_map_free(&compared->item_ids);
    xp_line_times_free(&compared->lines);
    xp_table_free(&compared->memory);
}
