/* mean_step.h: which of the selected steps stand for the job, and their sums. Every mean is taken here.
 *
 * The steady steps are the main phase's, less warm-up. Those that no profiler slowed give the step time. The explained
 * steps are those of them whose ops and kernels were recorded, and give the causes. Where the selection has no better
 * steps, it falls back on those that it has, so that one chosen step stands for itself. */
#pragma once

#include "analysis/account/account.h"

typedef struct {
    int64_t time;
    uint8_t phase;
} xp_pause;

typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    xp_map numbers;          /* of the selected steps, in a run of summaries */
    XP_VEC(xp_pause) pauses; /* the longest that any selected host has before a step */
    xp_map pause_of_number;
    uint8_t phase; /* the main one */
    bool takes_warm_up, takes_unrecorded, takes_outliers;
    bool has_true_steps; /* some of its steady ones ran outside the windows of ops */
} xp_scope;

/* False when out of memory. Free it either way. */
bool xp_find_scope(xp_scope *scope, const xp_run *run, const xp_selection *selection);
void xp_scope_free(xp_scope *scope);

/* Of all a host's steps. */
xp_phase xp_main_phase_of(const xp_host_account *account);

/* `index` is among the host's steps. */
bool xp_is_selected(const xp_scope *scope, uint32_t host, size_t index, const xp_step_account *step);

/* For xp_find_scope. False when out of memory. */
bool xp_note_pause(xp_scope *scope, const xp_step_account *step);
/* A step's own phase; or, if it waits for another rank's interlude, that one's. */
xp_phase xp_phase_of(const xp_scope *scope, const xp_step_account *step);

/* These two are for a selected step. */
static inline bool xp_is_steady(const xp_scope *scope, const xp_step_account *step) {
    return xp_phase_of(scope, step) == scope->phase && (scope->takes_warm_up || !step->is_warm_up);
}
static inline bool xp_is_explained(const xp_scope *scope, const xp_step_account *step) {
    if (step->is_outlier && !scope->takes_outliers) return false;
    return xp_is_steady(scope, step) && (scope->takes_unrecorded || !(step->lacks_ops || step->lacks_kernels));
}

/* For a run with events: the selection with only its explained steps. Free its `steps`, and nothing else, either way.
 */
bool xp_select_explained_steps(const xp_run *run, const xp_selection *selection, xp_selection *out);

typedef struct {
    int64_t count;
    xp_sum time;
} xp_time_sum;

/* Over the selected steps of some hosts. All zeros is none. */
typedef struct {
    xp_time_sum steady, warm_up;
    xp_time_sum timed;   /* the steady steps that give the step time */
    xp_time_sum slow;    /* its time is their excess */
    int64_t most_steps;  /* of the main phase on one host, with its warm-up */
    int64_t least_steps; /* and on the host that has fewest, if it has any */
    int64_t host_count, lacking_ops, lacking_kernels;
    xp_time_sum phases[XP_PHASE_COUNT]; /* without the warm-up that is left out; interludes only among chosen steps */
    /* Of the explained steps: */
    xp_time_sum explained; /* its time, and all below, are without what the profiler added */
    xp_sum slowdown;
    xp_sum replayed, busy, time[XP_CAUSE_COUNT];
    xp_sum removed[XP_CHANGE_COUNT], saved[XP_CHANGE_COUNT];
    /* Of the hosts, the weakest of each: */
    uint8_t evidence, doubt;
    bool hides_host, lacks_device;
    int64_t batches;
    char source[80];
} xp_step_sums;

void xp_add_host_steps(xp_step_sums *sums, const xp_scope *scope, uint32_t host, const xp_host_account *account);

/* For xp_add_host_steps, once it has added an explained step. */
void xp_take_out_slowdown(xp_step_sums *sums, const xp_host_account *account, const xp_step_account *step);

/* And for the outliers' share of the explained steps. */
void xp_add_excess(xp_step_sums *sums, xp_cause cause, xp_sum time);

/* Whether a steady step counts towards the step time. */
static inline bool xp_is_timed(const xp_scope *scope, const xp_host_account *account, const xp_step_account *step) {
    return step->lacks_ops || step->is_outlier || !account->has_true_steps || !scope->has_true_steps;
}

typedef XP_VEC(int64_t) xp_lengths;

/* Over all selected hosts. `lengths` gets those of the timed steps in order, and may be NULL. False when out of
 * memory. */
bool xp_sum_steps(xp_step_sums *sums, const xp_scope *scope, xp_lengths *lengths);

/* To the nearest, and at least 1. */
static inline int64_t xp_count_on_a_host(const xp_step_sums *sums, int64_t total) {
    return XP_MAX((total + sums->host_count / 2) / sums->host_count, 1);
}

static inline double xp_mean_ps(xp_time_sum sum) { return (double)sum.time / (double)sum.count; }

/* Whether the steps that give the causes are far quicker than those that give the time. */
static inline bool xp_window_is_quick(const xp_step_sums *sums) {
    return sums->timed.count < sums->steady.count && xp_mean_ps(sums->explained) < 0.6 * xp_mean_ps(sums->timed);
}

/* The share of the explained steps' time that a change removes from their paths, and the share that it would save. */
static inline double xp_removed_percent(const xp_step_sums *sums, xp_change_id change) {
    return 100 * (double)sums->removed[change] / (double)sums->explained.time;
}
static inline double xp_saved_percent(const xp_step_sums *sums, xp_change_id change) {
    return sums->replayed > 0 ? XP_MIN(100 * (double)sums->saved[change] / (double)sums->replayed, 100) : 0;
}

/* What a change removes from one host's explained steps, in a run with events. */
typedef struct {
    const char *name; /* that has most of it; NULL for time in which nothing was recorded */
    uint32_t event;   /* of the longest piece, or XP_NONE */
    xp_span longest;
    int64_t pieces, steps; /* that have some */
} xp_culprit;

/* False when out of memory. */
bool xp_find_culprit(xp_culprit *out, const xp_scope *scope, uint32_t host, xp_change_id change);
