#include "analysis/ops/event_sums.h"

#include "base/parallel.h"
#include "model/stretches.h"

void xp_event_sum_add(xp_event_sum *sum, const xp_event_sum *more) {
    if (more->count) sum->shortest = sum->count ? XP_MIN(sum->shortest, more->shortest) : more->shortest;
    sum->longest = XP_MAX(sum->longest, more->longest);
    sum->count += more->count;
    sum->total += more->total;
    sum->self += more->self;
}

typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    xp_span window;
    bool wants_self;
    xp_event_sum *of_worker[XP_MAX_WORKERS];
} tally;

static void add_durations(const tally *self, xp_stretch stretch, xp_event_sum *sums) {
    const xp_events events = stretch.track->events;
    const xp_selection selection = *self->selection;
    bool takes_all = !selection.steps && xp_span_encloses(selection.window, (xp_span){0, self->run->duration});
    for (uint32_t i = stretch.first; i < stretch.end; i++) {
        if (!takes_all && !xp_selects_event(&selection, &events, i)) continue;
        int64_t time = takes_all ? events.duration[i] : xp_span_overlap(xp_event_span(&events, i), self->window);
        xp_event_sum *sum = &sums[events.symbol[i]];
        sum->shortest = sum->count++ ? XP_MIN(sum->shortest, time) : time;
        sum->longest = XP_MAX(sum->longest, time);
        sum->total += time;
    }
}

static void subtract_children(const tally *self, xp_stretch stretch, xp_event_sum *sums) {
    const xp_events events = stretch.track->events;
    uint32_t i = stretch.first;
    while (i < stretch.end && events.nesting[i].detached) i++;
    for (uint32_t last = i < stretch.end ? xp_event_nested_before(&events, i) : XP_NONE; i < stretch.end; i++) {
        xp_span part = xp_event_part_of_parent(&events, i, &last);
        uint32_t parent = xp_event_parent(&events, i);
        if (parent != XP_NONE && xp_selects_event(self->selection, &events, parent))
            sums[events.symbol[parent]].self -= xp_span_overlap(part, self->window);
    }
}

static bool add_stretch(void *context, xp_stretch stretch, unsigned worker, xp_error *err) {
    tally *self = context;
    xp_event_sum **sums = &self->of_worker[worker];
    if (!xp_selects_track(self->selection, stretch.track)) return true;
    if (!*sums && !(*sums = calloc(self->run->symbols.count + 1, sizeof **sums))) return xp_fail_memory(err);
    add_durations(self, stretch, *sums);
    if (self->wants_self) subtract_children(self, stretch, *sums);
    return true;
}

xp_event_sum *xp_sum_events(const xp_run *run, const xp_selection *selection, xp_span window, bool wants_self) {
    size_t count = run->symbols.count;
    xp_event_sum *all = calloc(count + 1, sizeof *all);
    tally self = {run, selection, window, wants_self, {all}};
    bool ok = all && xp_for_stretches(run, add_stretch, &self, &(xp_error){0});
    for (size_t worker = 1; worker < XP_MAX_WORKERS; worker++) {
        for (size_t i = 0; ok && self.of_worker[worker] && i < count; i++)
            xp_event_sum_add(&all[i], &self.of_worker[worker][i]);
        free(self.of_worker[worker]);
    }
    for (size_t i = 0; ok && wants_self && i < count; i++) all[i].self += all[i].total;
    if (ok) return all;
    free(all);
    return NULL;
}
