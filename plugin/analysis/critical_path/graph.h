/* graph.h: what depended on what during some steps of one host.
 *
 * The host's threads are merged into one lane, of whatever held the job up at each instant. The work that it launches
 * runs in lanes of its own: a device's streams, or a pool of threads that runs compiled programs. Work depends on its
 * launch, on the work before it in its lane and perhaps on work in another; the host depends on the work that it
 * waits for. Traces name only launches, so the rest is inferred from what ended just before. */
#pragma once

#include "analysis/account/step_causes.h"

typedef struct {
    xp_span span;           /* as recorded, within the window */
    uint32_t event, symbol; /* XP_NONE where nothing was recorded */
    uint32_t awaited;       /* work in another lane that it cannot start before, or XP_NONE */
    uint8_t cause;          /* xp_cause */
    bool is_work;
    bool is_idle; /* the host does nothing but wait for what its next node awaits */
} xp_dag_node;

typedef struct {
    xp_dag_node node;  /* first, so that it leads back here */
    uint32_t previous; /* in its lane, or XP_NONE */
    uint32_t call;     /* the event that launched it, or XP_NONE */
    uint32_t launcher; /* the host's node, or XP_NONE if it was queued before the window */
    uint32_t
        holder; /* a collective that ran all the while that it was held, and so is taken to be the reason; or XP_NONE */
    int64_t launch_offset; /* into that node */
    int64_t held;          /* how long it waited for something that the trace does not show */
} xp_dag_work;

typedef struct {
    const xp_run *run;
    uint32_t host;
    xp_span window;
    int64_t host_end;          /* what the host does after this is for later steps */
    XP_VEC(xp_dag_node) nodes; /* the host's lane, which covers the window */
    XP_VEC(xp_dag_work) work;  /* by start */
    /* The mean time to work's start from its launch, and from the end of the work before. */
    int64_t launch_delay, turnaround;
} xp_dag;

/* Replaces `graph`, which may be all zeros. `last_step` is the one that the window ends with. False when out of memory;
 * free it either way. */
bool xp_dag_build(xp_dag *graph, const xp_run *run, xp_span window, uint32_t last_step);
void xp_dag_free(xp_dag *graph);

static inline int64_t xp_dag_length(const xp_dag_node *node) { return node->span.end - node->span.start; }

/* NULL where nothing was recorded. */
static inline const xp_symbol *xp_dag_symbol(const xp_dag *graph, const xp_dag_node *node) {
    return node->symbol == XP_NONE ? NULL : &graph->run->symbols.items[node->symbol];
}

/* Its op's name, else its label; NULL where nothing was recorded. */
const char *xp_dag_name(const xp_dag *graph, const xp_dag_node *node);

/* The host's node at that time, or its last. */
uint32_t xp_dag_at(const xp_dag *graph, int64_t time);

/* As recorded; INT64_MIN if it has no launcher. */
static inline int64_t xp_work_launched(const xp_dag *graph, const xp_dag_work *work) {
    return work->launcher == XP_NONE ? INT64_MIN : graph->nodes.items[work->launcher].span.start + work->launch_offset;
}

/* The critical path */

/* A piece of the path: part of a node, or with `is_delay` the time that passed before that work could start. */
typedef struct {
    xp_span span;
    const xp_dag_node *node;
    uint8_t cause;
    bool is_delay;
} xp_path_piece;

typedef XP_VEC(xp_path_piece) xp_dag_path;

/* Replaces `path` with pieces that cover `span` in order, found by going back from its end to whatever ended last. */
bool xp_dag_find_path(const xp_dag *graph, xp_span span, bool ends_with_work, xp_dag_path *path);

/* Replay */

/* All zeros is no change. */
typedef struct xp_change {
    /* The share of the node's time that remains. */
    double (*time_factor)(const struct xp_change *change, const xp_dag *graph, const xp_dag_node *node);
    /* Whether the host goes on without the work that this node awaited. */
    bool (*skips_wait)(const struct xp_change *change, const xp_dag *graph, const xp_dag_node *node);
    unsigned removed_causes; /* a bit for each. Without launches, work starts with no delay */
    const void *context;
} xp_change;

/* How long the window would last, from durations and dependencies alone. NaN when out of memory. */
double xp_dag_replay(const xp_dag *graph, const xp_change *change);

/* For graph.c */

bool xp_merge_threads(xp_dag *graph);
/* Whether the event runs apart from the thread that launched it. */
bool xp_runs_apart(const xp_run *run, xp_event_ref event);
/* The index of the outermost event that is under way at `time`, else of the next to start. */
uint32_t xp_events_open_at(const xp_events *events, int64_t time);
