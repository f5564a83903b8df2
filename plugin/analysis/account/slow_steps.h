/* slow_steps.h: what the slow turns of a loop do that the normal ones do not. */
#pragma once

#include "analysis/code/loop_samples.h"

/* One such thing. A turn may do several. */
typedef struct {
    uint64_t key;
    const char *what;           /* follows a subject: "sleeps" */
    xp_location line;           /* the outermost that normal turns spend no time at; its line is 0 if unknown */
    const xp_stack_time *stack; /* the longest; NULL without samples */
    xp_phase pause;             /* without samples: the interlude that it is, or else XP_PHASE_COUNT */
    XP_VEC(const xp_step *) steps;
    xp_sum excess; /* in all, beyond what normal turns spend on it */
    xp_span longest;
} xp_slow_kind;

typedef XP_VEC(xp_slow_kind) xp_slow_kinds;

/* The costliest first. They borrow from `loop`, which is marked if memory runs out. */
void xp_find_slow_kinds(xp_loop_samples *loop, xp_slow_kinds *out);
void xp_slow_kinds_free(xp_slow_kinds *kinds);

/* The number of steps from one to the next; 0 if that is irregular. */
int64_t xp_period_of(const xp_slow_kind *kind);
/* Its share of the loop's time. */
double xp_excess_percent(const xp_loop_samples *loop, const xp_slow_kind *kind);
/* "10, 20, 30 and 4 more". */
void xp_append_step_numbers(xp_buffer *out, const xp_slow_kind *kind);
/* The mean length of its turns. */
double xp_mean_slow_turn(const xp_slow_kind *kind);
