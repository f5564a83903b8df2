/* Each step's phase, and whether it is warm-up or lacks its kernels. These rules stand here alone. */
#include "enrich/steps/finder.h"
#include "model/flows.h"

typedef struct {
    uint32_t kernels, lost_kernels, graphs, lost_graphs; /* launches */
    uint32_t unfinished; /* launches whose work was still queued when the recording ended */
    uint8_t signs;
    bool is_called_warm_up, has_ops, runs_program, captures_graph, evaluates;
} contents;

static void add_event(contents *step, const xp_run *run, xp_event_ref event, const xp_symbol *symbol,
                      int64_t queued_from) {
    step->signs |= symbol->signs;
    step->has_ops |= symbol->kind == XP_KIND_COMPUTE;
    step->runs_program |= symbol->loop_role == XP_RUNS_PROGRAM && run->framework == XP_JAX;
    step->evaluates |=
        symbol->phase == XP_PHASE_EVAL && (symbol->loop_role == XP_RUNS_PROGRAM || symbol->loop_role == XP_CALLS_STEP);
    step->captures_graph |= symbol->trait == XP_CAPTURES_GRAPH;
    if (symbol->trait != XP_LAUNCHES_KERNEL && symbol->trait != XP_LAUNCHES_GRAPH) return;
    uint32_t parent = xp_event_parent(&event.track->events, event.index);
    if (parent != XP_NONE && xp_symbol_at(run, &event.track->events, parent)->trait == symbol->trait) return;
    bool is_lost = !xp_has_launched(run, event);
    if (is_lost && event.track->events.start[event.index] > queued_from) {
        step->unfinished++;
    } else if (symbol->trait == XP_LAUNCHES_GRAPH) {
        step->graphs++;
        step->lost_graphs += is_lost;
    } else {
        step->kernels++;
        step->lost_kernels += is_lost;
    }
}

/* If a device works until the recording ends, when its last work was launched. Else INT64_MAX. */
static int64_t find_queue_start(const xp_finder *self) {
    enum { NEARLY = 20 };
    int64_t until = self->host->span.end - xp_span_length(self->host->span) / NEARLY, earliest = INT64_MAX;
    for (size_t t = 0; t < self->tracks.count; t++) {
        xp_event_ref last = {self->tracks.items[t], self->tracks.items[t]->events.count - 1};
        if (last.track->device == XP_NONE || xp_event_end(&last.track->events, last.index) < until) continue;
        while (last.index && !xp_symbol_at(self->run, &last.track->events, last.index)->is_kernel) last.index--;
        xp_event_ref call = xp_launch_of(self->run, last);
        if (call.track && xp_symbol_at(self->run, &last.track->events, last.index)->is_kernel &&
            xp_event_end(&last.track->events, last.index) >= until)
            earliest = XP_MIN(earliest, call.track->events.start[call.index]);
    }
    return earliest;
}

static void survey(const xp_finder *self, contents *steps) {
    int64_t queued_from = find_queue_start(self);
    for (size_t t = 0; t < self->tracks.count; t++) {
        xp_track *track = self->tracks.items[t];
        const xp_events *events = &track->events;
        int64_t warm_until = 0;
        for (uint32_t i = 0; i < events->count; i++) {
            uint32_t step = events->origin[i].step;
            if (xp_symbol_at(self->run, events, i)->loop_role == XP_WARMS_UP)
                warm_until = XP_MAX(warm_until, xp_event_end(events, i));
            if (step == XP_NO_STEP) continue;
            xp_kind kind = xp_symbol_at(self->run, events, i)->kind;
            if (events->start[i] < warm_until && (kind == XP_KIND_COMPUTE || kind == XP_KIND_LAUNCH))
                steps[step - self->host->first_step].is_called_warm_up = true;
            add_event(&steps[step - self->host->first_step], self->run, (xp_event_ref){track, i},
                      xp_symbol_at(self->run, events, i), queued_from);
        }
    }
}

/* Some formats link no kernel to its launch, so a launch without one says nothing there. */
static bool links_launches(const xp_finder *self) {
    size_t kernels = 0, linked = 0;
    for (size_t t = 0; t < self->tracks.count; t++) {
        const xp_track *track = self->tracks.items[t];
        if (track->device == XP_NONE) continue;
        linked += xp_links_to(self->run, track->first_event, track->first_event + track->events.count).count;
        for (uint32_t i = 0; i < track->events.count; i++)
            kernels += xp_symbol_at(self->run, &track->events, i)->is_kernel;
    }
    return 2 * linked >= kernels;
}

/* Where only the last steps lack kernels, the recording ended before the device had caught up. */
static bool label_losses(const xp_finder *self, const contents *found) {
    xp_step *steps = xp_found_steps(self);
    size_t count = self->host->step_count, intact = count;
    int64_t lost = 0;
    for (size_t i = 0; i < count; i++) {
        const contents *own = &found[i];
        steps[i].lacks_kernels = !own->captures_graph && !steps[i].lacks_ops &&
                                 (4 * own->lost_kernels > own->kernels || 4 * own->lost_graphs > own->graphs);
        if (steps[i].lacks_kernels) lost += own->lost_kernels + own->lost_graphs;
    }
    while (intact && (steps[intact - 1].lacks_kernels ||
                      4 * found[intact - 1].unfinished > found[intact - 1].kernels + found[intact - 1].graphs))
        intact--;
    for (size_t i = intact; 2 * intact >= count && i < count; i++) steps[i].phase = XP_PHASE_CUT;
    /* A profiler that measures kernels one by one gives ranges on the device in their place, and has lost nothing. */
    for (size_t t = 0; !self->host->has_device_work && t < self->tracks.count; t++)
        if (self->tracks.items[t]->device != XP_NONE) lost = 0;
    return xp_add_coded_problem(
        self->run, XP_PROBLEM_LOST_KERNELS, XP_WARNING, NULL, lost,
        "launches of kernels or graphs have no work on the device: the profiler lost it, or did not record it");
}

/* A step is evaluation if it calls a function for that. One with no backward pass is if others have one, or if it shows
 * a model's layers and no step trains. The names in a JAX program need not tell. */
static void label_evaluation(const xp_finder *self, const contents *found) {
    const unsigned layers = XP_SIGN_OF_ATTENTION | XP_SIGN_OF_NORM | XP_SIGN_OF_MODEL;
    xp_step *steps = xp_found_steps(self);
    unsigned all = 0;
    size_t recorded[XP_STEP_PHASE_COUNT] = {0};
    for (size_t i = 0; i < self->host->step_count; i++) all |= found[i].signs;
    for (size_t i = 0; i < self->host->step_count; i++) {
        bool is_forward_only = found[i].has_ops && !(found[i].signs & (XP_SIGN_OF_BACKWARD | XP_SIGN_OF_UPDATE));
        bool shows_it = all & XP_SIGN_OF_BACKWARD
                            ? !found[i].graphs
                            : !(all & XP_SIGN_OF_UPDATE) && all & layers && !found[i].runs_program;
        bool is_eval = found[i].evaluates || (is_forward_only && shows_it && !steps[i].lacks_ops);
        if (steps[i].phase == XP_PHASE_TRAIN && is_eval) steps[i].phase = XP_PHASE_EVAL;
        recorded[steps[i].phase] += !steps[i].lacks_ops;
    }
    /* Steps whose ops were not recorded are like those whose ops were. */
    for (size_t i = 0; recorded[XP_PHASE_EVAL] && !recorded[XP_PHASE_TRAIN] && i < self->host->step_count; i++)
        if (steps[i].phase == XP_PHASE_TRAIN && !(all & XP_SIGN_OF_BACKWARD)) steps[i].phase = XP_PHASE_EVAL;
}

typedef XP_VEC(int64_t) lengths;

static bool sort_lengths(const xp_finder *self, xp_phase phase, size_t first, lengths *out) {
    const xp_step *steps = xp_found_steps(self);
    out->count = 0;
    for (size_t i = first; i < self->host->step_count; i++)
        if (steps[i].phase == phase && !xp_vec_push(out, xp_span_length(steps[i].span))) return false;
    xp_vec_sort(out, xp_compare_i64);
    return true;
}

/* A prefill that rides along with decoding, and hardly lengthens the turn, leaves it one of decoding. */
static bool label_mixed_batches(const xp_finder *self, const contents *found, lengths *room) {
    xp_step *steps = xp_found_steps(self);
    if (!sort_lengths(self, XP_PHASE_DECODE, 0, room)) return false;
    for (size_t i = 0; room->count && i < self->host->step_count; i++)
        if (steps[i].phase == XP_PHASE_PREFILL && found[i].signs & XP_SIGN_OF_DECODING &&
            xp_span_length(steps[i].span) / 3 <= room->items[room->count / 2] / 2)
            steps[i].phase = XP_PHASE_DECODE;
    return true;
}

/* Whether it takes twice the median of the later steps, or half as long again as any; and is not one of a kind of slow
 * step that keeps coming back. */
static bool is_cold(int64_t length, const lengths *later, size_t skipped) {
    size_t as_slow = later->count - xp_lower_bound(later->items, later->count, length - length / 4);
    if (as_slow >= skipped + 2) return false;
    if (later->count > 1 && length / 3 > *xp_vec_last(later) / 2) return true;
    return length / 2 > later->items[(later->count - 1) / 2];
}

/* A profiler slows the steps that it records, so one of those is held against the others, if there are some. */
static bool keep_recorded_lengths(const xp_finder *self, xp_phase phase, size_t first, lengths *later) {
    const xp_step *steps = xp_found_steps(self);
    size_t count = 0;
    for (size_t i = first; i < self->host->step_count; i++)
        if (steps[i].phase == phase && !steps[i].lacks_ops) later->items[count++] = xp_span_length(steps[i].span);
    if (count) later->count = count;
    xp_vec_sort(later, xp_compare_i64);
    return count;
}

/* Warm-up is a phase's first few steps, while they are slow, and never more than half of them. */
static bool label_warm_up(const xp_finder *self, xp_phase phase, lengths *later) {
    enum { MAX_STEPS = 5 };
    xp_step *steps = xp_found_steps(self);
    size_t taken = 0;
    for (size_t i = 0; i < self->host->step_count && taken < MAX_STEPS; i++) {
        if (steps[i].phase != phase) continue;
        if (!sort_lengths(self, phase, i + 1, later)) return false;
        taken++;
        if (later->count < taken) break;
        bool is_last_recorded = !steps[i].lacks_ops && !keep_recorded_lengths(self, phase, i + 1, later);
        if (is_last_recorded && i && steps[i - 1].lacks_ops) break; /* its window waited for warm-up to end */
        size_t slow_next = 0;                                       /* these may be warm-up too */
        for (size_t n = i + 1; n < XP_MIN(self->host->step_count, i + MAX_STEPS); n++)
            slow_next += xp_span_length(steps[n].span) >= xp_span_length(steps[i].span) / 4 * 3;
        if (!is_cold(xp_span_length(steps[i].span), later, slow_next)) break;
        steps[i].is_warm_up = true;
    }
    return true;
}

/* First steps that the user calls warm-up are that, of the phase that follows. Returns whether there are any. */
static bool label_named_warm_up(const xp_finder *self, const contents *found) {
    xp_step *steps = xp_found_steps(self);
    size_t count = 0;
    while (count < self->host->step_count && found[count].is_called_warm_up) count++;
    if (count == self->host->step_count || steps[count].phase == XP_PHASE_CUT) return false;
    for (size_t i = 0; i < count; i++) {
        steps[i].is_warm_up = true;
        steps[i].phase = steps[count].phase;
    }
    return count;
}

bool xp_label_steps(xp_finder *self) {
    contents *found = calloc(self->host->step_count, sizeof *found);
    lengths room = {0};
    if (!found) return false;
    survey(self, found);
    bool ok = !links_launches(self) || label_losses(self, found);
    label_evaluation(self, found);
    if (ok) ok = label_mixed_batches(self, found, &room);
    bool is_labelled = label_named_warm_up(self, found);
    /* A prefill is as long as its prompt, so a long one is no sign of warm-up. */
    for (xp_phase phase = XP_PHASE_TRAIN; ok && !is_labelled && phase < XP_PHASE_CUT; phase++)
        if (phase != XP_PHASE_PREFILL && self->host->loop.evidence != XP_NO_LOOP)
            ok = label_warm_up(self, phase, &room);
    free(room.items);
    free(found);
    return ok;
}
