/* cores.h: how busy each core is that this process may run on. All zeros is a start. */
#pragma once

#include "collectors/buffer/counters.h"

typedef struct {
    char name[16];
    int64_t busy_ticks, ticks;
    double percent; /* the last sample's */
} xp_core;

typedef struct {
    xp_core *cores; /* by number; the samples' names are in here */
    int64_t read_ns;
    xp_samples samples; /* timed by the monotonic clock */
} xp_cores;

/* `stat` is the kernel's file of that name. Adds a sample for each core whose load has changed. */
void xp_cores_read(xp_cores *cores, xp_text stat, int64_t now_ns, bool is_last);
void xp_cores_free(xp_cores *cores);
