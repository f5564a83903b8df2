/* The critical path's two tables. */
#include "analysis/analysis.h"
#include "analysis/steps/typical_steps.h"
#include "analysis/steps/windows.h"
#include "base/parallel.h"

#include <stdatomic.h>

/* Neighbouring steps share a graph, so that each sees the work that the one before left queued. */
typedef struct {
    uint32_t first, end;
} batch;

typedef struct {
    const xp_run *run;
    XP_VEC(batch) batches;
    atomic_size_t next; /* the first batch that nobody has taken */
    bool *unrecorded;   /* by step */
} plan;

/* Room that one batch leaves to the next. */
typedef struct {
    xp_dag graph;
    xp_dag_path path;
} workspace;

typedef bool path_visitor(void *context, const workspace *found, uint32_t step);

static uint32_t batch_end(const xp_run *run, const xp_selection *selection, uint32_t first, uint32_t end) {
    enum { MAX_STEPS = 64, STEP_WEIGHT = 2 }; /* several graphs are built at once, so each gets fewer steps */
    const xp_step *steps = run->steps.items;
    uint32_t next = first + 1;
    while (next < end && next - first < MAX_STEPS && xp_selects_step(selection, next) &&
           !xp_is_crowded(run, steps[first].host, (xp_span){steps[first].span.start, steps[next].span.end},
                          STEP_WEIGHT * (next - first + 1)))
        next++;
    return next;
}

static bool plan_host(plan *self, const xp_selection *selection, uint32_t host) {
    const xp_run *run = self->run;
    uint32_t first = run->hosts.items[host].first_step, end = first + run->hosts.items[host].step_count;
    bool *unrecorded = xp_steps_outside_windows(run, host), ok = unrecorded;
    if (ok) memcpy(self->unrecorded + first, unrecorded, end - first);
    free(unrecorded);
    for (uint32_t i = first, next; ok && i < end; i = next) {
        bool is_wanted = xp_selects_step(selection, i) && xp_span_overlap(run->steps.items[i].span, selection->window);
        next = is_wanted ? batch_end(run, selection, i, end) : i + 1;
        ok = !is_wanted || xp_vec_push(&self->batches, (batch){i, next});
    }
    return ok;
}

static bool make_plan(plan *self, const xp_selection *selection) {
    bool ok = (self->unrecorded = calloc(self->run->steps.count + 1, sizeof *self->unrecorded));
    for (uint32_t host = 0; ok && host < self->run->hosts.count; host++)
        ok = !xp_selects_host(selection, host) || plan_host(self, selection, host);
    return ok;
}

static void free_plan(plan *self) {
    free(self->batches.items);
    free(self->unrecorded);
}

/* Takes batches until none is left. */
static bool visit_paths(plan *self, path_visitor *visit, void *context) {
    const xp_step *steps = self->run->steps.items;
    workspace room = {0};
    bool ok = true;
    for (size_t index; ok && (index = self->next++) < self->batches.count;) {
        batch taken = self->batches.items[index];
        xp_span window = steps[taken.first].span;
        for (uint32_t i = taken.first; i < taken.end; i++) window.end = XP_MAX(window.end, steps[i].span.end);
        ok = xp_dag_build(&room.graph, self->run, window, taken.end - 1);
        for (uint32_t i = taken.first; ok && i < taken.end; i++)
            ok =
                self->unrecorded[i] || (xp_dag_find_path(&room.graph, steps[i].span, steps[i].run_on > 0, &room.path) &&
                                        visit(context, &room, i));
    }
    free(room.path.items);
    xp_dag_free(&room.graph);
    return ok;
}

static const char *name_of(const xp_dag *graph, const xp_path_piece *piece) {
    if (piece->is_delay)
        return piece->cause == XP_CAUSE_LAUNCH ? "(starting the next work)" : "(queued, but held back)";
    const char *name = xp_dag_name(graph, piece->node);
    return name ? name : "(nothing recorded)";
}

static xp_event_ref event_of(const xp_dag *graph, const xp_path_piece *piece) {
    return piece->node->event == XP_NONE ? (xp_event_ref){0} : xp_run_event(graph->run, piece->node->event);
}

static bool is_on_device(const xp_dag *graph, const xp_path_piece *piece) {
    return piece->node->is_work && xp_run_event(graph->run, piece->node->event).track->device != XP_NONE;
}

static const xp_column path_columns[] = {
    XP_HOST_COLUMNS,
    {"step", XP_INTEGER, "The step, whose pieces add up to its length"},
    {"start_ps", XP_INTEGER, "When the piece began"},
    {"duration_ps", XP_INTEGER, "Its length"},
    {"cause", XP_TEXT, "One of the causes in the table steps"},
    {"side", XP_TEXT, "Host or device"},
    {"name", XP_TEXT, "The op or event"},
    {"track_id", XP_INTEGER, "Its track"},
    {"event_id", XP_INTEGER, "The event that it is part of, or comes before"},
    {0},
};

static bool list_pieces(void *out, const workspace *found, uint32_t step) {
    const xp_dag *graph = &found->graph;
    for (const xp_path_piece *piece = found->path.items; piece < found->path.items + found->path.count; piece++) {
        xp_event_ref event = event_of(graph, piece);
        xp_table_add(out, XP_HOST_CELLS(graph->run, graph->host), xp_integer(xp_step_number(graph->run, step)),
                     xp_integer(piece->span.start), xp_integer(piece->span.end - piece->span.start),
                     xp_string(xp_cause_names[piece->cause]), xp_side(is_on_device(graph, piece)),
                     xp_string(name_of(graph, piece)), event.track ? xp_integer(event.track->id) : xp_null(),
                     event.track ? xp_integer(piece->node->event) : xp_null());
    }
    return !((xp_table *)out)->failed;
}

static bool run_path(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    plan paths = {.run = run};
    bool ok = make_plan(&paths, selection);
    if (ok) ok = visit_paths(&paths, list_pieces, out);
    free_plan(&paths);
    return ok || xp_fail_memory(err);
}

static const xp_column op_columns[] = {
    {"side", XP_TEXT, "Host or device"},
    {"cause", XP_TEXT, "One of the causes in the table steps"},
    {"name", XP_TEXT, "The op or event"},
    {"path_us", XP_REAL, "Its time on the steps' critical paths"},
    {"path_percent", XP_REAL, "Its share of them"},
    {"first_start_ps", XP_INTEGER, "When it was first on one"},
    {0},
};

typedef struct {
    xp_sum time;
    const char *name;
    int64_t first_start;
    uint32_t first_step;
    uint8_t cause;
    bool on_device;
} op_time;

typedef struct {
    _Alignas(64) XP_VEC(op_time) ops;
    xp_map index_of_key;
} tally;

static inline bool add_time(tally *self, op_time more) {
    uint64_t key = (uintptr_t)more.name << 8 | (uint64_t)more.cause << 1 | more.on_device;
    uint32_t index = xp_map_get(&self->index_of_key, key);
    if (index == XP_NONE) {
        if (!xp_map_put(&self->index_of_key, key, (uint32_t)self->ops.count)) return false;
        return xp_vec_push(&self->ops, more);
    }
    op_time *op = &self->ops.items[index];
    op->time += more.time;
    if (more.first_step < op->first_step) {
        op->first_step = more.first_step;
        op->first_start = more.first_start;
    }
    return true;
}

static bool count_pieces(void *own, const workspace *found, uint32_t step) {
    for (const xp_path_piece *piece = found->path.items; piece < found->path.items + found->path.count; piece++)
        if (!add_time(own, (op_time){piece->span.end - piece->span.start, name_of(&found->graph, piece),
                                     piece->span.start, step, piece->cause, is_on_device(&found->graph, piece)}))
            return false;
    return true;
}

/* Each holds a graph, so more would cost too much memory. */
enum { MAX_COUNTERS = 4 };

typedef struct {
    tally tallies[MAX_COUNTERS];
    plan paths;
} counts;

static bool count_batches(void *context, size_t index, unsigned worker, xp_error *err) {
    (void)worker;
    counts *self = context;
    return visit_paths(&self->paths, count_pieces, &self->tallies[index]) || xp_fail_memory(err);
}

static void list_ops(const tally *all, xp_table *out) {
    xp_sum total = 0;
    for (size_t i = 0; i < all->ops.count; i++) total += all->ops.items[i].time;
    for (const op_time *op = all->ops.items; op < all->ops.items + all->ops.count; op++)
        xp_table_add(out, xp_side(op->on_device), xp_string(xp_cause_names[op->cause]), xp_string(op->name),
                     xp_microseconds(op->time), xp_percent((double)op->time, (double)total),
                     xp_integer(op->first_start));
    xp_table_sort(out, "path_us");
}

static bool run_ops(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    counts self = {.paths.run = run};
    bool ok = make_plan(&self.paths, selection);
    if (ok) ok = xp_parallel(XP_MIN(self.paths.batches.count, MAX_COUNTERS), count_batches, &self, &(xp_error){0});
    for (const tally *more = self.tallies + 1; more < self.tallies + MAX_COUNTERS; more++)
        for (size_t i = 0; ok && i < more->ops.count; i++) ok = add_time(self.tallies, more->ops.items[i]);
    if (ok) list_ops(self.tallies, out);
    for (tally *each = self.tallies; each < self.tallies + MAX_COUNTERS; each++) {
        free(each->ops.items);
        xp_map_free(&each->index_of_key);
    }
    free_plan(&self.paths);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_critical_path = {"critical_path", "The chain of work that set each step's length", path_columns,
                                      .run = run_path, XP_NO_STEPS_TO_EXPLAIN};
const xp_analysis xp_critical_ops = {"critical_ops", "The critical paths' time by op, largest first", op_columns,
                                     .run = run_ops, XP_NO_STEPS_TO_EXPLAIN};
