/* What can be said of function calls and program executions only once all events are read. */
#include "import/xspace/reader.h"

/* A function that tf.data runs looks like any other until its call's id is matched. */
static bool mark_pipeline_functions(xspace_reader *self) {
    for (size_t i = 0; i < self->executions.count; i++) {
        const xspace_execution *execution = &self->executions.items[i];
        if (xp_map_get(&self->pipeline_calls, execution->call) == XP_NONE) continue;
        uint32_t *symbol = &execution->track->events.symbol[execution->index];
        xp_symbol in_pipeline = self->run->symbols.items[*symbol];
        in_pipeline.kind = XP_KIND_PIPELINE;
        if ((*symbol = xp_add_symbol(self->run, &in_pipeline)) == XP_NONE) return false;
    }
    return true;
}

static int64_t start_of(const xspace_execution *event) { return event->track->events.start[event->index]; }

static int by_start(const void *left, const void *right) {
    const xspace_execution *a = left, *b = right;
    return start_of(a) != start_of(b) ? XP_ORDER(start_of(a), start_of(b)) : XP_ORDER(a->call, b->call);
}

static int by_call(const void *left, const void *right) {
    const xspace_execution *a = left, *b = right;
    return a->call != b->call ? XP_ORDER(a->call, b->call) : by_start(a, b);
}

/* Leaves each execution's first op, in order of time. Ids count up only within one program. */
static void keep_first_ops(xspace_reader *self) {
    size_t kept = 0;
    xp_vec_sort(&self->runs, by_call);
    for (size_t i = 0; i < self->runs.count; i++)
        if (!i || self->runs.items[i].call != self->runs.items[kept - 1].call)
            self->runs.items[kept++] = self->runs.items[i];
    self->runs.count = kept;
    xp_vec_sort(&self->runs, by_start);
}

/* Marks both as taken, by clearing their tracks. */
static bool pair_off(const xspace_reader *self, xspace_execution *dispatch, xspace_execution *run) {
    xp_note_list *notes = &dispatch->track->notes->notes;
    dispatch->track = run->track = NULL;
    return xp_vec_push(
        notes, (xp_note){xspace_key(self, (uint64_t)XSPACE_RUN_KEYS, run->call), dispatch->index, XP_NOTE_CAUSE});
}

/* On one CPU device, XLA's ops name their execution but its dispatch does not. If there is one for each dispatch, they
 * can be paired: a small program runs at once on the thread that dispatched it, and the others run in order. */
static bool link_dispatches(xspace_reader *self) {
    keep_first_ops(self);
    size_t count = self->runs.count;
    if (count != self->dispatches.count) return true;
    xp_vec_sort(&self->dispatches, by_start);
    xspace_execution *runs = self->runs.items, *dispatches = self->dispatches.items;
    for (size_t i = 0, begun = 0; i < count; i++) {
        while (begun < count && start_of(&dispatches[begun]) <= start_of(&runs[i])) begun++;
        if (begun && runs[i].track && dispatches[begun - 1].track == runs[i].track &&
            !pair_off(self, &dispatches[begun - 1], &runs[i]))
            return false;
    }
    for (size_t i = 0, next = 0; i < count; i++) {
        while (runs[i].track && !dispatches[next].track) next++;
        if (runs[i].track && !pair_off(self, &dispatches[next], &runs[i])) return false;
    }
    return true;
}

bool xspace_match_executions(xspace_reader *reader) {
    return mark_pipeline_functions(reader) && link_dispatches(reader);
}
