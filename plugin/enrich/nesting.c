/* A parent is the latest event to enclose its child, ends included. The chain of parents serves as the stack.
 *
 * Stretches are nested by themselves, on all cores. Only their outermost events can then lack a parent. */
#include "enrich/passes.h"
#include "model/stretches.h"

typedef struct {
    xp_stretch stretch;
    uint32_t open; /* the top of its own stack, at its end */
    int64_t end;
    bool has_work;
} outcome;

typedef struct {
    const xp_run *run;
    outcome *outcomes;
} nester;

/* Links event `i` to the first on the stack that encloses it, and returns that one. */
static inline uint32_t attach(xp_events *events, uint32_t open, uint32_t i, bool detached) {
    int64_t must_reach = detached ? events->start[i] : xp_event_end(events, i);
    while (open != XP_NONE && xp_event_end(events, open) < must_reach) open = xp_event_enclosing(events, open);
    events->nesting[i] = (xp_nesting){open == XP_NONE ? 0 : i - open, detached};
    return open;
}

static bool nest_stretch(void *context, xp_stretch stretch, unsigned worker, xp_error *err) {
    (void)worker, (void)err;
    const nester *self = context;
    xp_events *events = &stretch.track->events;
    outcome found = {stretch, .open = XP_NONE};
    for (uint32_t i = stretch.first; i < stretch.end; i++) {
        const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
        found.open = attach(events, found.open, i, symbol->detached);
        if (!symbol->detached && events->duration[i]) found.open = i;
        found.end = XP_MAX(found.end, xp_event_end(events, i));
        found.has_work |= xp_kind_is_work(symbol->kind);
    }
    self->outcomes[stretch.index] = found;
    return true;
}

/* Takes the top of the track's stack from before the stretch to after it. */
static uint32_t adopt_orphans(const outcome *of, uint32_t open) {
    xp_events *events = &of->stretch.track->events;
    for (uint32_t i = of->stretch.first; open != XP_NONE && i < of->stretch.end; i++)
        if (!events->nesting[i].distance) open = attach(events, open, i, events->nesting[i].detached);
    return of->open == XP_NONE ? open : of->open;
}

static void widen_host(xp_run *run, const outcome *by) {
    const xp_track *track = by->stretch.track;
    xp_host *host = &run->hosts.items[track->host];
    host->span = (xp_span){XP_MIN(host->span.start, track->events.start[0]), XP_MAX(host->span.end, by->end)};
    host->has_device_work |= track->device != XP_NONE && by->has_work;
    run->duration = XP_MAX(run->duration, host->span.end);
}

bool xp_nest_tracks(xp_run *run, xp_error *err) {
    size_t count = xp_stretch_count(run);
    nester self = {run, calloc(count + 1, sizeof *self.outcomes)};
    bool ok = self.outcomes ? xp_for_stretches(run, nest_stretch, &self, err) : xp_fail_memory(err);
    for (size_t i = 0; i < run->hosts.count; i++) run->hosts.items[i].span = (xp_span){INT64_MAX, 0};
    uint32_t open = XP_NONE;
    for (const outcome *next = self.outcomes; ok && next < self.outcomes + count; next++) {
        open = adopt_orphans(next, next->stretch.first ? open : XP_NONE);
        widen_host(run, next);
    }
    for (size_t i = 0; i < run->hosts.count; i++)
        run->hosts.items[i].span.start = XP_MIN(run->hosts.items[i].span.start, run->hosts.items[i].span.end);
    free(self.outcomes);
    return ok;
}
