/* rule.h: a rule looks at one host's account for one fault. Each is a file in rules/ and a row in findings.c. */
#pragma once

#include "analysis/account/slow_steps.h"
#include "analysis/advice/wording.h"
#include "analysis/analysis.h"
#include "analysis/code/site_times.h"
#include "analysis/ops/shapes.h"
#include "analysis/units.h"

typedef struct {
    const xp_run *run;
    const xp_selection *selection; /* of this host alone */
    uint32_t host;
    xp_scope scope;
    xp_step_sums sums;
    xp_span window;                                     /* from the first explained step to the last */
    double dispatches, programs, ops, tiny_ops, graphs; /* as in xp_call_counts, for the mean step */
    const xp_step *explained_step;                      /* the last */
    bool trains;
    xp_loop_samples *loop; /* all steady turns; also remembers if memory runs out */
    xp_slow_kinds slow;
    double step_share; /* of the loop's time; the rest interrupts the steps */
    /* The explained steps' ops. Beside a device, only its own have time. Empty in a very large run. */
    xp_site_times op_times;
    xp_sum op_time;
    xp_sum pipeline_time;     /* of the ops in an input pipeline's functions, which are not among those */
    xp_site_time pipeline_op; /* the longest of them */
} xp_advice_context;

typedef struct {
    xp_change_id change; /* the rule's */
    xp_culprit culprit;  /* of that change; its longest piece is where to look */
    double saving;       /* that change's, or NaN, unless the rule sets another */
    xp_location source;  /* the line round that piece, unless the rule sets another */
    xp_buffer title;     /* empty for the rule's own */
    xp_buffer evidence, fix;
} xp_finding;

#define XP_NO_CHANGE XP_CHANGE_COUNT

typedef struct {
    const char *name, *cause, *title;
    xp_change_id change; /* whose gain is its saving; XP_NO_CHANGE if it sets its own, or has none */
    xp_change_id limit;  /* the verdict that it answers, or XP_NO_CHANGE */
    int min_percent;     /* the least saving worth naming */
    bool (*finds)(const xp_advice_context *self, xp_finding *out);
    bool reads_samples;  /* so it may find its fault where the explained steps have none of that change's time */
    bool is_general;     /* it gives way to a rule that names the same time more exactly */
    bool is_last_resort; /* it gives way to any rule that saves half as much */
} xp_rule;

/* The least saving worth naming: of what a step need not have at all; of what every step has some of; and of the host's
 * own time, which a profiler adds to and no fix takes all of. */
enum {
    XP_WORTHWHILE_PERCENT = 5,
    XP_WORTHWHILE_PART_PERCENT = 10,
    XP_WORTHWHILE_CODE_PERCENT = 13,
    XP_WORTHWHILE_OVERHEAD_PERCENT = 19
};

/* Ends with NULL. */
extern const xp_rule *const xp_rules[];

/* What the rules find on each host by itself, however little it would save. No public table: `advice` is made of it. */
extern const xp_analysis xp_findings;

/* Compiling in the capture's first step alone is warm-up. */
bool xp_compiles_only_at_first(const xp_advice_context *self, const xp_culprit *compiling);

/* Appends "<what> takes 12 ms of each step (30%)". */
void xp_append_share(const xp_advice_context *self, xp_finding *out, const char *what);
/* In the words of the run's framework. */
void xp_set_fix(const xp_advice_context *self, xp_finding *out, xp_fix fix);

/* The mean of a counter's samples in the window, or NaN. */
double xp_mean_in_window(const xp_advice_context *self, const xp_counter *counter);

/* The value of one of the host's facts, or NaN. */
double xp_fact_number(const xp_advice_context *self, const char *key);

/* samples.c */

/* Whether the text, which may be NULL, holds one of the parts, which are parted by '|'. */
bool xp_has_any(const char *text, const char *parts);
/* A stored line of the user's that holds one of the parts: best `near` itself, or one that ran. Else `near`. */
xp_location xp_find_setting(const xp_advice_context *self, const char *parts, xp_location near);
double xp_sampled_saving(const xp_advice_context *self, const xp_sampled *found);
/* NULL unless most of the time is in slow steps. */
const xp_slow_kind *xp_slow_kind_of(const xp_advice_context *self, const xp_sampled *found);
/* Sets the saving, the source and, unless there is one, the title; and adds to the evidence. */
void xp_describe_sampled(const xp_advice_context *self, xp_finding *out, const xp_sampled *found, xp_location source);
/* "`torch.save` at train.py:21". The callee may be NULL. */
void xp_append_subject(xp_buffer *out, const char *callee, xp_location at);
/* " every 10 steps" */
void xp_append_frequency(const xp_advice_context *self, xp_buffer *out, const xp_slow_kind *kind);
/* "Steps 10 and 20 take 1 s, and a normal step 3 ms." */
void xp_append_slow_steps(const xp_advice_context *self, xp_buffer *out, const xp_slow_kind *kind);

/* ops.c */

/* False when out of memory. */
bool xp_list_step_ops(xp_advice_context *self, const xp_sites *sites);

typedef bool xp_op_test(const xp_site_time *op, const void *context);

typedef struct {
    xp_sum time;
    const xp_site_time *top; /* the longest at the line with most time; NULL if there is no time */
    xp_sum line_time;
} xp_op_sum;

xp_op_sum xp_sum_ops(const xp_advice_context *self, xp_op_test *test, const void *context);
double xp_op_percent(const xp_advice_context *self, xp_sum time);
/* Their time beyond what any op takes, however little it is given to do. */
xp_sum xp_time_in_large_ops(const xp_advice_context *self);
bool xp_is_product(const xp_site_time *op);
xp_op_test xp_records_graph;
/* As xp_has_any, of the framework's op. */
bool xp_is_op(const xp_site_time *op, const char *names);
/* Whether the user's frames around the op begin as `frames` does, up to the end of `last`, which is one of those. */
bool xp_is_called_through(const xp_site_time *op, const char *frames, xp_text last);
/* Adds its shapes, layer and line to the evidence, and sets the source unless there is one. */
void xp_describe_op(const xp_advice_context *self, xp_finding *out, const xp_site_time *op);

/* remedies.c */

#define XP_JACOBIAN_CALLS "hessian(|jacobian(|jacfwd(|jacrev("

const char *xp_remedy_for_stack(const xp_advice_context *self, const xp_stack_time *stack);
const char *xp_remedy_for_op(const xp_advice_context *self, const xp_site_time *op);
/* NULL unless the line calls something that is known to be costly. */
const char *xp_remedy_for_call(const xp_advice_context *self, xp_location at);

/* The faults that all show as time between ops; exactly one of them is named. */
typedef enum {
    XP_RUNS_OP_BY_OP,
    XP_BREAKS_GRAPHS,
    XP_HAS_TINY_OPS,
    XP_IS_EAGER_BY_DEFAULT,
    XP_DISPATCHES_SLOWLY
} xp_overhead;

xp_overhead xp_overhead_of(const xp_advice_context *self);

extern const xp_rule xp_rule_input, xp_rule_tiny_ops, xp_rule_sync, xp_rule_compile, xp_rule_graph_breaks,
    xp_rule_eager, xp_rule_eager_by_default, xp_rule_dispatch, xp_rule_own_code, xp_rule_garbage, xp_rule_copies,
    xp_rule_program_copies, xp_rule_collectives, xp_rule_precision, xp_rule_memory, xp_rule_threads, xp_rule_throttling,
    xp_rule_warm_up, xp_rule_checkpoints, xp_rule_evaluation, xp_rule_logging, xp_rule_waits, xp_rule_slow_steps,
    xp_rule_restarts, xp_rule_refills, xp_rule_uncompiled, xp_rule_set_up, xp_rule_debug_modes, xp_rule_doubles,
    xp_rule_attention, xp_rule_layout_copies, xp_rule_dense_gradients, xp_rule_no_cache, xp_rule_small_batch,
    xp_rule_python_loops, xp_rule_untrained, xp_rule_kept_gradients, xp_rule_hot_op, xp_rule_hot_line, xp_rule_leaks,
    xp_rule_largest_line, xp_rule_recomputation, xp_rule_emulation, xp_rule_padding, xp_rule_unused_gradients,
    xp_rule_undonated, xp_rule_slow_leaks, xp_rule_square, xp_rule_one_hot, xp_rule_repeated_backward,
    xp_rule_many_calls, xp_rule_second_call, xp_rule_mapping, xp_rule_growing_steps, xp_rule_jacobian;
