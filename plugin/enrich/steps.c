/* Steps: markers become steps, and each step spreads to what its marker encloses and to what that caused. Events that
 * no step reaches take the one during which they start. */
#include "enrich/passes.h"
#include "model/stretches.h"

#include <inttypes.h>

typedef struct {
    xp_marker marker;
    xp_event_ref event;
    xp_span span;
} candidate;

typedef struct {
    xp_run *run;
    uint32_t host;
    XP_VEC(candidate) candidates;
    xp_map step_of_key;
    XP_VEC(uint32_t) pending; /* ids of events that the step being spread has reached */
} finder;

static bool on_device(const candidate *found) { return found->event.track->device != XP_NONE; }

/* Markers on the host first, since a device's only see its share of the step. */
static int compare_candidates(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (on_device(a) != on_device(b)) return on_device(a) - on_device(b);
    if (a->marker.level != b->marker.level) return XP_ORDER(b->marker.level, a->marker.level);
    if (a->span.start != b->span.start) return XP_ORDER(a->span.start, b->span.start);
    return XP_ORDER(xp_event_id(a->event), xp_event_id(b->event));
}

static int compare_starts(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return a->span.start != b->span.start ? XP_ORDER(a->span.start, b->span.start) : compare_candidates(left, right);
}

static bool gather_candidates(finder *self) {
    self->candidates.count = 0;
    for (size_t t = 0; t < self->run->tracks.count; t++) {
        xp_track *track = self->run->tracks.items[t];
        for (size_t i = 0; track->host == self->host && i < track->notes->markers.count; i++) {
            xp_marker marker = track->notes->markers.items[i];
            candidate found = {marker, {track, marker.index}, xp_event_span(&track->events, marker.index)};
            if (!xp_vec_push(&self->candidates, found)) return false;
        }
    }
    return true;
}

/* Keeps the best class of markers, and of those that share a key the longest, in order of time. */
static bool choose_candidates(finder *self) {
    candidate *items = self->candidates.items;
    if (!self->candidates.count) return true;
    xp_vec_sort(&self->candidates, compare_candidates);
    const candidate best = items[0];
    xp_map kept_of_key = {0};
    uint32_t kept = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < self->candidates.count; i++) {
        candidate found = items[i];
        if (on_device(&found) != on_device(&best) || found.marker.level != best.marker.level) break;
        uint32_t twin = xp_map_get(&kept_of_key, found.marker.key);
        if (twin == XP_NONE) {
            ok = !found.marker.key || xp_map_put(&kept_of_key, found.marker.key, kept);
            items[kept++] = found;
        } else if (found.span.end - found.span.start > items[twin].span.end - items[twin].span.start) {
            items[twin] = found;
        }
    }
    xp_map_free(&kept_of_key);
    self->candidates.count = kept;
    xp_vec_sort(&self->candidates, compare_starts);
    return ok;
}

static uint32_t subtree_end(xp_event_ref root) {
    uint32_t end = root.index + 1;
    while (xp_event_continues(&root.track->events, root.index, end)) end++;
    return end;
}

static bool is_top_instant(const xp_events *events, uint32_t i) {
    return !events->duration[i] && !events->nesting[i].distance;
}

/* One past the last event that an effect speaks for. A worker thread marks each task that it takes with an instant, and
 * the task's end with one that causes nothing. `links` are those from the effect on. */
static uint32_t reach_of(xp_event_ref effect, xp_links links) {
    const xp_events *events = &effect.track->events;
    if (!is_top_instant(events, effect.index) || effect.track->device != XP_NONE || effect.track->marks_steps)
        return subtree_end(effect);
    size_t link = 0;
    for (effect.index++; effect.index < events->count; effect.index++) {
        if (!is_top_instant(events, effect.index)) continue;
        while (link < links.count && links.items[link].from < xp_event_id(effect)) link++;
        if (link == links.count || links.items[link].from != xp_event_id(effect)) break;
    }
    return effect.index;
}

/* Work that a step hands to a device or a compiled program may run on after its marker has ended. A pool's threads
 * pass from one step's tasks to the next's, so there only an op's own link is trusted. */
static bool prolongs_step(const xp_run *run, xp_event_ref event) {
    const xp_symbol *symbol = xp_symbol_at(run, &event.track->events, event.index);
    if (event.track->device != XP_NONE) return xp_kind_is_work(symbol->kind) || event.track->stores == XP_ROW_MODULES;
    return symbol->op != XP_NONE && run->ops.items[symbol->op].program &&
           xp_links_to(run, xp_event_id(event), xp_event_id(event) + 1).count;
}

/* Gives `step` to what `first` speaks for, where it has none, and queues what the step's events there caused.
 */
static bool claim(finder *self, xp_event_ref first, bool is_effect, uint32_t step) {
    xp_run *run = self->run;
    xp_links links = xp_links_from(run, xp_event_id(first), XP_NONE);
    uint32_t base = first.track->first_event, end = is_effect ? reach_of(first, links) : subtree_end(first);
    xp_events *events = &first.track->events;
    int64_t *step_end = &run->steps.items[step].span.end;
    for (uint32_t i = first.index; i < end; i++) {
        if (events->origin[i].step != XP_NO_STEP) continue;
        events->origin[i].step = step;
        if (xp_event_end(events, i) > *step_end && prolongs_step(run, (xp_event_ref){first.track, i}))
            *step_end = xp_event_end(events, i);
    }
    for (size_t i = 0; i < links.count && links.items[i].from < base + end; i++)
        if (events->origin[links.items[i].from - base].step == step && !xp_vec_push(&self->pending, links.items[i].to))
            return false;
    return true;
}

static bool spread(finder *self, xp_event_ref marker, uint32_t step) {
    bool ok = claim(self, marker, false, step);
    while (ok && self->pending.count) {
        xp_event_ref effect = xp_run_event(self->run, self->pending.items[--self->pending.count]);
        if (effect.track->host == self->host && effect.track->events.origin[effect.index].step == XP_NO_STEP)
            ok = claim(self, effect, true, step);
    }
    return ok;
}

static size_t markers_ended_before(const finder *self, int64_t time) {
    size_t low = 0;
    XP_BISECT(low, self->candidates.count, i, self->candidates.items[i].span.end < time);
    return low;
}

/* Another file may record the thread that has the markers, which then enclose its events there too. */
static bool spread_from_twin(finder *self, xp_track *twin, uint32_t first_step) {
    const xp_events *events = &twin->events;
    size_t i = XP_MIN(markers_ended_before(self, events->start[events->count - 1]) + 1, self->candidates.count);
    twin->marks_steps = true;
    while (i-- && self->candidates.items[i].span.end >= events->start[0]) {
        xp_span span = self->candidates.items[i].span;
        if (self->candidates.items[i].event.track->number != twin->number) continue;
        xp_event_ref event = {twin, xp_events_from(events, span.start)};
        for (; event.index < events->count && events->start[event.index] < span.end; event.index++)
            if (events->origin[event.index].step == XP_NO_STEP && xp_event_end(events, event.index) <= span.end &&
                !spread(self, event, first_step + (uint32_t)i))
                return false;
    }
    return true;
}

static bool spread_from_twins(finder *self, uint32_t first_step) {
    const xp_run *run = self->run;
    xp_map file_of_thread = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < self->candidates.count; i++) {
        const xp_track *track = self->candidates.items[i].event.track;
        if (track->device == XP_NONE && track->number > 0)
            ok = xp_map_put(&file_of_thread, (uint64_t)track->number, track->file);
    }
    for (size_t i = 0; ok && i < run->tracks.count; i++) {
        xp_track *track = run->tracks.items[i];
        if (track->host != self->host || track->device != XP_NONE || !track->events.count) continue;
        uint32_t file = xp_map_get(&file_of_thread, (uint64_t)track->number);
        if (file != XP_NONE && file != track->file) ok = spread_from_twin(self, track, first_step);
    }
    xp_map_free(&file_of_thread);
    return ok;
}

/* The step whose marker holds that time, or if steps are inferred, the next to end; else XP_NO_STEP. */
static uint32_t step_marked_at(const finder *self, int64_t time, bool inferred) {
    const candidate *markers = self->candidates.items;
    size_t low = markers_ended_before(self, time);
    bool found = low < self->candidates.count && (time >= markers[low].span.start || (inferred && low));
    return found ? self->run->hosts.items[self->host].first_step + (uint32_t)low : XP_NO_STEP;
}

/* A thread that no link ties to the step, such as a backward pass's, still launches work for it. */
static bool spread_from_launches(finder *self, const xp_track *track, bool inferred) {
    xp_links links = xp_links_from(self->run, track->first_event, track->first_event + track->events.count);
    for (size_t i = 0; i < links.count; i++) {
        xp_event_ref launch = xp_run_event(self->run, links.items[i].from);
        if (track->events.origin[launch.index].step != XP_NO_STEP ||
            xp_run_event(self->run, links.items[i].to).track->device == XP_NONE)
            continue;
        uint32_t step = step_marked_at(self, track->events.start[launch.index], inferred);
        if (step != XP_NO_STEP && !spread(self, launch, step)) return false;
    }
    return true;
}

static bool add_step(finder *self, const candidate *found, bool inferred) {
    xp_run *run = self->run;
    xp_host *host = &run->hosts.items[self->host];
    xp_events *events = &found->event.track->events;
    uint32_t id = (uint32_t)run->steps.count;
    xp_step step = {self->host, found->marker.number, found->marker.name, found->span, .inferred = inferred};
    if (step.number == XP_UNKNOWN) step.number = host->step_count;
    if (!step.name)
        step.name = xp_intern_format(
            run, "%s %" PRId64, inferred ? "step" : xp_symbol_at(run, events, found->event.index)->label, step.number);
    if (!step.name || !xp_vec_push(&run->steps, step)) return false;
    host->step_count++;
    found->event.track->marks_steps = true;
    for (uint32_t i = found->event.index, end = subtree_end(found->event); i < end; i++) events->origin[i].step = id;
    return !found->marker.key || xp_map_put(&self->step_of_key, found->marker.key, id);
}

/* Leaves one candidate for each step: a marker inside another makes none. */
static bool add_steps(finder *self, bool inferred) {
    size_t kept = 0, beyond_limit = 0;
    for (size_t i = 0; i < self->candidates.count; i++) {
        candidate found = self->candidates.items[i];
        if (found.event.track->events.origin[found.event.index].step != XP_NO_STEP) continue;
        if (self->run->steps.count == XP_NO_STEP) beyond_limit++;
        else if (add_step(self, &found, inferred)) self->candidates.items[kept++] = found;
        else return false;
    }
    self->candidates.count = kept;
    return xp_add_problem(self->run, XP_WARNING, NULL, (int64_t)beyond_limit,
                          "steps after the first %d are not told apart", XP_NO_STEP);
}

/* A host that runs ahead of its device overlaps its steps, so each counts from when the one before was really done.
 * An inferred step also owns the time that led up to it. A marked one keeps its marker's length if that is close. */
static void settle_spans(const finder *self, xp_step *steps) {
    enum { CLOSE = 10 }; /* as a divisor of the marker's length */
    int64_t earliest = 0;
    for (size_t i = 0; i < self->candidates.count; i++) {
        xp_span marker = self->candidates.items[i].span, *span = &steps[i].span;
        if (!steps[i].inferred && span->end - marker.end <= (marker.end - marker.start) / CLOSE) span->end = marker.end;
        span->start = i && steps[i].inferred ? steps[i - 1].span.end : XP_MAX(span->start, earliest);
        span->end = XP_MAX(span->end, span->start);
        steps[i].run_on = XP_MAX(span->end - marker.end, 0);
        earliest = span->end > marker.end ? span->end : span->start;
    }
}

static void place_members(const finder *self) {
    for (size_t t = 0; t < self->run->tracks.count; t++) {
        xp_track *track = self->run->tracks.items[t];
        for (size_t i = 0; track->host == self->host && i < track->notes->notes.count; i++) {
            xp_note note = track->notes->notes.items[i];
            uint32_t step = xp_map_get(&self->step_of_key, note.key);
            if (step != XP_NONE) track->events.origin[note.index].step = step;
        }
    }
}

/* A launcher such as torchrun only watches its ranks, and the pace of its polling is not the job's. */
static bool is_launcher(const xp_run *run, uint32_t host) {
    bool has_ranks = false;
    if (run->hosts.items[host].rank != XP_UNKNOWN || run->hosts.items[host].has_device_work) return false;
    for (size_t i = 0; i < run->hosts.count; i++) has_ranks |= run->hosts.items[i].rank != XP_UNKNOWN;
    for (size_t t = 0; has_ranks && t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        for (uint32_t i = 0; track->host == host && i < track->events.count; i++)
            if (xp_kind_is_work(xp_symbol_at(run, &track->events, i)->kind)) return false;
    }
    return has_ranks;
}

static bool find_host_steps(finder *self) {
    xp_run *run = self->run;
    xp_host *host = &run->hosts.items[self->host];
    host->first_step = (uint32_t)run->steps.count;
    if (!gather_candidates(self)) return false;
    bool inferred = !self->candidates.count;
    if (inferred && is_launcher(run, self->host)) return true;
    if (inferred && !host->has_no_loop && !(xp_infer_markers(run, self->host) && gather_candidates(self))) return false;
    if (!choose_candidates(self)) return false;
    if (!add_steps(self, inferred)) return false;
    /* Last first: work that waited for an earlier step's is reached from both, and belongs to the later. */
    for (size_t i = self->candidates.count; i--;)
        if (!spread(self, self->candidates.items[i].event, host->first_step + (uint32_t)i)) return false;
    if (!inferred && !spread_from_twins(self, host->first_step)) return false;
    for (size_t i = 0; host->has_device_work && host->step_count && i < run->tracks.count; i++) {
        const xp_track *track = run->tracks.items[i];
        if (track->host == self->host && track->device == XP_NONE && !spread_from_launches(self, track, inferred))
            return false;
    }
    if (host->step_count) settle_spans(self, &run->steps.items[host->first_step]);
    place_members(self);
    xp_map_free(&self->step_of_key);
    if (host->step_count || host->span.start == host->span.end || run->steps.count == XP_NO_STEP) return true;
    xp_step whole = {self->host, 0, xp_intern(run, xp_text_of("whole capture")), host->span, .inferred = true};
    host->step_count = 1;
    return whole.name && xp_vec_push(&run->steps, whole);
}

static bool place_by_time(void *context, xp_stretch stretch, unsigned worker, xp_error *err) {
    (void)worker, (void)err;
    const xp_run *run = context;
    xp_track *track = stretch.track;
    const xp_host *host = &run->hosts.items[track->host];
    const xp_step *steps = run->steps.items;
    uint32_t next = host->first_step, end = next + host->step_count;
    for (uint32_t i = stretch.first; i < stretch.end; i++) {
        int64_t start = track->events.start[i];
        while (next < end && steps[next].span.start <= start) next++;
        if (track->events.origin[i].step == XP_NO_STEP && next > host->first_step && start <= steps[next - 1].span.end)
            track->events.origin[i].step = next - 1;
    }
    return true;
}

bool xp_find_steps(xp_run *run, xp_error *err) {
    finder self = {.run = run};
    bool ok = true;
    for (; ok && self.host < run->hosts.count; self.host++) ok = find_host_steps(&self);
    free(self.candidates.items);
    free(self.pending.items);
    xp_map_free(&self.step_of_key);
    return (ok || xp_fail_memory(err)) && xp_for_stretches(run, place_by_time, run, err);
}
