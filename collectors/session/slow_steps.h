/* slow_steps.h: tells a step that took many times as long as the recent ones of its name. All zeros knows no steps. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { XP_STALL_HISTORY = 128, XP_STALL_LOOPS = 8 };

typedef struct {
    uint64_t name_hash, count;
    int64_t durations_ns[XP_STALL_HISTORY];
    int64_t median_ns; /* 0 until there have been enough steps */
} xp_loop;

typedef struct {
    xp_loop loops[XP_STALL_LOOPS]; /* training, validation and so on; further names take turns in the last */
} xp_slow_steps;

void xp_slow_steps_add(xp_slow_steps *stalls, const char *name, int64_t duration_ns);
/* As a multiple of the median; 0 if that is not known yet. */
double xp_slow_steps_ratio(xp_slow_steps *stalls, const char *name, int64_t duration_ns);
