/* stopwatch.h: for deadlines and ages. */
#pragma once

#include <time.h>

/* Since some fixed moment. It never goes back. */
static inline double xp_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
