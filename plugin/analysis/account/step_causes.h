/* step_causes.h: what each instant of a span was spent on. */
#pragma once

#include "model/run.h"

/* Where several hold at once, on different tracks, the first counts. */
typedef enum {
    XP_CAUSE_COMPUTE,
    XP_CAUSE_COLLECTIVE,
    XP_CAUSE_COPY,
    XP_CAUSE_INPUT,
    XP_CAUSE_LAUNCH,
    XP_CAUSE_COMPILE,
    XP_CAUSE_HOST,
    XP_CAUSE_OTHER,
    XP_CAUSE_COUNT
} xp_cause;

extern const char *const xp_cause_names[XP_CAUSE_COUNT];

typedef struct {
    xp_span span;
    int64_t time[XP_CAUSE_COUNT]; /* adds up to the span */
} xp_breakdown;

/* Fills in the times of `parts`, whose spans may overlap, from one pass over a host's tracks: all of them if `device`
 * is XP_NONE, else that device's. False when out of memory. */
bool xp_break_down(const xp_run *run, uint32_t host, uint32_t device, xp_breakdown *parts, size_t count);
