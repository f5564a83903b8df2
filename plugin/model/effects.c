#include "model/effects.h"

static bool find_twins(xp_effect_walk *self) {
    const xp_run *run = self->run;
    xp_map firsts = {0};
    bool ok = (self->twins = calloc(run->tracks.count + 1, sizeof *self->twins));
    for (uint32_t id = 0; ok && id < run->tracks.count; id++) {
        const xp_track *track = run->tracks.items[id];
        self->twins[id] = id;
        if (track->device != XP_NONE || !track->events.count) continue;
        uint64_t thread = xp_hash_pair(track->host, (uint64_t)track->number);
        uint32_t first = xp_map_get(&firsts, thread);
        if (first == XP_NONE) {
            ok = xp_map_put(&firsts, thread, id);
        } else if (run->tracks.items[first]->file != track->file) {
            self->twins[id] = self->twins[first];
            self->twins[first] = id;
        }
    }
    xp_map_free(&firsts);
    return ok;
}

static bool visit_links(xp_effect_walk *self, xp_links links, xp_effect_visitor *visit, void *context) {
    for (const xp_link *link = links.items; link && link < links.items + links.count; link++) {
        if (xp_map_get(&self->seen, link->to) != XP_NONE) continue;
        if (!xp_map_put(&self->seen, link->to, 0)) return false;
        bool follows = visit(context, xp_run_event(self->run, link->from), xp_run_event(self->run, link->to));
        if (follows && !xp_vec_push(&self->pending, link->to)) return false;
    }
    return true;
}

/* Goes by time, not by nesting, since an asynchronous event has no children and a twin no common parent. */
static bool visit_thread(xp_effect_walk *self, xp_event_ref event, xp_effect_visitor *visit, void *context) {
    xp_span span = xp_event_span(&event.track->events, event.index);
    const xp_track *track = event.track;
    do {
        uint32_t first = track == event.track ? event.index : xp_events_from(&track->events, span.start);
        uint32_t end = XP_MAX(xp_events_from(&track->events, span.end), first + (track == event.track));
        xp_links links = xp_links_from(self->run, track->first_event + first, track->first_event + end);
        if (!visit_links(self, links, visit, context)) return false;
        track = self->run->tracks.items[self->twins[track->id]];
    } while (track != event.track);
    return true;
}

bool xp_walk_effects(xp_effect_walk *self, xp_event_ref root, xp_effect_visitor *visit, void *context) {
    if (!self->run->links.count) return true;
    xp_map_free(&self->seen); /* clearing would make every walk pay for the largest */
    self->pending.count = 0;
    bool ok = self->twins || find_twins(self);
    if (ok) ok = visit_thread(self, root, visit, context);
    while (ok && self->pending.count)
        ok = visit_thread(self, xp_run_event(self->run, self->pending.items[--self->pending.count]), visit, context);
    return ok;
}

void xp_effect_walk_free(xp_effect_walk *self) {
    free(self->twins);
    free(self->pending.items);
    xp_map_free(&self->seen);
}
