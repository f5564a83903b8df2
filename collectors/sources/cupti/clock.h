/* clock.h: CUPTI's timestamps as monotonic time.
 *
 * CUPTI would take a clock of ours, but never give it back, and a framework's profiler expects its own. So we read
 * whichever clock it has, beside ours. One thread at a time may call. */
#pragma once

#include "base/error.h"

#include <stdint.h>

bool xp_gpu_clock_start(xp_error *err);
/* Call before converting timestamps that are newer than the last call. */
void xp_gpu_clock_compare(void);
/* 0 if CUPTI did not know the time, or if it cannot be right. */
int64_t xp_gpu_clock_ns(uint64_t timestamp);
