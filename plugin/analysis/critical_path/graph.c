/* The lanes of work, and the dependencies between them and the host's. */
#include "analysis/critical_path/graph.h"

#include "analysis/device/gap_causes.h"

#define MICROSECONDS(count) ((count) * INT64_C(1000000))

/* A launch that takes this long is waiting for room in the queue, and other host code may be waiting for a result. */
#define SUSPECT_PS MICROSECONDS(100)
/* Work that starts this much later than it could have was waiting for something else. */
#define LATE_PS MICROSECONDS(10)

typedef struct {
    xp_dag *graph;
    xp_pairs found;       /* the work's starts and ids */
    XP_VEC(int64_t) ends; /* the work's, ascending */
    xp_pairs by_end;      /* the same, with each one's index */
} builder;

void xp_dag_free(xp_dag *graph) {
    free(graph->nodes.items);
    free(graph->work.items);
}

const char *xp_dag_name(const xp_dag *graph, const xp_dag_node *node) {
    const xp_symbol *symbol = xp_dag_symbol(graph, node);
    if (!symbol) return NULL;
    const char *name = symbol->op == XP_NONE ? NULL : xp_op_name(&graph->run->ops.items[symbol->op]);
    return name ? name : symbol->label;
}

uint32_t xp_dag_at(const xp_dag *graph, int64_t time) {
    size_t low = 0;
    XP_BISECT(low, graph->nodes.count - 1, i, graph->nodes.items[i].span.end <= time);
    return (uint32_t)low;
}

static bool find_work(builder *self, xp_track *track) {
    const xp_events *events = &track->events;
    xp_span window = self->graph->window;
    uint32_t i = xp_events_open_at(events, window.start);
    while (i && xp_event_end(events, i - 1) > window.start) i--;
    for (; i < events->count && events->start[i] < window.end; i++)
        if ((track->device != XP_NONE || xp_kind_is_work(xp_symbol_at(self->graph->run, events, i)->kind)) &&
            xp_span_overlap(xp_event_span(events, i), window) &&
            xp_runs_apart(self->graph->run, (xp_event_ref){track, i}) &&
            !xp_vec_push(&self->found, (xp_pair){(uint64_t)events->start[i], track->first_event + i}))
            return false;
    return true;
}

static xp_cause cause_of_work(xp_kind kind) {
    if (kind == XP_KIND_INPUT) return XP_CAUSE_INPUT;
    return kind == XP_KIND_COLLECTIVE ? XP_CAUSE_COLLECTIVE : kind == XP_KIND_COPY ? XP_CAUSE_COPY : XP_CAUSE_COMPUTE;
}

static int64_t end_of(const xp_dag *graph, uint32_t work) {
    return work == XP_NONE ? INT64_MIN : graph->work.items[work].node.span.end;
}

/* Work that overlaps the work before it in its lane counts from where that ends. The host's pool is one lane. */
static bool fill_lanes(builder *self) {
    xp_dag *graph = self->graph;
    const xp_run *run = graph->run;
    xp_map last_in_lane = {0};
    bool ok = true;
    xp_sort_pairs(self->found.items, self->found.count);
    for (size_t i = 0; ok && i < self->found.count; i++) {
        uint32_t id = (uint32_t)self->found.items[i].value;
        xp_event_ref event = xp_run_event(run, id);
        uint32_t lane = event.track->device == XP_NONE ? XP_NONE : event.track->id;
        uint32_t previous = xp_map_get(&last_in_lane, lane), symbol = event.track->events.symbol[event.index];
        xp_span span = xp_event_span(&event.track->events, event.index);
        span.start = XP_MAX(span.start, XP_MAX(graph->window.start, end_of(graph, previous)));
        span.end = XP_MIN(span.end, graph->window.end);
        if (span.start >= span.end) continue;
        xp_dag_node node = {span, id, symbol, XP_NONE, cause_of_work(run->symbols.items[symbol].kind), .is_work = true};
        ok = xp_map_put(&last_in_lane, lane, (uint32_t)graph->work.count);
        if (ok) ok = xp_vec_push(&self->by_end, (xp_pair){(uint64_t)span.end, graph->work.count});
        if (ok) ok = xp_vec_push(&graph->work, (xp_dag_work){node, previous, .launcher = XP_NONE, .holder = XP_NONE});
    }
    xp_map_free(&last_in_lane);
    xp_sort_pairs(self->by_end.items, self->by_end.count);
    for (size_t i = 0; ok && i < self->by_end.count; i++)
        ok = xp_vec_push(&self->ends, (int64_t)self->by_end.items[i].key);
    return ok;
}

/* XP_NONE if no work had ended by then. */
static uint32_t last_ended_by(const builder *self, int64_t time) {
    size_t count = xp_lower_bound(self->ends.items, self->ends.count, time + 1);
    return count ? (uint32_t)self->by_end.items[count - 1].value : XP_NONE;
}

/* When it was recorded to start, before its lane pushed it back. */
static int64_t true_start(const builder *self, uint32_t work) {
    xp_event_ref event = xp_run_event(self->graph->run, self->graph->work.items[work].node.event);
    return event.track->events.start[event.index];
}

/* Host code that is no sync is taken to wait if it ends soon after all work has, and mostly overlapped it. */
static bool ends_with_work(const builder *self, xp_span span, uint32_t work) {
    const xp_dag *graph = self->graph;
    int64_t end = end_of(graph, work);
    bool is_last = work + 1 == graph->work.count || true_start(self, work + 1) >= span.end;
    return is_last && span.end - end <= XP_MIN((end - span.start) / 4, 5 * SUSPECT_PS);
}

static uint32_t awaited_by(const builder *self, const xp_dag_node *node) {
    const xp_dag *graph = self->graph;
    const xp_symbol *symbol = xp_dag_symbol(graph, node);
    bool is_sync = symbol && symbol->kind == XP_KIND_SYNC, is_launch = node->cause == XP_CAUSE_LAUNCH;
    bool may_wait = node->cause == XP_CAUSE_HOST || node->cause == XP_CAUSE_OTHER || is_launch;
    if (!is_sync && (!may_wait || xp_dag_length(node) < SUSPECT_PS)) return XP_NONE;
    uint32_t work = last_ended_by(self, node->span.end);
    if (is_sync || work == XP_NONE) return work;
    if (is_launch && node->span.end - end_of(graph, work) < SUSPECT_PS) return work;
    return ends_with_work(self, node->span, work) ? work : XP_NONE;
}

/* Splits each wait in two: idle until the work ends, and then what it takes to go on. */
static bool find_waits(const builder *self) {
    xp_dag *graph = self->graph;
    size_t count = graph->nodes.count, waits = 0;
    for (xp_dag_node *node = graph->nodes.items; node < graph->nodes.items + count; node++)
        waits += end_of(graph, node->awaited = awaited_by(self, node)) > node->span.start;
    if (!xp_vec_reserve(&graph->nodes, count + waits)) return false;
    graph->nodes.count += waits;
    for (xp_dag_node *nodes = graph->nodes.items; waits && count--;) {
        xp_dag_node node = nodes[count],
                    idle = {node.span, node.event, node.symbol, XP_NONE, node.cause, .is_idle = true};
        idle.span.end = node.span.start = XP_MAX(node.span.start, end_of(graph, node.awaited));
        nodes[count + waits] = node;
        if (xp_dag_length(&idle)) nodes[count + --waits] = idle;
    }
    return true;
}

/* A pool may be handed a program before it is compiled. Returns the end of any compiling in the work's wait. */
static int64_t after_compiling(const xp_dag *graph, xp_span wait, int64_t otherwise) {
    if (wait.end - wait.start < XP_TURNAROUND_PS) return otherwise;
    const xp_dag_node *nodes = graph->nodes.items;
    for (uint32_t i = xp_dag_at(graph, wait.end - 1); i != XP_NONE && nodes[i].span.end > wait.start; i--)
        if (nodes[i].cause == XP_CAUSE_COMPILE) return XP_MIN(nodes[i].span.end, wait.end);
    return otherwise;
}

/* Work with no known launch that follows a pause is taken to have just been launched. */
static void find_launcher(xp_dag *graph, xp_dag_work *work) {
    xp_event_ref event = xp_run_event(graph->run, work->node.event), call = xp_launch_of(graph->run, event);
    int64_t start = work->node.span.start, launched = start;
    work->call = call.track ? xp_event_id(call) : XP_NONE;
    if (call.track) launched = XP_MIN(xp_event_end(&call.track->events, call.index), start);
    else if (end_of(graph, work->previous) > start - XP_TURNAROUND_PS) return;
    if (event.track->device == XP_NONE)
        launched = after_compiling(graph, (xp_span){XP_MAX(launched, end_of(graph, work->previous)), start}, launched);
    if (launched <= graph->window.start) return;
    work->launcher = xp_dag_at(graph, launched - 1);
    const xp_dag_node *launcher = &graph->nodes.items[work->launcher];
    /* An idle host launches nothing, so the work was already queued when it began to wait. */
    work->launch_offset = launcher->is_idle ? 0 : launched - launcher->span.start;
}

typedef struct {
    int64_t total, count;
} mean;

static void link_work(const builder *self) {
    xp_dag *graph = self->graph;
    mean after_launch = {0}, after_work = {0};
    uint32_t collective = XP_NONE; /* of those so far, the last to end */
    for (uint32_t i = 0; i < graph->work.count; i++) {
        xp_dag_work *work = &graph->work.items[i];
        find_launcher(graph, work);
        int64_t start = work->node.span.start, launched = xp_work_launched(graph, work);
        int64_t ready = XP_MAX(XP_MAX(launched, end_of(graph, work->previous)), graph->window.start);
        uint32_t other = start - ready > LATE_PS ? last_ended_by(self, start) : XP_NONE;
        if (other < i && end_of(graph, other) > ready) ready = end_of(graph, work->node.awaited = other);
        mean *delays = ready == launched ? &after_launch : &after_work;
        if (start - ready >= XP_TURNAROUND_PS) work->held = start - ready;
        else {
            delays->total += start - ready;
            delays->count++;
        }
        if (work->held && end_of(graph, collective) >= start &&
            graph->work.items[collective].node.span.start <= ready + work->held / 10)
            work->holder = collective;
        if (work->node.cause == XP_CAUSE_COLLECTIVE && work->node.span.end > end_of(graph, collective)) collective = i;
    }
    graph->launch_delay = after_launch.total / XP_MAX(after_launch.count, 1);
    graph->turnaround = after_work.total / XP_MAX(after_work.count, 1);
}

bool xp_dag_build(xp_dag *graph, const xp_run *run, xp_span window, uint32_t last_step) {
    const xp_step *last = &run->steps.items[last_step];
    *graph = (xp_dag){run,          last->host,         window, XP_MIN(last->span.end - last->run_on, window.end),
                      graph->nodes, .work = graph->work};
    graph->nodes.count = graph->work.count = 0;
    builder self = {.graph = graph};
    bool ok = xp_merge_threads(graph);
    for (size_t i = 0; ok && i < run->tracks.count; i++)
        ok = run->tracks.items[i]->host != graph->host || find_work(&self, run->tracks.items[i]);
    if (ok) ok = fill_lanes(&self);
    if (ok && graph->work.count) ok = find_waits(&self);
    if (ok) link_work(&self);
    free(self.found.items);
    free(self.ends.items);
    free(self.by_end.items);
    return ok;
}
