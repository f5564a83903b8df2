/* Recorded times only say in which order to visit the nodes, so that what each depends on is done before it. */
#include "analysis/critical_path/graph.h"

#include <math.h>

typedef struct {
    const xp_dag *graph;
    const xp_change *change;
    double *node_starts, *work_ends;
    double host_now, end;
} replay;

/* fmax is a call. */
static inline double later(double a, double b) { return a > b ? a : b; }

static inline double share_of(const replay *self, const xp_dag_node *node) {
    if (node->is_idle || self->change->removed_causes >> node->cause & 1) return 0;
    return self->change->time_factor ? self->change->time_factor(self->change, self->graph, node) : 1;
}

static inline void run_node(replay *self, size_t index) {
    const xp_change *change = self->change;
    const xp_dag_node *node = &self->graph->nodes.items[index];
    if (node->awaited != XP_NONE && !(change->skips_wait && change->skips_wait(change, self->graph, node)))
        self->host_now = later(self->host_now, self->work_ends[node->awaited]);
    if (self->graph->work.count) self->node_starts[index] = self->host_now;
    double share = share_of(self, node);
    int64_t in_steps = XP_MIN(node->span.end, self->graph->host_end) - node->span.start;
    if (in_steps >= 0) self->end = later(self->end, self->host_now + share * (double)in_steps);
    self->host_now += share * (double)xp_dag_length(node);
}

static void run_work(replay *self, size_t index) {
    const xp_dag *graph = self->graph;
    const xp_dag_work *work = &graph->work.items[index];
    bool is_usual = !(self->change->removed_causes >> XP_CAUSE_LAUNCH & 1) && !work->held;
    double start = 0, turnaround = is_usual ? (double)graph->turnaround : 0;
    if (work->launcher != XP_NONE)
        start = self->node_starts[work->launcher] + (is_usual ? (double)graph->launch_delay : 0) +
                share_of(self, &graph->nodes.items[work->launcher]) * (double)work->launch_offset;
    if (work->previous != XP_NONE) start = later(start, self->work_ends[work->previous] + turnaround);
    if (work->node.awaited != XP_NONE) start = later(start, self->work_ends[work->node.awaited] + turnaround);
    if (work->holder != XP_NONE) start += (double)work->held * share_of(self, &graph->work.items[work->holder].node);
    else if (!(self->change->removed_causes >> XP_CAUSE_OTHER & 1)) start += (double)work->held;
    self->work_ends[index] = start + share_of(self, &work->node) * (double)xp_dag_length(&work->node);
    self->end = later(self->end, self->work_ends[index]);
}

double xp_dag_replay(const xp_dag *graph, const xp_change *change) {
    size_t starts = graph->work.count ? graph->nodes.count : 0; /* only work looks them up */
    double *times = xp_column_alloc(starts + graph->work.count, sizeof *times);
    if (!times) return NAN;
    memset(times + starts, 0, graph->work.count * sizeof *times);
    replay self = {graph, change, times, .work_ends = times + starts};
    size_t node = 0;
    for (size_t work = 0; work < graph->work.count; work++) {
        const xp_dag_work *next = &graph->work.items[work];
        /* The work that a node awaits ended before the node began, and so before this work's launch. */
        while (next->launcher != XP_NONE && node <= next->launcher) run_node(&self, node++);
        run_work(&self, work);
    }
    while (node < graph->nodes.count) run_node(&self, node++);
    free(times);
    return self.end;
}
