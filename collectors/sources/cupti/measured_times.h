/* measured_times.h: when the kernels ran that the range profiler measured. CUPTI's records of those have no times. */
#pragma once

#include <stdint.h>

/* Around a launch, in one thread at a time. An `end_ns` of 0 says that nothing was measured. */
void xp_measured_times_begin(uint32_t correlation);
void xp_measured_times_end(int64_t start_ns, int64_t end_ns);

/* In one other thread at a time. Waits if the launch is still being measured. Changes nothing if it never was. */
void xp_measured_times_find(uint32_t correlation, int64_t *start_ns, int64_t *end_ns);
void xp_measured_times_clear(void);
