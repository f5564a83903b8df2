#include "analysis/ops/symbol_times.h"

#include "base/parallel.h"

void xp_times_add(xp_times *sum, const xp_times *more) {
    if (!more->count) return;
    sum->shortest = sum->count ? XP_MIN(sum->shortest, more->shortest) : more->shortest;
    sum->longest = XP_MAX(sum->longest, more->longest);
    sum->count += more->count;
    sum->total += more->total;
    sum->self += more->self;
    sum->eager += more->eager;
}

typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    bool has_eager_ops;
    xp_times *of_worker[XP_MAX_WORKERS];
} tally;

/* The dispatcher is a few frames above its op, and above the launch of its kernel. */
static bool is_eager(const xp_run *run, xp_event_ref event) {
    enum { FRAMES = 12 };
    for (int frame = 0; frame < FRAMES && event.index != XP_NONE; frame++) {
        const xp_events *events = &event.track->events;
        xp_dispatch dispatch = xp_symbol_at(run, events, event.index)->dispatch;
        if (dispatch != XP_DISPATCH_INHERITED) return dispatch == XP_DISPATCH_EAGER;
        xp_links launches = event.track->device == XP_NONE
                                ? (xp_links){0}
                                : xp_links_to(run, xp_event_id(event), xp_event_id(event) + 1);
        if (launches.count) event = xp_run_event(run, launches.items[0].from);
        else event.index = xp_event_parent(events, event.index);
    }
    return false;
}

typedef struct {
    xp_span span;
    xp_times *times; /* NULL if it is not selected */
    bool eager;
} open_op;

static bool tally_track(void *context, size_t index, unsigned worker, xp_error *err) {
    tally *self = context;
    const xp_run *run = self->run;
    xp_track *track = run->tracks.items[index];
    const xp_events *events = &track->events;
    if (!xp_selects_track(self->selection, track)) return true;
    if (!self->of_worker[worker]) self->of_worker[worker] = calloc(run->symbols.count + 1, sizeof(xp_times));
    const int64_t *starts = events->device_start ? events->device_start : events->start;
    const int64_t *durations = events->device_duration ? events->device_duration : events->duration;
    XP_VEC(open_op) open = {0};
    bool ok = self->of_worker[worker];
    for (uint32_t i = 0; ok && i < events->count; i++) {
        const xp_symbol *symbol = xp_symbol_at(run, events, i);
        if (symbol->op == XP_NONE && !symbol->is_kernel) continue;
        int64_t time = durations[i];
        open_op op = {.span = {starts[i], starts[i] + time}};
        if (xp_selects_event(self->selection, events, i)) {
            op.times = &self->of_worker[worker][events->symbol[i]];
            op.eager = self->has_eager_ops && is_eager(run, (xp_event_ref){track, i});
            xp_times_add(op.times,
                         &(xp_times){1 + (int64_t)symbol->repeats, time, time, time, time, op.eager ? time : 0});
        }
        if (symbol->detached) continue;
        while (open.count && !xp_span_encloses(xp_vec_last(&open)->span, op.span)) open.count--;
        const open_op *parent = open.count ? xp_vec_last(&open) : NULL;
        if (parent && parent->times) {
            parent->times->self -= time;
            parent->times->eager -= parent->eager ? time : 0;
        }
        ok = xp_vec_push(&open, op);
    }
    free(open.items);
    return ok || xp_fail_memory(err);
}

xp_times *xp_symbol_times(const xp_run *run, const xp_selection *selection) {
    size_t count = run->symbols.count;
    tally self = {run, selection, .of_worker = {calloc(count + 1, sizeof(xp_times))}};
    for (size_t i = 0; i < count; i++) self.has_eager_ops |= run->symbols.items[i].dispatch == XP_DISPATCH_EAGER;
    xp_error err;
    xp_times *all = self.of_worker[0];
    bool ok = all && xp_parallel(run->tracks.count, tally_track, &self, &err);
    for (size_t worker = 1; worker < XP_MAX_WORKERS; worker++) {
        for (size_t i = 0; ok && self.of_worker[worker] && i < count; i++)
            xp_times_add(&all[i], &self.of_worker[worker][i]);
        free(self.of_worker[worker]);
    }
    /* Children that overlap one another can add up to more than their parent. */
    for (size_t i = 0; ok && i < count; i++) {
        all[i].self = XP_MAX(all[i].self, 0);
        all[i].eager = XP_MAX(all[i].eager, 0);
    }
    if (ok) return all;
    free(all);
    return NULL;
}

static bool sum_by_op(const xp_run *run, xp_times *of_symbol, xp_op_total *of_op) {
    xp_map first_of_name = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < run->symbols.count; i++) {
        const xp_symbol *symbol = &run->symbols.items[i];
        if (symbol->op == XP_NONE || !of_symbol[i].count) continue;
        xp_op_total *op = &of_op[symbol->op];
        xp_times_add(&op->times, &of_symbol[i]);
        if (of_symbol[i].total >= op->kind_time) {
            op->kind = symbol->kind;
            op->kind_time = of_symbol[i].total;
        }

        /* Symbols of one op and name differ only in their stats, so their counts add up. */
        uint64_t key = xp_hash_pair(symbol->op, (uintptr_t)symbol->name);
        uint32_t first = xp_map_get(&first_of_name, key);
        if (first == XP_NONE) ok = xp_map_put(&first_of_name, key, first = i);
        else of_symbol[first].count += of_symbol[i].count;
        op->executions =
            run->ops.items[symbol->op].on_device ? XP_MAX(op->executions, of_symbol[first].count) : op->times.count;
    }
    xp_map_free(&first_of_name);
    return ok;
}

xp_op_total *xp_op_totals(const xp_run *run, const xp_selection *selection) {
    xp_times *of_symbol = xp_symbol_times(run, selection);
    xp_op_total *of_op = calloc(run->ops.count + 1, sizeof *of_op);
    bool ok = of_symbol && of_op && sum_by_op(run, of_symbol, of_op);
    free(of_symbol);
    if (ok) return of_op;
    free(of_op);
    return NULL;
}
