/* The critical path's two tables. */
#include "analysis/analysis.h"
#include "analysis/path/typical.h"
#include "analysis/windows.h"

typedef struct {
    const xp_run *run;
    xp_table *out;
    xp_map row_of_key;
    xp_sum total;
} listing;

typedef bool piece_visitor(listing *self, const xp_dag *graph, uint32_t step, const xp_piece *piece);

/* Neighbouring steps share a graph, so that each sees the work that the one before left queued. */
static uint32_t batch_end(const xp_run *run, const xp_selection *selection, uint32_t first, uint32_t end) {
    enum { MOST_STEPS = 64 };
    const xp_step *steps = run->steps.items;
    uint32_t next = first + 1;
    while (next < end && next - first < MOST_STEPS && xp_selects_step(selection, next) &&
           !xp_is_crowded(run, steps[first].host, (xp_span){steps[first].span.start, steps[next].span.end}))
        next++;
    return next;
}

static bool visit_batch(listing *self, uint32_t first, uint32_t end, const bool *unrecorded, piece_visitor *visit) {
    const xp_step *steps = self->run->steps.items;
    xp_span window = steps[first].span;
    for (uint32_t i = first; i < end; i++) window.end = XP_MAX(window.end, steps[i].span.end);
    xp_dag graph;
    xp_path path = {0};
    bool ok = xp_dag_build(&graph, self->run, window, end - 1);
    for (uint32_t i = first; ok && i < end; i++) {
        if (unrecorded[i - first]) continue;
        ok = xp_dag_path(&graph, steps[i].span, steps[i].run_on > 0, &path);
        for (size_t piece = 0; ok && piece < path.count; piece++) ok = visit(self, &graph, i, &path.items[piece]);
    }
    free(path.items);
    xp_dag_free(&graph);
    return ok;
}

static bool visit_paths(listing *self, const xp_selection *selection, piece_visitor *visit) {
    const xp_run *run = self->run;
    bool ok = true;
    for (uint32_t host = 0; ok && host < run->hosts.count; host++) {
        if (!xp_selects_host(selection, host)) continue;
        uint32_t first = run->hosts.items[host].first_step, end = first + run->hosts.items[host].step_count;
        bool *unrecorded = xp_steps_outside_windows(run, host);
        ok = unrecorded;
        for (uint32_t i = first, next; ok && i < end; i = next) {
            bool is_wanted =
                xp_selects_step(selection, i) && xp_span_overlap(run->steps.items[i].span, selection->window);
            next = is_wanted ? batch_end(run, selection, i, end) : i + 1;
            ok = !is_wanted || visit_batch(self, i, next, unrecorded + (i - first), visit);
        }
        free(unrecorded);
    }
    return ok;
}

static const char *name_of(const xp_dag *graph, const xp_piece *piece) {
    if (piece->is_delay)
        return piece->cause == XP_CAUSE_LAUNCH ? "(starting the next work)" : "(queued, but held back)";
    const char *name = xp_dag_name(graph, piece->node);
    return name ? name : "(nothing recorded)";
}

static xp_event event_of(const xp_dag *graph, const xp_piece *piece) {
    return piece->node->event == XP_NONE ? (xp_event){0} : xp_run_event(graph->run, piece->node->event);
}

static xp_value side_of(xp_event event) { return xp_side(event.track && event.track->device != XP_NONE); }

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

static bool list_piece(listing *self, const xp_dag *graph, uint32_t step, const xp_piece *piece) {
    xp_event event = event_of(graph, piece);
    xp_table_add(self->out, XP_HOST_CELLS(self->run, graph->host), xp_integer(xp_step_number(self->run, step)),
                 xp_integer(piece->span.start), xp_integer(piece->span.end - piece->span.start),
                 xp_string(xp_cause_names[piece->cause]), side_of(event), xp_string(name_of(graph, piece)),
                 event.track ? xp_integer(event.track->id) : xp_null(),
                 event.track ? xp_integer(piece->node->event) : xp_null());
    return !self->out->failed;
}

static bool run_path(const xp_run *run, const xp_selection *selection, xp_table *out) {
    return visit_paths(&(listing){run, .out = out}, selection, list_piece);
}

enum { SIDE, CAUSE, NAME, TIME, PERCENT, START };

static const xp_column op_columns[] = {
    [SIDE] = {"side", XP_TEXT, "Host or device"},
    [CAUSE] = {"cause", XP_TEXT, "One of the causes in the table steps"},
    [NAME] = {"name", XP_TEXT, "The op or event"},
    [TIME] = {"path_us", XP_REAL, "Its time on the steps' critical paths"},
    [PERCENT] = {"path_percent", XP_REAL, "Its share of them"},
    [START] = {"first_start_ps", XP_INTEGER, "When it was first on one"},
    {0},
};

static bool count_piece(listing *self, const xp_dag *graph, uint32_t step, const xp_piece *piece) {
    (void)step;
    const char *name = name_of(graph, piece);
    xp_value side = side_of(event_of(graph, piece));
    uint64_t key = xp_hash_pair((uintptr_t)name, (uint64_t)piece->cause << 8 | (uint8_t)*side.text);
    uint32_t row = xp_map_get(&self->row_of_key, key);
    if (row == XP_NONE) {
        row = (uint32_t)xp_table_rows(self->out);
        xp_table_add(self->out, side, xp_string(xp_cause_names[piece->cause]), xp_string(name), xp_real(0), xp_null(),
                     xp_integer(piece->span.start));
        if (self->out->failed || !xp_map_put(&self->row_of_key, key, row)) return false;
    }
    xp_table_row(self->out, row)[TIME].real += (double)(piece->span.end - piece->span.start);
    self->total += piece->span.end - piece->span.start;
    return true;
}

static bool run_ops(const xp_run *run, const xp_selection *selection, xp_table *out) {
    listing self = {run, .out = out};
    bool ok = visit_paths(&self, selection, count_piece);
    for (size_t i = 0; ok && i < xp_table_rows(out); i++) {
        xp_value *row = xp_table_row(out, i);
        row[PERCENT] = xp_percent(row[TIME].real, (double)self.total);
        row[TIME].real /= 1e6;
    }
    if (ok) xp_table_sort(out, "path_us");
    xp_map_free(&self.row_of_key);
    return ok;
}

const xp_analysis xp_critical_path = {"critical_path", "The chain of work that set each step's length", path_columns,
                                      run_path, XP_NO_STEPS_TO_EXPLAIN};
const xp_analysis xp_critical_ops = {"critical_ops", "The critical paths' time by op, largest first", op_columns,
                                     run_ops, XP_NO_STEPS_TO_EXPLAIN};
