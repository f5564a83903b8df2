/* loop_samples.h: where one host's loop spent its time, by the samples of the thread that drives it.
 *
 * It covers the turns of all steady steps, whether or not their ops were recorded, with what interrupts the loop after
 * each. The profiler's own pauses are left out. */
#pragma once

#include "analysis/account/mean_step.h"
#include "analysis/code/activities.h"

/* All the samples with one stack and state. */
typedef struct {
    const xp_symbol *sample;
    xp_location line; /* the user's innermost; its line is 0 if there is none */
    uint64_t line_key;
    uint32_t doings; /* the sample's, less what the whole loop is in */
    xp_activity activity;
    int64_t time, slow_time;        /* the second is its part in slow turns */
    int64_t recorded_time, op_time; /* its part in steps with ops, and of that in a framework's events */
} xp_stack_time;

typedef struct {
    uint32_t stack, turn;
    xp_span span;
} xp_sample_piece;

typedef struct {
    const xp_run *run;
    uint32_t host;
    const xp_events *samples; /* NULL if the loop has none */
    XP_VEC(const xp_step *) turns;
    XP_VEC(xp_stack_time) stacks;
    XP_VEC(xp_sample_piece) pieces; /* by time */
    int64_t time;                   /* of all the pieces */
    xp_time_sum normal, slow;       /* turns */
    bool trains;                    /* the run has a backward pass or an update */
    bool failed;                    /* out of memory, here or in any call below */
} xp_loop_samples;

/* Has the turns even where there are no samples. Free it either way. */
void xp_find_loop_samples(xp_loop_samples *out, const xp_scope *scope, uint32_t host);
void xp_loop_samples_free(xp_loop_samples *loop);

/* All zeros takes every sample. */
typedef struct {
    unsigned activities;    /* a bit for each that is wanted; 0 for all */
    uint32_t with, without; /* doings, of which it must have one, and none */
    bool (*test)(const xp_stack_time *stack, const void *context);
    const void *context;
} xp_sample_filter;

typedef struct {
    int64_t time, slow_time;
    int64_t turns;            /* that have some */
    const xp_stack_time *top; /* the longest stack at the line with most time; NULL if there is no time */
    int64_t line_time;
    xp_location entry; /* the outermost of that stack's lines at which the loop does little else */
    xp_span longest;
} xp_sampled;

bool xp_passes(const xp_sample_filter *filter, const xp_stack_time *stack);
xp_sampled xp_sum_samples(xp_loop_samples *loop, xp_sample_filter filter);

static inline double xp_loop_percent(const xp_loop_samples *loop, int64_t time) {
    return loop->time > 0 ? 100 * (double)time / (double)loop->time : 0;
}

/* What the host's other threads and processes did during the loop, where that was in the user's code and no wait for
 * work. `top` is a copy's, in `room`. */
xp_sampled xp_sum_other_threads(xp_loop_samples *loop, xp_stack_time *room);
