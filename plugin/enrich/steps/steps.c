#include "enrich/passes.h"
#include "enrich/steps/finder.h"
#include "model/stretches.h"

xp_span xp_window_around(const xp_finder *self, int64_t time) {
    const xp_loop *loop = &self->host->loop;
    size_t at = 0;
    XP_BISECT(at, loop->windows.count - 1, i, loop->windows.items[i].end < time);
    return loop->windows.items[at];
}

/* A launcher such as torchrun only watches its ranks, and the pace of its polling is not the job's. */
static bool is_launcher(const xp_finder *self) {
    const xp_run *run = self->run;
    bool has_ranks = false;
    if (self->host->rank != XP_UNKNOWN || self->host->has_device_work) return false;
    for (size_t i = 0; i < run->hosts.count; i++) has_ranks |= run->hosts.items[i].rank != XP_UNKNOWN;
    for (size_t t = 0; has_ranks && t < self->tracks.count; t++) {
        const xp_events *events = &self->tracks.items[t]->events;
        for (uint32_t i = 0; i < events->count; i++)
            if (xp_kind_is_work(xp_symbol_at(run, events, i)->kind)) return false;
    }
    return has_ranks;
}

static bool trains(const xp_run *run) {
    for (size_t i = 0; i < run->symbols.count; i++)
        if (run->symbols.items[i].signs & XP_SIGN_OF_BACKWARD) return true;
    return false;
}

/* What the marks hold of calls that a loop makes once a turn. Micro-batches fetch too, but for one update. */
static size_t count_turn_calls(const xp_finder *self) {
    size_t fetches = 0, updates = 0;
    for (const xp_mark *mark = self->marks.items; mark < self->marks.items + self->marks.count; mark++) {
        const xp_events *events = &mark->event.track->events;
        for (uint32_t i = mark->event.index, end = xp_subtree_end(events, i); i < end; i++) {
            const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
            updates += symbol->loop_role == XP_ENDS_TURN;
            fetches += symbol->kind == XP_KIND_INPUT;
            if (symbol->kind == XP_KIND_INPUT) i = xp_subtree_end(events, i) - 1;
        }
    }
    return trains(self->run) ? updates : fetches;
}

static bool go_back_to_markers(xp_finder *self) {
    self->marks.count = 0;
    self->host->loop.evidence = XP_BY_MARKERS;
    self->host->loop.source = NULL;
    return xp_mark_by_markers(self);
}

/* A profiler that is stepped once round a whole loop has marked no step. */
static bool look_inside_markers(xp_finder *self) {
    enum { MAX_MARKERS = 2, MIN_TURNS_IN_EACH = 2 }; /* the second may be the empty one at the end */
    size_t too_few = MIN_TURNS_IN_EACH * self->marks.count;
    if (!too_few || self->marks.count > MAX_MARKERS || count_turn_calls(self) <= too_few) return true;
    self->marks.count = 0;
    self->host->loop.evidence = XP_BY_KNOWN_CALLS;
    if (!xp_mark_by_known_calls(self)) return false;
    if (!self->marks.count) self->host->loop.evidence = XP_BY_REPETITION;
    if (!self->marks.count && !xp_mark_by_repetition(self)) return false;
    if (self->marks.count > too_few) return true;
    return go_back_to_markers(self);
}

/* Ranges that mark only the validation say nothing of the training around it. */
static bool look_beside_evaluation(xp_finder *self) {
    for (size_t i = 0; i < self->marks.count; i++)
        if (self->marks.items[i].phase != XP_PHASE_EVAL) return true;
    if (!self->marks.count) return true;
    self->marks.count = 0;
    if (!xp_mark_by_known_calls(self)) return false;
    size_t training = 0;
    for (size_t i = 0; i < self->marks.count; i++) training += self->marks.items[i].phase == XP_PHASE_TRAIN;
    if (training > 1 && trains(self->run)) {
        self->host->loop.evidence = XP_BY_KNOWN_CALLS;
        return true;
    }
    return go_back_to_markers(self);
}

static bool find_marks(xp_finder *self) {
    static bool (*const finders[XP_EVIDENCE_COUNT])(xp_finder *) = {xp_mark_by_markers, xp_mark_by_known_calls,
                                                                    xp_mark_by_repetition, xp_mark_whole_capture};
    for (xp_evidence evidence = XP_BY_MARKERS; evidence < XP_EVIDENCE_COUNT && !self->marks.count; evidence++) {
        if (evidence == XP_BY_KNOWN_CALLS && is_launcher(self)) return true;
        if (self->host->has_no_loop && evidence != XP_BY_MARKERS && evidence != XP_NO_LOOP) continue;
        self->host->loop.evidence = (uint8_t)evidence;
        if (!finders[evidence](self)) return false;
        bool has_own_loop = false;
        if (evidence == XP_BY_MARKERS && !is_launcher(self) && !xp_mark_by_own_loops(self, &has_own_loop)) return false;
        if (has_own_loop) return true;
        if (evidence == XP_BY_MARKERS && !look_inside_markers(self)) return false;
        if (self->host->loop.evidence == XP_BY_MARKERS && !look_beside_evaluation(self)) return false;
    }
    if (self->host->loop.evidence == XP_BY_MARKERS && self->marks.count && !xp_mark_edge_calls(self)) return false;
    const char *source = self->host->loop.source;
    return !source || xp_add_fact(self->run, self->host_id, "steps inferred from", source);
}

static bool marks_overlap(const xp_finder *self) {
    enum { RARELY = 10 };
    size_t overlaps = 0;
    for (const xp_mark *mark = self->marks.items + 1; mark < self->marks.items + self->marks.count; mark++)
        overlaps += mark[-1].span.end - mark->span.start > xp_span_length(mark[-1].span) / RARELY;
    return overlaps * RARELY > self->marks.count;
}

static bool add_steps(xp_finder *self) {
    xp_run *run = self->run;
    size_t beyond_limit = self->marks.count - XP_MIN(self->marks.count, XP_NO_STEP - run->steps.count);
    self->marks.count -= beyond_limit;
    for (size_t i = 0; i < self->marks.count; i++) {
        const xp_mark *mark = &self->marks.items[i];
        xp_step step = {self->host_id, .span = mark->span,
                        .inferred = mark->is_inferred || self->host->loop.evidence != XP_BY_MARKERS,
                        .phase = mark->phase, .marked = mark->span};
        if (!xp_vec_push(&run->steps, step)) return false;
        mark->event.track->marks_steps = true;
    }
    self->host->step_count = (uint32_t)self->marks.count;
    if (self->marks.count && !xp_number_steps(self)) return false;
    return xp_add_coded_problem(run, XP_PROBLEM_TOO_MANY_STEPS, XP_WARNING, NULL, (int64_t)beyond_limit,
                                "steps after the first %d are not told apart", XP_NO_STEP);
}

static bool find_host_steps(xp_finder *self) {
    self->host->first_step = (uint32_t)self->run->steps.count;
    if (!self->tracks.count) return true;
    if (!find_marks(self)) return false;
    if (!self->marks.count) return true;
    self->is_concurrent = self->host->loop.evidence == XP_BY_MARKERS && marks_overlap(self);
    if (!xp_trim_marks(self)) return false;
    if (!add_steps(self)) return false;
    if (!self->marks.count) return true;
    if (!xp_spread_steps(self)) return false;
    if (!xp_find_unrecorded_ops(self->run, self->host_id)) return false;
    if (!xp_complete_turns(self)) return false;
    if (!xp_spread_steps(self)) return false;
    xp_pace_steps(self);
    return xp_place_members(self);
}

static bool label_host(xp_finder *self) {
    if (self->host->step_count && !xp_label_steps(self)) return false;
    if (!xp_find_interludes(self)) return false;
    return !self->host->step_count || xp_label_slow_steps(self);
}

static bool for_each_host(xp_run *run, bool (*job)(xp_finder *)) {
    xp_finder self = {.run = run};
    bool ok = true;
    for (; ok && self.host_id < run->hosts.count; self.host_id++) {
        self.host = &run->hosts.items[self.host_id];
        self.tracks.count = self.marks.count = 0;
        for (size_t t = 0; ok && t < run->tracks.count; t++)
            if (run->tracks.items[t]->host == self.host_id && run->tracks.items[t]->events.count)
                ok = xp_vec_push(&self.tracks, run->tracks.items[t]);
        if (ok) ok = job(&self);
    }
    free((void *)self.tracks.items);
    free(self.marks.items);
    return ok;
}

/* Events that no step has reached take the one during which they start. */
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
        if (track->events.origin[i].step != XP_NO_STEP || next == host->first_step) continue;
        if (start + (track->events.duration[i] > 0) <= steps[next - 1].span.end)
            track->events.origin[i].step = next - 1;
    }
    return true;
}

bool xp_find_steps(xp_run *run, xp_error *err) {
    if (!for_each_host(run, find_host_steps)) return xp_fail_memory(err);
    if (!xp_for_stretches(run, place_by_time, run, err)) return false;
    return for_each_host(run, label_host) || xp_fail_memory(err);
}
