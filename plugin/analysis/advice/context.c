/* What all rules start from. */
#include "analysis/advice/rule.h"

#include <math.h>

#define LONG_STRETCH_PS INT64_C(1000000000)

static size_t row_in_ranks(const xp_advice_context *self, uint32_t host) {
    for (size_t row = 0; self->ranks.columns && row < xp_table_rows(&self->ranks); row++)
        if (xp_is_row_of_host(&self->ranks, row, &self->run->hosts.items[host])) return row;
    return XP_NONE;
}

size_t xp_straggler_row(const xp_advice_context *self) {
    for (size_t row = 0; self->ranks.columns && row < xp_table_rows(&self->ranks); row++)
        if (xp_table_number(&self->ranks, row, "straggler") > 0) return row;
    return XP_NONE;
}

/* The others wait for a straggler, so only its steps show what sets the pace. */
static bool choose_host(xp_advice_context *self) {
    const xp_run *run = self->run;
    xp_selection all_hosts = *self->selection;
    all_hosts.hosts = NULL;
    if (run->hosts.count > 1 && !xp_analyse(&xp_ranks, run, &all_hosts, &self->ranks, &(xp_error){0})) return false;
    size_t slow = xp_straggler_row(self);
    uint32_t first = 0;
    for (uint32_t host = 0; slow != XP_NONE && host < run->hosts.count; host++)
        if (xp_selects_host(self->selection, host) && xp_is_row_of_host(&self->ranks, slow, &run->hosts.items[host]))
            first = host;
    for (uint32_t host = first; host < run->hosts.count && !self->steps.count; host++)
        if (xp_selects_host(self->selection, host) &&
            !xp_find_typical_steps(run, self->selection, self->host = host, &self->steps))
            return false;
    return true;
}

static bool could_be_overhead(const xp_dag_node *node, const xp_symbol *symbol) {
    bool is_on_host = node->cause == XP_CAUSE_HOST || node->cause == XP_CAUSE_OTHER || node->cause == XP_CAUSE_LAUNCH;
    if (!is_on_host || node->is_idle) return false;
    return !symbol || (symbol->kind != XP_KIND_SYNC && (!symbol->trait || symbol->trait == XP_DISPATCHES_ONE_OP));
}

static bool handles_an_op(const xp_symbol *symbol) {
    return symbol && (symbol->trait || symbol->kind == XP_KIND_LAUNCH || xp_kind_is_work(symbol->kind));
}

static void find_overheads(xp_advice_context *self) {
    const xp_dag *graph = &self->graph;
    const xp_dag_node *nodes = graph->nodes.items;
    for (size_t first = 0, end; first < graph->nodes.count; first = end) {
        const xp_symbol *symbol = xp_dag_symbol(graph, &nodes[first]);
        end = first + 1;
        if (!could_be_overhead(&nodes[first], symbol)) continue;
        for (bool is_alone = handles_an_op(symbol); !is_alone && end < graph->nodes.count; end++) {
            symbol = xp_dag_symbol(graph, &nodes[end]);
            if (!could_be_overhead(&nodes[end], symbol) || handles_an_op(symbol)) break;
        }
        bool is_long = nodes[end - 1].span.end - nodes[first].span.start >= LONG_STRETCH_PS;
        memset(self->overheads + first, is_long ? XP_OWN_CODE : XP_BETWEEN_OPS, end - first);
    }
}

/* An op that calls others is tiny if it never goes long without a call. */
static bool is_tiny(const xp_events *events, uint32_t op) {
    int64_t last = events->start[op];
    for (uint32_t i = op + 1; xp_event_continues(events, op, i); last = events->start[i++])
        if (events->start[i] - last >= XP_TINY_OP_PS) return false;
    return xp_event_end(events, op) - last < XP_TINY_OP_PS;
}

/* Counts only the outermost of each sort. Beside a device, the ops that count are its kernels. */
static void count_calls(xp_advice_context *self, const xp_track *track) {
    const xp_events *events = &track->events;
    bool has_ops = (track->device != XP_NONE) == self->run->hosts.items[self->host].has_device_work;
    int64_t op_until = 0, call_until = 0;
    uint32_t end = xp_events_from(events, self->graph.window.end);
    for (uint32_t i = xp_events_from(events, self->graph.window.start); i < end; i++) {
        const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
        if (symbol->kind == XP_KIND_PIPELINE || symbol->kind == XP_KIND_INPUT || symbol->kind == XP_KIND_COMPILE) {
            op_until = call_until = XP_MAX(call_until, xp_event_end(events, i));
        } else if (symbol->trait == XP_DISPATCHES_ONE_OP || symbol->trait == XP_ENTERS_GRAPH) {
            if (events->start[i] < call_until) continue;
            ++*(symbol->trait == XP_ENTERS_GRAPH ? &self->graphs : &self->dispatches);
            /* What follows a break in a graph is called from inside the piece before it. */
            if (symbol->trait != XP_ENTERS_GRAPH) call_until = xp_event_end(events, i);
        } else if (has_ops && symbol->kind == XP_KIND_COMPUTE && events->start[i] >= op_until) {
            self->ops++;
            self->tiny_ops += is_tiny(events, i);
            op_until = xp_event_end(events, i);
        }
    }
}

static double wait_share_of(const xp_advice_context *self) {
    size_t row = row_in_ranks(self, self->host);
    if (row == XP_NONE) return 0;
    double wait = xp_table_number(&self->ranks, row, "exposed_wait_us");
    return wait > 0 ? wait / (wait + xp_table_number(&self->ranks, row, "transfer_us")) : 0;
}

bool xp_advice_context_open(xp_advice_context *self, const xp_run *run, const xp_selection *selection) {
    *self = (xp_advice_context){run, .selection = selection};
    if (!choose_host(self)) return false;
    if (!self->steps.count) return true;
    bool runs_on = run->steps.items[self->steps.first + self->steps.count - 1].run_on > 0;
    if (!xp_dag_of_steps(&self->graph, run, self->steps)) return false;
    if (!xp_dag_find_path(&self->graph, self->graph.window, runs_on && !self->steps.is_partial, &self->path))
        return false;
    if (!(self->overheads = calloc(self->graph.nodes.count + 1, 1))) return false;
    find_overheads(self);
    self->wait_share = wait_share_of(self);
    for (size_t i = 0; i < run->tracks.count; i++)
        if (run->tracks.items[i]->host == self->host) count_calls(self, run->tracks.items[i]);
    double *const counts[] = {&self->dispatches, &self->ops, &self->tiny_ops, &self->graphs};
    for (size_t i = 0; i < XP_COUNT(counts); i++) *counts[i] /= xp_steps_covered(run, self->steps);
    self->replayed = xp_dag_replay(&self->graph, &(xp_change){0});
    return !isnan(self->replayed);
}

void xp_advice_context_free(xp_advice_context *self) {
    xp_table_free(&self->ranks);
    xp_dag_free(&self->graph);
    free(self->path.items);
    free(self->overheads);
}

xp_overhead xp_overhead_of(const xp_change *change, const xp_dag_node *node) {
    const xp_advice_context *self = change->context;
    return node->is_work ? XP_NO_OVERHEAD : self->overheads[node - self->graph.nodes.items];
}

double xp_less_overhead(const xp_change *change, const xp_dag *graph, const xp_dag_node *node) {
    (void)graph;
    return xp_overhead_of(change, node) == XP_BETWEEN_OPS ? 1.0 / XP_HOST_SPEEDUP : 1;
}
