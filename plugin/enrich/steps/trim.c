/* What a mark holds beside its step. Marks that follow one another without a gap take in whatever the loop does now and
 * then, and those at the ends of a window take in what the recording left of a step. Both show against a usual mark. */
#include "enrich/steps/finder.h"
#include "model/flows.h"
#include "model/stacks.h"

static bool is_op(const xp_symbol *symbol) { return symbol->kind == XP_KIND_COMPUTE; }

/* Work with a launch counts where that is. */
static size_t count_unlinked(const xp_run *run, xp_track *stream, xp_span span) {
    const xp_events *events = &stream->events;
    size_t count = 0;
    for (uint32_t i = xp_events_from(events, span.start); i < events->count && events->start[i] < span.end; i++)
        count += is_op(xp_symbol_at(run, events, i)) && !xp_launch_of(run, (xp_event_ref){stream, i}).track;
    return count;
}

/* What a mark holds, leaving out what a loop does before it finds that it has ended: fetching and waiting. */
static size_t count_events(const xp_finder *self, const xp_mark *mark) {
    const xp_track *own = mark->event.track;
    size_t count = 0;
    for (size_t t = 0; t < self->tracks.count; t++) {
        xp_track *track = self->tracks.items[t];
        const xp_events *events = &track->events;
        if (own->device == XP_NONE && track->device != XP_NONE) count += count_unlinked(self->run, track, mark->span);
        if (own->device == XP_NONE ? track != own : track->device != own->device) continue;
        for (uint32_t i = xp_events_from(events, mark->span.start);
             i < events->count && events->start[i] < mark->span.end; i++) {
            xp_kind kind = xp_symbol_at(self->run, events, i)->kind;
            if (kind == XP_KIND_INPUT || kind == XP_KIND_PIPELINE) i = xp_subtree_end(events, i) - 1;
            else if (track == own && i == mark->event.index) continue;
            else count += xp_kind_is_work(kind) || kind == XP_KIND_LAUNCH || kind == XP_KIND_HOST;
        }
    }
    return count;
}

enum { FEW = 2 }; /* events, as a loop has after its last step */

/* A product anywhere on the host, or the ops of the mark's own thread where another file has those. */
static bool holds_work_elsewhere(const xp_finder *self, const xp_mark *mark) {
    const xp_track *own = mark->event.track;
    size_t own_ops = 0;
    for (size_t t = 0; t < self->tracks.count; t++) {
        const xp_track *track = self->tracks.items[t];
        const xp_events *events = &track->events;
        if (track->device != XP_NONE) continue;
        bool is_twin = own->device == XP_NONE && track->number == own->number && track->file != own->file;
        for (uint32_t i = xp_events_from(events, mark->span.start);
             i < events->count && events->start[i] < mark->span.end; i++) {
            const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
            if (symbol->kind == XP_KIND_INPUT && is_twin) i = xp_subtree_end(events, i) - 1;
            if (!is_op(symbol)) continue;
            own_ops += is_twin;
            if (own_ops > FEW || symbol->signs & XP_SIGN_OF_PRODUCT) return true;
        }
    }
    return false;
}

typedef enum { WHOLE, PARTIAL, EMPTY } extent;

/* Holds a window's first or last mark against the least of its neighbours, of which there are `count` in `direction`.
 */
static extent extent_of(const xp_finder *self, const xp_mark *mark, ptrdiff_t direction, size_t count) {
    enum { NEIGHBOURS = 4, SLIVER = 10 };
    size_t least = SIZE_MAX, compared = 0;
    int64_t shortest = INT64_MAX, length = xp_span_length(mark->span);
    for (ptrdiff_t i = 1; i <= (ptrdiff_t)XP_MIN(count, NEIGHBOURS); i++) {
        const xp_mark *other = mark + i * direction;
        least = XP_MIN(least, count_events(self, other));
        shortest = XP_MIN(shortest, xp_span_length(other->span));
        compared += other->phase == mark->phase;
    }
    if (!count) return WHOLE;
    size_t own = count_events(self, mark);
    if (!least) {
        bool is_sliver = !own && length < shortest / SLIVER && compared > 1;
        return is_sliver && !holds_work_elsewhere(self, mark) ? EMPTY : WHOLE;
    }
    if (own <= FEW && own * SLIVER < least) {
        bool is_short = length < shortest / 2;
        /* Beside other files, a long marker with nothing in it may be a step whose ops were not recorded. */
        if (self->run->files.count > 1) return is_short && !holds_work_elsewhere(self, mark) ? EMPTY : WHOLE;
        return is_short || least > 2 * SLIVER ? EMPTY : WHOLE;
    }
    /* One neighbour may be a first step, which does more than the rest, unless it comes later. */
    if (compared < (direction < 0 ? 2U : 1U) || length >= shortest) return WHOLE;
    return own * SLIVER < least ? EMPTY : 5 * own < 3 * least ? PARTIAL : WHOLE;
}

static void judge_ends(xp_finder *self) {
    xp_mark *marks = self->marks.items;
    size_t kept = 0;
    for (size_t first = 0, end, next; first < self->marks.count; first = next) {
        xp_span window = xp_window_around(self, marks[first].span.start);
        for (next = first + 1; next < self->marks.count && marks[next].span.start <= window.end;) next++;
        end = next;
        extent last = extent_of(self, &marks[end - 1], -1, end - 1 - first);
        if (last == PARTIAL) marks[end - 1].phase = XP_PHASE_CUT;
        end -= last == EMPTY;
        extent opening = extent_of(self, &marks[first], 1, end - first - 1 - (last == PARTIAL));
        if (opening == PARTIAL) marks[first].phase = XP_PHASE_CUT;
        first += opening == EMPTY;
        while (first < end) marks[kept++] = marks[first++];
    }
    self->marks.count = kept;
}

typedef struct {
    int64_t length;
    xp_span training;     /* from the first event of a backward pass to the last of that or of an update */
    size_t backward;      /* events */
    XP_VEC(uint32_t) ops; /* the outermost of the mark's thread, outside any loader */
    size_t before, after; /* how many of those come before the training, and after it */
    xp_span aside;        /* the longest event that is named for validation or the like */
} anatomy;

static void find_training(const xp_finder *self, const xp_events *events, xp_span span, anatomy *out) {
    for (uint32_t i = xp_events_from(events, span.start); i < events->count && events->start[i] < span.end; i++) {
        const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
        if (symbol->signs & XP_SIGN_OF_BACKWARD) {
            out->backward++;
            out->training.start = XP_MIN(out->training.start, events->start[i]);
        }
        if (symbol->signs & (XP_SIGN_OF_BACKWARD | XP_SIGN_OF_UPDATE))
            out->training.end = XP_MAX(out->training.end, xp_event_end(events, i));
    }
}

static bool is_aside(const xp_symbol *sample) { return sample->doings & (XP_STACK_VALIDATES | XP_STACK_SAVES); }

/* How many more of the mark's other samples follow those of validation or a checkpoint than come before them. */
static int64_t lead_of_aside(const xp_run *run, const xp_events *samples, xp_span mark) {
    int64_t before = 0, after = 0;
    const char *aside = NULL; /* the user's frames of its latest sample */
    for (uint32_t i = xp_events_from(samples, mark.start); i < samples->count && samples->start[i] < mark.end; i++) {
        const xp_symbol *sample = xp_symbol_at(run, samples, i);
        if (sample->doings & XP_STACK_PROFILES || !sample->user_stack) continue;
        if (is_aside(sample)) aside = sample->user_stack;
        before += !aside;
        /* The line that called it may yet free its result. */
        bool is_its_call =
            aside && !(sample->doings & XP_STACK_IN_LIBRARY) && xp_text_starts(xp_text_of(aside), sample->user_stack);
        after = is_aside(sample) ? 0 : after + !is_its_call;
    }
    return aside ? after - before : 0;
}

/* From the first sample of validation or a checkpoint to the last. Each end is known only to within a sample, and is
 * put where that leaves the mark closest to the usual length. */
static xp_span sampled_aside(const xp_run *run, const xp_events *samples, xp_span mark, int64_t usual,
                             bool usually_leads) {
    xp_span aside = {0};
    int64_t slack = 0, time = 0;
    for (uint32_t i = xp_events_from(samples, mark.start); i < samples->count && samples->start[i] < mark.end; i++) {
        if (!is_aside(xp_symbol_at(run, samples, i))) continue;
        slack = xp_symbol_at(run, samples, i)->stack_weight;
        aside = (xp_span){time ? aside.start : XP_MAX(samples->start[i] - slack, mark.start), samples->start[i]};
        time = XP_MIN(time, XP_TIME_LIMIT) + slack;
    }
    if (time <= xp_span_length(aside) / 2) return (xp_span){0};
    int64_t lead = lead_of_aside(run, samples, mark);
    bool leads = lead ? lead > 0 : usually_leads; /* a short step may have no sample */
    aside.end = XP_MAX(aside.end, XP_MIN(aside.end + slack, leads ? mark.end - usual : mark.end));
    if (!leads) aside.start = XP_MIN(XP_MAX(aside.start, XP_MIN(aside.start + slack, mark.start + usual)), aside.end);
    return aside;
}

static bool dissect(const xp_finder *self, const xp_mark *mark, anatomy *out) {
    *out = (anatomy){xp_span_length(mark->span), {INT64_MAX, 0}, .ops = out->ops};
    out->ops.count = 0;
    for (size_t t = 0; t < self->tracks.count; t++)
        if (self->tracks.items[t]->device == XP_NONE)
            find_training(self, &self->tracks.items[t]->events, mark->span, out);
    const xp_events *events = &mark->event.track->events;
    for (uint32_t i = xp_events_from(events, mark->span.start); i < events->count && events->start[i] < mark->span.end;
         i++) {
        const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
        xp_span span = xp_event_span(events, i);
        if (symbol->loop_role == XP_RUNS_ASIDE && span.end <= mark->span.end &&
            xp_span_length(span) > xp_span_length(out->aside))
            out->aside = span;
        if (is_op(symbol) && !xp_vec_push(&out->ops, i)) return false;
        out->before += is_op(symbol) && span.start < out->training.start;
        out->after += is_op(symbol) && span.start >= out->training.end;
        if (is_op(symbol) || symbol->kind == XP_KIND_INPUT) i = xp_subtree_end(events, i) - 1;
    }
    return true;
}

/* When the op began, or the fetch that is all that lies between it and the op before. */
static int64_t start_of_turn(const xp_run *run, const xp_events *events, const uint32_t *op) {
    int64_t start = events->start[*op];
    for (uint32_t i = xp_subtree_end(events, op[-1]); i < *op; i++) {
        if (xp_symbol_at(run, events, i)->kind != XP_KIND_INPUT) continue;
        start = events->start[i];
        i = xp_subtree_end(events, i) - 1;
    }
    return start;
}

/* Forward ops beyond the usual, with no more of a backward pass, are validation; in a first mark, setting up. */
static xp_span without_extra_ops(const xp_finder *self, const xp_mark *mark, const anatomy *own, const anatomy *usual) {
    const xp_events *events = &mark->event.track->events;
    xp_span span = mark->span;
    if (!own->backward || !usual->before || 2 * own->backward > 3 * usual->backward) return span;
    bool sets_up = mark == self->marks.items && mark->event.index == XP_NONE;
    if (own->before >= (sets_up ? 5 * usual->before / 4 + 1 : 2 * usual->before))
        span.start = start_of_turn(self->run, events, &own->ops.items[own->before - usual->before]);
    if (own->after >= usual->after + usual->before)
        span.end = start_of_turn(self->run, events, &own->ops.items[own->ops.count - own->after + usual->after]);
    return span;
}

/* How much of a usual mark lies within the span: by its ops, since the rest may be a wait for the step before. */
static double part_within(const xp_mark *mark, xp_span span, const anatomy *own, const anatomy *usual) {
    if (!usual->ops.count || !own->ops.count) return (double)xp_span_length(span) / (double)XP_MAX(usual->length, 1);
    size_t count = 0;
    for (size_t i = 0; i < own->ops.count; i++)
        count += xp_span_encloses(span, xp_event_span(&mark->event.track->events, own->ops.items[i]));
    return (double)count / (double)usual->ops.count;
}

/* An event that is named for it comes out if it is at one end, and accounts for most of the mark's excess. */
static xp_span without_aside(const xp_mark *mark, const anatomy *own, const anatomy *usual) {
    xp_span head = {mark->span.start, own->aside.start}, tail = {own->aside.end, mark->span.end};
    if (xp_span_length(own->aside) <= usual->length || xp_span_length(usual->aside) >= usual->length / 4)
        return mark->span;
    if (2 * xp_span_length(own->aside) < own->length - usual->length) return mark->span;
    double before = part_within(mark, head, own, usual), after = part_within(mark, tail, own, usual);
    bool is_the_step = XP_MAX(before, after) < 0.25;
    if (is_the_step || XP_MIN(before, after) > 0.5) return mark->span;
    return before > after ? head : tail;
}

static bool carve(xp_finder *self, const xp_mark *median) {
    anatomy usual = {0}, own = {0};
    int64_t length = xp_span_length(median->span);
    const xp_events *samples = xp_samples_of(self->run, median->event.track);
    bool ok = dissect(self, median, &usual);
    int64_t lead = 0;
    for (size_t i = 0; samples && i < self->marks.count; i++)
        lead += XP_ORDER(lead_of_aside(self->run, samples, self->marks.items[i].span), 0);
    if (samples && !usual.aside.end) usual.aside = sampled_aside(self->run, samples, median->span, 0, false);
    for (size_t i = 0; ok && i < self->marks.count; i++) {
        xp_mark *mark = &self->marks.items[i];
        bool may_set_up = !i && mark->event.index == XP_NONE;
        if (mark->event.track->device != XP_NONE || (xp_span_length(mark->span) / 2 < length && !may_set_up)) continue;
        if (!(ok = dissect(self, mark, &own))) break;
        if (samples && !own.aside.end) own.aside = sampled_aside(self->run, samples, mark->span, length, lead >= 0);
        xp_span span = without_aside(mark, &own, &usual);
        if (xp_span_encloses(span, mark->span)) span = without_extra_ops(self, mark, &own, &usual);
        if (span.start >= span.end) continue;
        mark->follows_break |= span.start > mark->span.start;
        if (span.end < mark->span.end && i + 1 < self->marks.count) mark[1].follows_break = true;
        mark->span = span;
    }
    free(usual.ops.items);
    free(own.ops.items);
    return ok;
}

bool xp_trim_marks(xp_finder *self) {
    if (self->is_concurrent || self->host->loop.evidence == XP_NO_LOOP) return true;
    if (self->host->loop.evidence != XP_BY_REPETITION) judge_ends(self);
    xp_pairs lengths = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < self->marks.count; i++)
        if (self->marks.items[i].phase != XP_PHASE_CUT)
            ok = xp_vec_push(&lengths, (xp_pair){(uint64_t)xp_span_length(self->marks.items[i].span), i});
    xp_sort_pairs(lengths.items, lengths.count);
    if (ok && lengths.count > 1) ok = carve(self, &self->marks.items[lengths.items[(lengths.count - 1) / 2].value]);
    free(lengths.items);
    return ok;
}
