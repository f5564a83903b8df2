/* Each step's turn, which also holds what interrupts the loop after it, and which turns are slow. */
#include "enrich/steps/finder.h"

typedef XP_VEC(int64_t) lengths;

static void measure_turns(const xp_finder *self) {
    xp_step *steps = xp_found_steps(self), *open = NULL;
    const xp_interlude *next = self->host->loop.interludes.items, *end = next + self->host->loop.interludes.count;
    int64_t pause = 0;
    for (xp_step *step = steps; step < steps + self->host->step_count; step++) {
        for (; next < end && next->span.end <= step->span.start; next++) {
            if (xp_phase_interrupts(next->phase)) pause += xp_span_length(next->span);
            else if (next->phase != XP_PHASE_PROFILER) open = NULL;
        }
        step->turn_end = step->span.end;
        step->turn_length = xp_span_length(step->span);
        if (open && open->phase == XP_PHASE_TRAIN && step->phase == XP_PHASE_EVAL) {
            pause = XP_MIN(pause, XP_TIME_LIMIT) + step->turn_length;
            continue;
        }
        if (open && step->span.start > open->turn_end) {
            open->turn_end = step->span.start;
            open->turn_length += XP_MIN(pause, open->turn_end - open->span.end);
        }
        open = step;
        pause = 0;
    }
}

static bool counts(const xp_step *step, xp_phase phase) { return step->phase == phase && !step->is_warm_up; }

/* The lower median of the turns with ops, or of those without; 0 from fewer than `enough`. */
static bool find_normal(const xp_finder *self, xp_phase phase, bool lacks_ops, size_t enough, lengths *room,
                        int64_t *out) {
    const xp_step *steps = xp_found_steps(self);
    room->count = 0;
    for (const xp_step *step = steps; step < steps + self->host->step_count; step++)
        if (counts(step, phase) && step->lacks_ops == lacks_ops && !xp_vec_push(room, step->turn_length)) return false;
    xp_vec_sort(room, xp_compare_i64);
    *out = room->count < enough ? 0 : room->items[(room->count - 1) / 2];
    return true;
}

/* A profiler slows the steps that it records, so those have a normal length of their own, within reason. */
static bool label_phase(const xp_finder *self, xp_phase phase, lengths *room) {
    enum { ENOUGH = 3 };
    const int64_t noticeable_ps = 1000000000;
    int64_t recorded, unrecorded;
    if (!find_normal(self, phase, true, ENOUGH, room, &unrecorded)) return false;
    if (!find_normal(self, phase, false, unrecorded ? 1 : ENOUGH, room, &recorded)) return false;
    if (unrecorded) recorded = XP_MAX(unrecorded, XP_MIN(recorded, 3 * unrecorded));
    xp_step *steps = xp_found_steps(self);
    for (xp_step *step = steps; recorded && step < steps + self->host->step_count; step++) {
        int64_t normal = step->lacks_ops && unrecorded ? unrecorded : recorded;
        if (counts(step, phase)) step->is_slow = step->turn_length - normal > XP_MAX(normal, noticeable_ps);
    }
    return true;
}

/* A prefill is as long as its prompt. */
bool xp_label_slow_steps(xp_finder *self) {
    lengths room = {0};
    bool ok = true;
    measure_turns(self);
    for (xp_phase phase = XP_PHASE_TRAIN; ok && phase < XP_PHASE_CUT; phase++)
        ok = phase == XP_PHASE_PREFILL || label_phase(self, phase, &room);
    free(room.items);
    return ok;
}
