/* series.h: readings over time, in bounded memory, and the counters that follow from them. */
#pragma once

#include "collectors/buffer/counters.h"
#include "collectors/sources/system/reading.h"

enum { XP_SERIES_CAPACITY = 16384 };

typedef struct {
    size_t count;
    unsigned halvings;
    int64_t started_ns;
    xp_system_reading readings[XP_SERIES_CAPACITY];
} xp_series;

/* A full series first forgets every other reading. Rates come from running totals, so they stay true, only coarser. */
void xp_series_add(xp_series *series, const xp_system_reading *reading);

/* How long to wait for the next reading, if one takes `cost_ns` of CPU time. The series must not be empty. */
int64_t xp_series_pause_ns(const xp_series *series, int64_t cost_ns);

/* Adds each counter's samples, timed from `start_ns` on the monotonic clock. False when out of memory. */
bool xp_series_samples(const xp_series *series, int64_t start_ns, xp_samples *samples);

/* The same for a series that goes on: it gives the samples that later readings cannot change, and forgets their
 * readings. */
bool xp_series_take(xp_series *series, int64_t start_ns, xp_samples *samples);
