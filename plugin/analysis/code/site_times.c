#include "analysis/code/site_times.h"

#include "analysis/ops/symbol_times.h"

typedef struct {
    xp_span span;
    uint32_t share; /* XP_NONE if it is not selected */
} open_op;

typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    const xp_sites *sites;
    xp_site_times *out;
    xp_map ids;
    XP_VEC(open_op) open;
} tally;

static bool add_event(tally *self, const xp_track *track, uint32_t i, open_op *added) {
    uint32_t site = self->sites->of_event[track->first_event + i];
    const xp_symbol *symbol = xp_symbol_at(self->run, &track->events, i);
    uint64_t key = (uint64_t)site << 32 | track->events.symbol[i];
    xp_span span = xp_event_span(&track->events, i);
    if ((added->share = xp_map_get(&self->ids, key)) == XP_NONE) {
        xp_site_time first = {&self->sites->all.items[site], symbol, &self->run->ops.items[symbol->op],
                              .longest = span};
        added->share = (uint32_t)self->out->count;
        if (!xp_map_put(&self->ids, key, added->share)) return false;
        if (!xp_vec_push(self->out, first)) return false;
    }
    xp_site_time *share = &self->out->items[added->share];
    share->count += 1 + (int64_t)symbol->repeats;
    share->self += added->span.end - added->span.start;
    if (span.end - span.start > share->longest.end - share->longest.start) share->longest = span;
    return true;
}

static bool tally_track(tally *self, const xp_track *track) {
    const xp_events *events = &track->events;
    const int64_t *starts = events->device_start ? events->device_start : events->start;
    const int64_t *durations = events->device_duration ? events->device_duration : events->duration;
    self->open.count = 0;
    for (uint32_t i = 0; i < events->count; i++) {
        const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
        if (symbol->op == XP_NONE) continue;
        open_op op = {{starts[i], starts[i] + durations[i]}, XP_NONE};
        if (xp_selects_event(self->selection, events, i) && !add_event(self, track, i, &op)) return false;
        if (symbol->detached) continue;
        while (self->open.count && !xp_span_encloses(xp_vec_last(&self->open)->span, op.span)) self->open.count--;
        if (self->open.count && xp_vec_last(&self->open)->share != XP_NONE)
            self->out->items[xp_vec_last(&self->open)->share].self -= durations[i];
        if (!xp_vec_push(&self->open, op)) return false;
    }
    return true;
}

/* One execution of an op may be several events, which then share its costs equally. */
static double part_of(int64_t each, const xp_op_total *total, int64_t events) {
    return each == XP_UNKNOWN
               ? NAN
               : (double)each * (double)events * ((double)total->executions / (double)total->times.count);
}

bool xp_find_site_times(const xp_run *run, const xp_selection *selection, const xp_sites *sites, xp_site_times *out) {
    tally self = {run, selection, sites, .out = out};
    xp_op_total *totals = xp_op_totals(run, selection);
    bool ok = totals;
    for (size_t t = 0; ok && t < run->tracks.count; t++)
        ok = !xp_selects_track(selection, run->tracks.items[t]) || tally_track(&self, run->tracks.items[t]);
    for (size_t i = 0; ok && i < out->count; i++) {
        xp_site_time *share = &out->items[i];
        share->self = XP_MAX(share->self, 0); /* children that overlap can add up to more than their parent */
        share->flops = part_of(share->op->flops, &totals[share->symbol->op], share->count);
        share->moved_bytes = part_of(share->op->moved_bytes, &totals[share->symbol->op], share->count);
    }
    xp_map_free(&self.ids);
    free(self.open.items);
    free(totals);
    return ok;
}
