#include "analysis/analysis.h"
#include "analysis/steps/typical_steps.h"
#include "base/parallel.h"

#include <math.h>

enum { TRIED_OPS = 10, TRIED_SPEEDUP = 2 };

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"change", XP_TEXT, "none, without (a cause) or faster (an op)"},
    {"name", XP_TEXT, "The cause or op"},
    {"speedup", XP_REAL, "How many times as fast the op is"},
    {"step_us", XP_REAL, "Estimated: a replayed step, with its share of the time between steps"},
    {"saving_percent", XP_REAL, "Estimated: against the replay with no change"},
    {"measured_us", XP_REAL, "The same step as it was recorded"},
    {"first_step", XP_INTEGER, "The first of the steps that were replayed"},
    {"steps", XP_REAL, "How many were; less than 1 if a step has over a million events"},
    {0},
};

typedef struct {
    const char *kind;
    xp_text name;
    double speedup; /* NaN unless it is an op's */
    xp_change change;
    double length; /* replayed; NaN if nothing has that name */
} attempt;

typedef struct {
    xp_dag graph;
    xp_step_range steps;
    attempt attempts[1 + XP_CAUSE_COUNT + 1 + TRIED_OPS]; /* the first changes nothing */
    size_t count;
} trial;

static void add_change(trial *self, const char *kind, const char *name, xp_change change) {
    self->attempts[self->count++] = (attempt){kind, xp_text_of(name), NAN, .change = change};
}

static void add_speedup(trial *self, xp_text name, double factor) {
    self->attempts[self->count++] = (attempt){"faster", name, .speedup = factor};
}

static void add_row(xp_table *out, const trial *self, const attempt *tried) {
    const xp_run *run = self->graph.run;
    const xp_step *first = &run->steps.items[self->steps.first];
    double unchanged = self->attempts->length, count = xp_steps_covered(run, self->steps);
    double measured = (double)(self->graph.window.end - self->graph.window.start);
    xp_table_add(out, XP_HOST_CELLS(run, first->host), xp_string(tried->kind),
                 tried == self->attempts ? xp_null() : xp_table_text(out, tried->name), xp_real(tried->speedup),
                 xp_real(tried->length / count / 1e6), xp_percent(unchanged - tried->length, unchanged),
                 xp_real(measured / count / 1e6), xp_integer(first->number), xp_real(count));
}

static bool skips_any_wait(const xp_change *change, const xp_dag *graph, const xp_dag_node *node) {
    (void)change, (void)graph;
    return node->cause != XP_CAUSE_LAUNCH; /* a full queue still blocks */
}

static void add_causes(trial *self) {
    const xp_dag *graph = &self->graph;
    bool occurs[XP_CAUSE_COUNT] = {0}, has_waits = false;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        occurs[graph->nodes.items[i].cause] = true;
        has_waits |= graph->nodes.items[i].is_idle;
    }
    for (const xp_dag_work *work = graph->work.items; work < graph->work.items + graph->work.count; work++) {
        occurs[work->node.cause] = true;
        occurs[XP_CAUSE_OTHER] |= work->held && work->holder == XP_NONE;
    }
    for (xp_cause cause = XP_CAUSE_COMPUTE; cause < XP_CAUSE_COUNT; cause++)
        if (occurs[cause])
            add_change(self, "without", xp_cause_names[cause], (xp_change){.removed_causes = 1U << cause});
    if (has_waits) add_change(self, "without", "sync", (xp_change){.skips_wait = skips_any_wait});
}

typedef struct {
    bool *symbols; /* that have the name */
    bool *inside;  /* by id: events within an op or scope that has it */
    double factor;
} speedup;

static bool is_inside(const speedup *faster, const xp_dag_node *node) {
    uint32_t call = node->is_work ? ((const xp_dag_work *)node)->call : XP_NONE;
    return faster->inside[node->event] || (call != XP_NONE && faster->inside[call]);
}

static double time_factor_when_faster(const xp_change *change, const xp_dag *graph, const xp_dag_node *node) {
    (void)graph;
    const speedup *faster = change->context;
    if (node->symbol == XP_NONE) return 1;
    return faster->symbols[node->symbol] || is_inside(faster, node) ? 1 / faster->factor : 1;
}

static void mark_insides(speedup *faster, const xp_dag *graph, const xp_track *track) {
    const xp_events *events = &track->events;
    bool *inside = faster->inside + track->first_event;
    uint32_t end = xp_events_from(events, graph->window.end);
    for (uint32_t i = xp_events_open_at(events, graph->window.start); i < end; i++) {
        uint32_t parent = xp_event_parent(events, i);
        if (parent == XP_NONE) continue;
        xp_kind kind = xp_symbol_at(graph->run, events, parent)->kind;
        bool is_whole = kind == XP_KIND_COMPUTE || kind == XP_KIND_SCOPE;
        inside[i] = inside[parent] || (is_whole && faster->symbols[events->symbol[parent]]);
    }
}

static bool is_called(const xp_run *run, const xp_symbol *symbol, xp_text name) {
    const xp_op *op = symbol->op == XP_NONE ? &(const xp_op){0} : &run->ops.items[symbol->op];
    const char *const names[] = {symbol->label, op->name, op->type, op->instruction};
    for (size_t i = 0; i < XP_COUNT(names); i++)
        if (names[i] && xp_text_is(name, names[i])) return true;
    return false;
}

static bool replay_faster(const xp_dag *graph, attempt *tried) {
    const xp_run *run = graph->run;
    speedup faster = {calloc(run->symbols.count + 1, sizeof(bool)), calloc(run->event_count + 1, sizeof(bool)),
                      tried->speedup};
    bool ok = faster.symbols && faster.inside, is_known = false;
    for (size_t i = 0; ok && i < run->symbols.count; i++)
        is_known |= faster.symbols[i] = is_called(run, &run->symbols.items[i], tried->name);
    for (size_t i = 0; is_known && i < run->tracks.count; i++)
        if (run->tracks.items[i]->host == graph->host) mark_insides(&faster, graph, run->tracks.items[i]);
    tried->length =
        is_known ? xp_dag_replay(graph, &(xp_change){.time_factor = time_factor_when_faster, .context = &faster}) : NAN;
    free(faster.symbols);
    free(faster.inside);
    return ok && (!is_known || !isnan(tried->length));
}

static bool replay(void *context, size_t index, unsigned worker, xp_error *err) {
    (void)worker;
    trial *self = context;
    attempt *tried = &self->attempts[index];
    bool ok = isnan(tried->speedup) ? !isnan(tried->length = xp_dag_replay(&self->graph, &tried->change))
                                    : replay_faster(&self->graph, tried);
    return ok || xp_fail_memory(err);
}

/* Keyed so that the longest sorts first. */
static bool rank_ops(const trial *self, xp_pairs *ops) {
    const xp_step *last = &self->graph.run->steps.items[self->steps.first + self->steps.count - 1];
    xp_dag_path path = {0};
    xp_map index_of_name = {0};
    bool ok = xp_dag_find_path(&self->graph, self->graph.window, last->run_on > 0 && !self->steps.is_partial, &path);
    for (size_t i = 0; ok && i < path.count; i++) {
        const xp_path_piece *piece = &path.items[i];
        const char *name = xp_dag_name(&self->graph, piece->node);
        if (!name || piece->is_delay) continue;
        uint32_t index = xp_map_get(&index_of_name, (uintptr_t)name);
        if (index == XP_NONE) {
            ok = xp_map_put(&index_of_name, (uintptr_t)name, index = (uint32_t)ops->count);
            if (ok) ok = xp_vec_push(ops, (xp_pair){UINT64_MAX, piece->node->symbol});
        }
        if (ok) ops->items[index].key -= (uint64_t)(piece->span.end - piece->span.start);
    }
    xp_sort_pairs(ops->items, ops->count);
    xp_map_free(&index_of_name);
    free(path.items);
    return ok;
}

static bool add_longest_ops(trial *self) {
    xp_pairs ops = {0};
    bool ok = rank_ops(self, &ops);
    for (size_t i = 0; ok && i < XP_MIN(ops.count, TRIED_OPS); i++)
        add_speedup(self, xp_text_of(xp_dag_name(&self->graph, &(xp_dag_node){.symbol = (uint32_t)ops.items[i].value})),
                    TRIED_SPEEDUP);
    free(ops.items);
    return ok;
}

static bool parse_speedup(const char *text, xp_text *name, double *factor) {
    const char *equals = strrchr(text, '=');
    char *end;
    if (!equals || equals == text) return false;
    *name = (xp_text){text, (size_t)(equals - text)};
    *factor = strtod(equals + 1, &end);
    return !*end && *factor >= 1e-3;
}

bool xp_check_speedup(const char *faster, xp_error *err) {
    if (!faster || !*faster || parse_speedup(faster, &(xp_text){0}, &(double){0})) return true;
    return xp_fail(err, XP_INVALID, "\"%s\" should be a name and how many times as fast, as in aten::mm=2", faster);
}

static bool try_changes(trial *self, const char *asked, xp_table *out) {
    xp_text name;
    double factor;
    bool is_asked = asked && parse_speedup(asked, &name, &factor);
    add_change(self, "none", "", (xp_change){0});
    if (is_asked) add_speedup(self, name, factor);
    else add_causes(self);
    if (!is_asked && !add_longest_ops(self)) return false;
    if (!xp_parallel(self->count, replay, self, &(xp_error){0})) return false;
    for (size_t i = is_asked; i < self->count; i++)
        if (!isnan(self->attempts[i].length)) add_row(out, self, &self->attempts[i]);
    return true;
}

static bool run_what_if(const xp_run *run, const xp_selection *selection, xp_table_options options, xp_table *out,
                        xp_error *err) {
    bool ok = true;
    for (uint32_t host = 0; ok && host < run->hosts.count; host++) {
        trial self = {0};
        ok = !xp_selects_host(selection, host) || xp_find_typical_steps(run, selection, host, &self.steps);
        if (!ok || !self.steps.count) continue;
        ok = xp_dag_of_steps(&self.graph, run, self.steps);
        if (ok) ok = try_changes(&self, options.faster, out);
        xp_dag_free(&self.graph);
    }
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_what_if = {"what_if", "Estimated step times with one cause removed or one op made faster", columns,
                                .if_empty = "There is no step to replay, or no op, type or kernel has that name.",
                                .run_with = run_what_if};
