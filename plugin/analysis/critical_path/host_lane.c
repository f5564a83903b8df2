/* Merging a host's threads into one lane. Of the events under way, those of the first rank count, and of those the one
 * that began last: that is the innermost on a thread, and a thread that waits for another began its wait first. */
#include "analysis/critical_path/graph.h"
#include "analysis/device/gap_causes.h"

typedef enum { COMPUTES, COMMUNICATES, BLOCKS, DRIVES, RANKS, SILENT = RANKS, BACKGROUND } rank;

typedef struct {
    int64_t end;
    uint32_t event, symbol;
    uint8_t rank, cause;
} candidate;

typedef XP_VEC(candidate) candidates;

typedef struct {
    xp_track *thread;
    bool drives;
    uint32_t next;
    int64_t hidden_until, start;
    candidate current;
} cursor;

typedef struct {
    xp_dag *graph;
    bool has_device;
    candidates open[RANKS];
    XP_VEC(cursor) cursors;
    xp_pairs by_start; /* a heap of the cursors */
} merger;

uint32_t xp_events_open_at(const xp_events *events, int64_t time) {
    uint32_t first = xp_events_from(events, time);
    for (uint32_t i = first - 1; i != XP_NONE; i = xp_event_enclosing(events, i))
        if (xp_event_end(events, i) > time) first = i;
    return first;
}

bool xp_runs_apart(const xp_run *run, xp_event_ref event) {
    const xp_events *events = &event.track->events;
    const xp_symbol *symbol = xp_symbol_at(run, events, event.index);
    if (event.track->device != XP_NONE) return xp_kind_is_work(symbol->kind) || symbol->kind == XP_KIND_INPUT;
    if (!xp_kind_is_work(symbol->kind) || symbol->op == XP_NONE || !run->ops.items[symbol->op].program) return false;
    xp_event_ref call = xp_launch_of(run, event);
    return call.track && call.track != event.track && !event.track->marks_steps &&
           xp_event_end(&call.track->events, call.index) < xp_event_end(events, event.index);
}

static xp_cause cause_of(const merger *self, xp_kind kind) {
    switch (kind) {
    case XP_KIND_INPUT:
    case XP_KIND_PIPELINE: return XP_CAUSE_INPUT;
    case XP_KIND_COMPILE: return XP_CAUSE_COMPILE;
    case XP_KIND_LAUNCH: return XP_CAUSE_LAUNCH;
    case XP_KIND_COMPUTE: return self->has_device ? XP_CAUSE_HOST : XP_CAUSE_COMPUTE;
    case XP_KIND_COLLECTIVE: return self->has_device ? XP_CAUSE_HOST : XP_CAUSE_COLLECTIVE;
    case XP_KIND_COPY: return self->has_device ? XP_CAUSE_HOST : XP_CAUSE_COPY;
    default: return XP_CAUSE_HOST;
    }
}

static rank rank_of(const xp_symbol *symbol, xp_cause cause, const xp_track *thread, bool drives) {
    if (symbol->kind == XP_KIND_PIPELINE && !thread->marks_steps) return BACKGROUND;
    if (symbol->kind == XP_KIND_STEP || symbol->kind == XP_KIND_SCOPE || symbol->kind == XP_KIND_MEMORY) return SILENT;
    if (cause == XP_CAUSE_COLLECTIVE) return COMMUNICATES;
    if (cause == XP_CAUSE_COMPUTE || cause == XP_CAUSE_COPY) return COMPUTES;
    if (cause == XP_CAUSE_INPUT || cause == XP_CAUSE_COMPILE) return BLOCKS;
    return drives && !symbol->detached ? DRIVES : SILENT;
}

/* Other threads are busy or waiting for reasons of their own. */
static bool drives_steps(const merger *self, xp_track *thread) {
    const xp_run *run = self->graph->run;
    const xp_events *events = &thread->events;
    int64_t background_until = 0;
    uint32_t i = xp_events_open_at(events, self->graph->window.start);
    for (; !thread->marks_steps && i < events->count && events->start[i] < self->graph->window.end; i++) {
        xp_kind kind = xp_symbol_at(run, events, i)->kind;
        if (events->start[i] < background_until) continue;
        if (kind == XP_KIND_PIPELINE) background_until = xp_event_end(events, i);
        if (kind == XP_KIND_LAUNCH || (kind == XP_KIND_COMPUTE && !xp_runs_apart(run, (xp_event_ref){thread, i})))
            return true;
    }
    return thread->marks_steps;
}

/* Moves to the thread's next event that can hold the job up. False if the window has no more. */
static bool advance(const merger *self, cursor *at) {
    const xp_run *run = self->graph->run;
    const xp_events *events = &at->thread->events;
    xp_span window = self->graph->window;
    while (at->next < events->count && events->start[at->next] < window.end) {
        uint32_t i = at->next++;
        int64_t start = XP_MAX(events->start[i], window.start), end = xp_event_end(events, i);
        if (end <= at->hidden_until || end <= start) continue;
        const xp_symbol *symbol = xp_symbol_at(run, events, i);
        xp_cause cause = cause_of(self, symbol->kind);
        rank ranked = rank_of(symbol, cause, at->thread, at->drives);
        bool is_apart = xp_kind_is_work(symbol->kind) && xp_runs_apart(run, (xp_event_ref){at->thread, i});
        if ((is_apart || ranked == BLOCKS || ranked == BACKGROUND) && !symbol->detached) at->hidden_until = end;
        if (is_apart || ranked >= RANKS) continue;
        at->start = start;
        at->current = (candidate){end, at->thread->first_event + i, events->symbol[i], ranked, cause};
        return true;
    }
    return false;
}

static bool add_thread(merger *self, xp_track *thread, bool drives) {
    int64_t start = self->graph->window.start;
    cursor at = {thread, drives, xp_events_open_at(&thread->events, start), .hidden_until = start};
    return !advance(self, &at) || (xp_heap_push(&self->by_start, (xp_pair){(uint64_t)at.start, self->cursors.count}) &&
                                   xp_vec_push(&self->cursors, at));
}

static candidate holder_at(merger *self, int64_t time) {
    for (candidates *open = self->open; open < self->open + RANKS; open++) {
        while (open->count && xp_vec_last(open)->end <= time) open->count--;
        if (open->count) return *xp_vec_last(open);
    }
    return (candidate){INT64_MAX, XP_NONE, XP_NONE, SILENT, XP_CAUSE_OTHER};
}

static bool cover(merger *self, int64_t now, int64_t until) {
    xp_dag *graph = self->graph;
    while (now < until) {
        candidate holder = holder_at(self, now);
        xp_dag_node node = {
            {now, XP_MIN(holder.end, until)}, holder.event, holder.symbol, XP_NONE, .cause = holder.cause};
        now = node.span.end;
        if (graph->nodes.count && xp_vec_last(&graph->nodes)->event == node.event)
            xp_vec_last(&graph->nodes)->span.end = now;
        else if (!xp_vec_push(&graph->nodes, node)) return false;
    }
    return true;
}

static bool sweep(merger *self) {
    int64_t now = self->graph->window.start;
    while (self->by_start.count) {
        size_t index = self->by_start.items[0].value;
        cursor *at = &self->cursors.items[index];
        if (!cover(self, now, at->start)) return false;
        if (!xp_vec_push(&self->open[at->current.rank], at->current)) return false;
        now = at->start;
        if (advance(self, at)) xp_heap_replace_first(&self->by_start, (xp_pair){(uint64_t)at->start, index});
        else xp_heap_pop(&self->by_start);
    }
    return cover(self, now, self->graph->window.end);
}

bool xp_merge_threads(xp_dag *graph) {
    const xp_run *run = graph->run;
    merger self = {graph, .has_device = run->hosts.items[graph->host].has_device_work};
    bool ok = true, has_marks = false;
    for (size_t i = 0; i < run->tracks.count; i++)
        has_marks |= run->tracks.items[i]->host == graph->host && run->tracks.items[i]->marks_steps;
    for (size_t i = 0; ok && i < run->tracks.count; i++) {
        xp_track *track = run->tracks.items[i];
        if (track->host == graph->host && track->device == XP_NONE)
            ok = add_thread(&self, track, !has_marks || drives_steps(&self, track));
    }
    ok = ok && sweep(&self);
    for (size_t i = 0; i < RANKS; i++) free(self.open[i].items);
    free(self.cursors.items);
    free(self.by_start.items);
    return ok;
}
