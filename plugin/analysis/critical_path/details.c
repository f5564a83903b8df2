/* What each node's time went to, beyond what its event's kind says. A long call may be something else than it seems: a
 * launch may be the profiler's work or the loading of its kernel, and a wait may be for nothing that the trace shows.
 */
#include "analysis/critical_path/graph.h"
#include "model/flows.h"

#define LONG_PS INT64_C(1000000000)

int64_t xp_overhead_in(const xp_dag *graph, xp_span span, xp_trait trait) {
    const xp_dag_overhead *all = graph->overheads.items;
    size_t first = 0;
    int64_t time = 0;
    XP_BISECT(first, graph->overheads.count, i, all[i].span.start < span.start);
    for (size_t i = first - (first > 0); i < graph->overheads.count && all[i].span.start < span.end; i++)
        if (all[i].trait == trait) time = XP_MIN(time, XP_TIME_LIMIT) + xp_span_overlap(all[i].span, span);
    return XP_MIN(time, XP_TIME_LIMIT);
}

static bool launches_first_of_its_name(const xp_run *run, uint32_t call) {
    xp_links links = xp_links_from(run, call, call + 1);
    if (links.count != 1) return false;
    xp_event_ref kernel = xp_run_event(run, links.items->to);
    const xp_events *events = &kernel.track->events;
    const xp_symbol *symbol = xp_symbol_at(run, events, kernel.index);
    for (uint32_t i = kernel.index; i--;)
        if (xp_symbol_at(run, events, i)->name == symbol->name) return false;
    return symbol->is_kernel;
}

static bool loads_code(const xp_dag *graph, const xp_dag_node *node, const xp_symbol *symbol) {
    int64_t length = xp_dag_length(node);
    if (symbol->trait == XP_LOADS_CODE || 2 * xp_overhead_in(graph, node->span, XP_LOADS_CODE) >= length) return true;
    return length >= LONG_PS && symbol->kind == XP_KIND_LAUNCH && symbol->trait != XP_CALLS_COPY &&
           launches_first_of_its_name(graph->run, node->event);
}

static void relabel(xp_dag_node *node, xp_cause cause, xp_detail detail) {
    node->cause = (uint8_t)cause;
    node->detail = (uint8_t)detail;
}

static void describe_long_call(const xp_dag *graph, xp_dag_node *node, const xp_symbol *symbol) {
    int64_t length = xp_dag_length(node);
    bool has_device = graph->run->hosts.items[graph->host].has_device_work, is_long = length >= LONG_PS;
    if (symbol->trait == XP_PROFILES || 2 * xp_overhead_in(graph, node->span, XP_PROFILES) >= length)
        relabel(node, XP_CAUSE_OTHER, XP_IN_PROFILER);
    else if (loads_code(graph, node, symbol)) relabel(node, XP_CAUSE_OTHER, XP_IN_LOADING);
    else if (symbol->trait == XP_CALLS_COPY) relabel(node, XP_CAUSE_COPY, XP_IN_TRANSFER);
    else if (symbol->trait == XP_AWAITS_DEVICE) relabel(node, XP_CAUSE_OTHER, XP_UNSEEN);
    else if (is_long && has_device && symbol->kind == XP_KIND_SYNC) relabel(node, XP_CAUSE_OTHER, XP_HOST_AT_REST);
    else if (is_long && symbol->kind == XP_KIND_COLLECTIVE) relabel(node, XP_CAUSE_COLLECTIVE, XP_PLAIN_TIME);
}

/* As when a layer's bias is spread over its result. */
static bool is_part_of_product(const xp_dag *graph, const xp_dag_node *node) {
    xp_event_ref event = xp_run_event(graph->run, node->event);
    uint32_t parent = xp_event_parent(&event.track->events, event.index);
    return parent != XP_NONE && xp_symbol_at(graph->run, &event.track->events, parent)->signs & XP_SIGN_OF_PRODUCT;
}

static void describe_on_host(const xp_dag *graph, xp_dag_node *node) {
    const xp_symbol *symbol = xp_dag_symbol(graph, node);
    if (!symbol) {
        if (!graph->survey->shows_host) node->detail = XP_UNSEEN;
        return;
    }
    if (node->cause == XP_CAUSE_INPUT || node->cause == XP_CAUSE_COMPILE) return;
    if (symbol->trait == XP_COLLECTS_GARBAGE) node->detail = XP_IN_GARBAGE;
    else if ((symbol->trait == XP_MOVES_DATA && !is_part_of_product(graph, node)) || node->cause == XP_CAUSE_COPY)
        node->detail = XP_IN_TRANSFER;
    else if (node->cause == XP_CAUSE_COMPUTE && xp_dag_length(node) < XP_TINY_OP_PS) node->detail = XP_IN_TINY_OP;
    bool is_host_time = node->cause == XP_CAUSE_HOST || node->cause == XP_CAUSE_LAUNCH;
    if (is_host_time && xp_dag_length(node) >= XP_SUSPECT_PS) describe_long_call(graph, node, symbol);
}

static bool could_be_overhead(const xp_dag *graph, const xp_dag_node *node) {
    bool is_on_host = node->cause == XP_CAUSE_HOST || node->cause == XP_CAUSE_OTHER || node->cause == XP_CAUSE_LAUNCH;
    if (!is_on_host || node->is_idle || node->detail != XP_PLAIN_TIME) return false;
    const xp_symbol *symbol = xp_dag_symbol(graph, node);
    if (!symbol) return true;
    return symbol->kind != XP_KIND_SYNC && symbol->trait != XP_AWAITS_RESULT && symbol->trait != XP_RUNS_ONE_OP;
}

static bool handles_an_op(const xp_dag *graph, const xp_dag_node *node) {
    const xp_symbol *symbol = xp_dag_symbol(graph, node);
    return symbol && (symbol->trait || symbol->kind == XP_KIND_LAUNCH || xp_kind_is_work(symbol->kind));
}

/* Outside any loop, and in a server, a long time in which nothing was recorded may be idleness. */
static void find_overheads(xp_dag *graph) {
    xp_dag_node *nodes = graph->nodes.items;
    const xp_host *host = &graph->run->hosts.items[graph->host];
    bool may_rest = host->loop.evidence == XP_NO_LOOP || host->shows_only_runs || graph->run->serving.replaces_steps;
    for (size_t first = 0, end; first < graph->nodes.count; first = end) {
        end = first + 1;
        if (!could_be_overhead(graph, &nodes[first])) continue;
        bool is_alone = handles_an_op(graph, &nodes[first]);
        while (!is_alone && end < graph->nodes.count && could_be_overhead(graph, &nodes[end]) &&
               !handles_an_op(graph, &nodes[end]))
            end++;
        bool is_long =
            nodes[end - 1].span.end - nodes[first].span.start >= LONG_PS && nodes[first].cause != XP_CAUSE_LAUNCH;
        for (xp_dag_node *node = nodes + first; node < nodes + end; node++)
            node->detail = !is_long                              ? XP_BETWEEN_OPS
                           : may_rest && node->symbol == XP_NONE ? XP_HOST_AT_REST
                                                                 : XP_IN_OWN_CODE;
    }
}

static xp_detail detail_of_work(const xp_dag *graph, const xp_dag_node *node) {
    const xp_symbol *symbol = xp_dag_symbol(graph, node);
    if (symbol->product == XP_PRODUCT_ON_CORES) return XP_ON_CORES;
    if (node->cause != XP_CAUSE_COPY) return XP_PLAIN_TIME;
    const xp_op *op = symbol->op == XP_NONE ? NULL : &graph->run->ops.items[symbol->op];
    /* An instruction on a TPU is no copy that a call asked for, and so has no launch. */
    bool is_compiled = op && (op->program || (op->expression && !symbol->launch));
    return is_compiled && symbol->trait != XP_COPIES_IN && symbol->trait != XP_COPIES_OUT ? XP_IN_PROGRAM
                                                                                          : XP_IN_TRANSFER;
}

void xp_find_details(xp_dag *graph) {
    for (xp_dag_node *node = graph->nodes.items; node < graph->nodes.items + graph->nodes.count; node++)
        if (!node->is_idle) describe_on_host(graph, node);
    find_overheads(graph);
    for (xp_dag_work *work = graph->work.items; work < graph->work.items + graph->work.count; work++)
        work->node.detail = (uint8_t)detail_of_work(graph, &work->node);
}
