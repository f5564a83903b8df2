/* The turns of the user's own loops, which our collector records where a framework shows no steps. A script may have
 * several, as to prepare its data, train and test. The steps are the turns of the one that matters most. */
#include "enrich/steps/finder.h"

typedef struct {
    xp_track *track;
    uint64_t key;
    double time;
    unsigned signs;
    bool has_ops, runs_program;
} own_loop;

/* A turn's name is its kind, a space and its loop's line. */
static xp_text line_of(const xp_symbol *turn) {
    xp_text name = xp_text_of(turn->name);
    xp_text_cut(&name, ' ');
    return name;
}

static void survey_turn(const xp_finder *self, own_loop *loop, xp_span span) {
    loop->time += (double)xp_span_length(span);
    for (size_t t = 0; t < self->tracks.count; t++) {
        const xp_events *events = &self->tracks.items[t]->events;
        if (self->tracks.items[t]->file == loop->track->file && self->tracks.items[t]->device == XP_NONE) continue;
        for (uint32_t i = xp_events_from(events, span.start); i < events->count && events->start[i] < span.end; i++) {
            const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
            loop->signs |= symbol->signs;
            loop->has_ops |= xp_kind_is_work(symbol->kind);
            loop->runs_program |= symbol->loop_role == XP_RUNS_PROGRAM || symbol->is_kernel;
        }
    }
}

/* Training is what a job is for, unless it is a sliver of it; and a model matters more than other ops. */
static double weight_of(const own_loop *loop) {
    enum { SLIVER = 10 };
    if (loop->signs & XP_SIGN_OF_BACKWARD) return loop->time * SLIVER;
    if (loop->signs & XP_SIGN_OF_PRODUCT) return loop->time;
    return loop->has_ops || loop->runs_program ? loop->time / SLIVER : 0;
}

typedef XP_VEC(own_loop) own_loops;

static bool survey_track(const xp_finder *self, xp_track *track, own_loops *loops) {
    size_t first = loops->count;
    for (uint32_t i = 0; i < track->events.count; i++) {
        const xp_symbol *symbol = xp_symbol_at(self->run, &track->events, i);
        if (symbol->loop_role != XP_IS_OWN_TURN) continue;
        uint64_t key = xp_text_hash(line_of(symbol));
        size_t at = loops->count;
        while (at > first && loops->items[at - 1].key != key) at--;
        if (at == first && !xp_vec_push(loops, (own_loop){track, .key = key})) return false;
        survey_turn(self, at == first ? xp_vec_last(loops) : &loops->items[at - 1], xp_event_span(&track->events, i));
    }
    return true;
}

static bool has_ops(const xp_run *run) {
    for (size_t i = 0; i < run->symbols.count; i++)
        if (xp_kind_is_work(run->symbols.items[i].kind)) return true;
    return false;
}

static const own_loop *choose(const xp_finder *self, const own_loops *loops) {
    const own_loop *best = NULL, *longest = NULL;
    for (const own_loop *loop = loops->items; loop < loops->items + loops->count; loop++) {
        if (weight_of(loop) > (best ? weight_of(best) : 0)) best = loop;
        if (!longest || loop->time > longest->time) longest = loop;
    }
    return best || has_ops(self->run) ? best : longest;
}

static bool add_marks(xp_finder *self, const own_loop *loop) {
    const xp_symbol *turn = NULL;
    self->marks.count = 0;
    for (uint32_t i = 0; i < loop->track->events.count; i++) {
        const xp_symbol *symbol = xp_symbol_at(self->run, &loop->track->events, i);
        if (symbol->loop_role != XP_IS_OWN_TURN || xp_text_hash(line_of(symbol)) != loop->key) continue;
        turn = symbol;
        if (!xp_vec_push(&self->marks, xp_mark_of_event(self->run, loop->track, i))) return false;
    }
    self->host->loop.batches = 0;
    return !turn || xp_add_fact(self->run, self->host_id, "steps are the turns of", line_of(turn).data);
}

/* Markers in a framework's file end with its window, so only the collector's own outrank the turns. */
bool xp_mark_by_own_loops(xp_finder *self, bool *is_marked) {
    own_loops loops = {0};
    bool ok = true;
    for (size_t t = 0; ok && self->run->has_own_turns && t < self->tracks.count; t++)
        ok = survey_track(self, self->tracks.items[t], &loops);
    const own_loop *best = ok && loops.count ? choose(self, &loops) : NULL;
    *is_marked = best && !(self->marks.count && self->marks.items->event.track->file == best->track->file);
    if (*is_marked) ok = add_marks(self, best);
    free(loops.items);
    return ok;
}
