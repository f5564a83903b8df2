/* one_core.h: has the program work as on one core, where it starts no threads and all comes in one order. */
#pragma once

#include "base/parallel.h"

#include <sched.h>
#include <stdlib.h>

static inline void use_one_core(void) {
    cpu_set_t all, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_getaffinity(0, sizeof all, &all) != 0) abort();
    if (sched_setaffinity(0, sizeof one, &one) != 0) abort();
    if (xp_worker_count() != 1) abort(); /* which it now remembers */
    if (sched_setaffinity(0, sizeof all, &all) != 0) abort();
}
