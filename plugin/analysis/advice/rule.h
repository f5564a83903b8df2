/* rule.h: a rule looks at one host's typical steps for one fault. Each is a file in rules/ and a row in advice.c. */
#pragma once

#include "analysis/advice/wording.h"
#include "analysis/analysis.h"
#include "analysis/steps/typical_steps.h"

/* What the host was doing in a node of its lane, where that was none of the job's real work. */
typedef enum {
    XP_NO_OVERHEAD,
    XP_BETWEEN_OPS, /* the short stretches that it takes to get from one op to the next */
    XP_OWN_CODE     /* a long stretch with no op in it */
} xp_overhead;

typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    xp_table ranks;    /* of all hosts, selected or not */
    double wait_share; /* of the host's exposed communication, in which other ranks had yet to come */
    uint32_t host;
    xp_step_range steps;
    xp_dag graph;
    xp_dag_path path;
    uint8_t *overheads; /* xp_overhead, of each node in the host's lane */
    double replayed;    /* the window's length with no change */
    /* In each step: calls that dispatch one op, ops and kernels, those of them that are tiny, compiled pieces. */
    double dispatches, ops, tiny_ops, graphs;
} xp_advice_context;

/* False when out of memory. Its steps' count is 0 if there is nothing to look at. Free it either way. */
bool xp_advice_context_open(xp_advice_context *self, const xp_run *run, const xp_selection *selection);
void xp_advice_context_free(xp_advice_context *self);

/* In `ranks`; XP_NONE if there is none. */
size_t xp_straggler_row(const xp_advice_context *self);

/* For a change whose context is an xp_advice_context. */
xp_overhead xp_overhead_of(const xp_change *change, const xp_dag_node *node);

typedef struct {
    double saving_percent; /* NaN if it cannot be estimated */
    xp_buffer evidence, fix;
    xp_span example; /* where to look; empty if nowhere */
    bool leads;      /* it distorts every other figure */
} xp_finding;

typedef struct {
    const char *name, *cause, *title;
    bool (*finds)(const xp_advice_context *self, xp_finding *out);
} xp_rule;

/* The part of the critical path that a change would shorten. */
typedef struct {
    double time;         /* in each step */
    double percent;      /* of the path */
    const char *largest; /* the name with the most of it; NULL for time in which nothing was recorded */
    uint32_t steps;      /* that have some */
} xp_path_share;

/* Sets the finding's saving and example. False if the saving is under `min_percent`. */
bool xp_try_change(const xp_advice_context *self, xp_change change, double min_percent, xp_finding *out,
                   xp_path_share *share);

/* Compiling in the capture's first step alone is warm-up. */
bool xp_compiles_only_at_first(const xp_advice_context *self, const xp_path_share *compiling, xp_span longest);

/* The least saving worth naming: of what a step need not have at all; of what every step has some of; and of the time
 * between ops, which a profiler adds to. */
enum { XP_WORTHWHILE_PERCENT = 5, XP_WORTHWHILE_PART_PERCENT = 10, XP_WORTHWHILE_OVERHEAD_PERCENT = 15 };

/* No fix takes all of the host's code away. */
enum { XP_HOST_SPEEDUP = 5 };

#define XP_TINY_OP_PS INT64_C(20000000)

/* Appends `before`, a time as people read it, and `after`. */
void xp_append_time(xp_buffer *out, const char *before, double picoseconds, const char *after);
/* Appends "<what> takes 12 ms of each step's critical path (30%)". */
void xp_append_share(xp_buffer *out, const char *what, const xp_path_share *share);
/* In the words of the run's framework. */
void xp_set_fix(const xp_advice_context *self, xp_finding *out, xp_fix fix);

/* The mean of a counter's samples in the window, or NaN. */
double xp_mean_in_window(const xp_advice_context *self, const xp_counter *counter);

static inline bool xp_has_trait(const xp_dag *graph, const xp_dag_node *node, xp_trait trait) {
    return node->symbol != XP_NONE && xp_dag_symbol(graph, node)->trait == trait;
}

/* The faults that all show as time between ops; at most one of them is named. */
static inline bool xp_runs_op_by_op(const xp_advice_context *self) { return self->dispatches >= 30; }
static inline bool xp_breaks_graphs(const xp_advice_context *self) { return self->graphs >= 3; }
static inline bool xp_has_tiny_ops(const xp_advice_context *self) {
    if (xp_runs_op_by_op(self)) return false;
    if (xp_breaks_graphs(self)) return false;
    return self->tiny_ops >= 30 && 2 * self->tiny_ops > self->ops;
}
/* A change that speeds that time up. */
double xp_less_overhead(const xp_change *change, const xp_dag *graph, const xp_dag_node *node);

extern const xp_rule xp_rule_input, xp_rule_tiny_ops, xp_rule_sync, xp_rule_compile, xp_rule_graph_breaks,
    xp_rule_eager, xp_rule_own_code, xp_rule_garbage, xp_rule_copies, xp_rule_collectives, xp_rule_straggler,
    xp_rule_precision, xp_rule_memory, xp_rule_threads, xp_rule_throttling, xp_rule_warm_up;
