/* The critical path, by walking back through the recorded times. */
#include "analysis/critical_path/graph.h"

typedef struct {
    const xp_dag *graph;
    xp_dag_path *path;
    int64_t start, now;
    bool failed;
} walker;

/* Gives the time back to `time` to a node. */
static void go_back(walker *self, int64_t time, const xp_dag_node *node, xp_cause cause, bool is_delay) {
    time = XP_MAX(time, self->start);
    if (time >= self->now) return;
    self->failed |= !xp_vec_push(self->path, (xp_path_piece){{time, self->now}, node, cause, is_delay});
    self->now = time;
}

static int64_t end_of(const xp_dag *graph, uint32_t work) {
    return work == XP_NONE ? INT64_MIN : graph->work.items[work].node.span.end;
}

/* Follows work back until it is the host that it was waiting for. */
static void follow_work(walker *self, uint32_t index) {
    const xp_dag *graph = self->graph;
    while (index != XP_NONE && self->now > self->start) {
        const xp_dag_work *work = &graph->work.items[index];
        go_back(self, work->node.span.start, &work->node, work->node.cause, false);
        index = work->node.awaited != XP_NONE ? work->node.awaited : work->previous;
        int64_t launched = xp_work_launched(graph, work), ready = XP_MAX(launched, end_of(graph, index));
        if (work->holder != XP_NONE)
            go_back(self, ready, &graph->work.items[work->holder].node, XP_CAUSE_COLLECTIVE, false);
        else go_back(self, ready, &work->node, work->held ? XP_CAUSE_OTHER : XP_CAUSE_LAUNCH, true);
        if (ready == launched) return;
    }
}

/* Of the work that had started by `time`, the last to end. */
static uint32_t last_work(const xp_dag *graph, int64_t time) {
    enum { MAX_LANES_AT_ONCE = 256 };
    uint32_t last = XP_NONE;
    size_t count = 0;
    XP_BISECT(count, graph->work.count, i, graph->work.items[i].node.span.start < time);
    for (uint32_t i = (uint32_t)count; i-- && count - i <= MAX_LANES_AT_ONCE;)
        if (graph->work.items[i].node.span.start < time && end_of(graph, i) > end_of(graph, last)) last = i;
    return last;
}

/* While the host is idle, the time belongs to the work that it waits for. */
static void follow_wait(walker *self, const xp_dag_node *idle) {
    uint32_t work = self->now == idle->span.end ? idle[1].awaited : last_work(self->graph, self->now);
    if (end_of(self->graph, work) <= idle->span.start) return;
    go_back(self, end_of(self->graph, work), idle, idle->cause, false);
    follow_work(self, work);
}

bool xp_dag_find_path(const xp_dag *graph, xp_span span, bool ends_with_work, xp_dag_path *path) {
    walker self = {graph, path, span.start, span.end, false};
    path->count = 0;
    if (span.start >= span.end) return true;
    if (ends_with_work) follow_work(&self, last_work(graph, span.end));
    for (const xp_dag_node *node = &graph->nodes.items[xp_dag_at(graph, self.now - 1)]; self.now > self.start;) {
        while (node > graph->nodes.items && node[-1].span.end >= self.now) node--;
        int64_t before = self.now;
        if (node->is_idle) follow_wait(&self, node);
        if (self.now == before) go_back(&self, node->span.start, node, node->cause, false);
    }
    for (size_t i = 0; i < path->count / 2; i++) {
        xp_path_piece piece = path->items[i];
        path->items[i] = path->items[path->count - 1 - i];
        path->items[path->count - 1 - i] = piece;
    }
    return !self.failed;
}
