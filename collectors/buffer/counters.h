/* counters.h: counters' values, from any source. */
#pragma once

#include "xplainer.h"

#include "proto/xspace_writer.h"

typedef struct {
    const char *name; /* borrowed */
    xp_counter_unit unit;
    int64_t offset_ns; /* from the line's timestamp */
    double value;
} xp_counter_value;

typedef XP_VEC(xp_counter_value) xp_samples;

/* Sorts the samples and writes them as a line of the open plane. `origin_ns` is the line's timestamp. */
void xp_samples_write(xp_samples *samples, int64_t origin_ns, xp_xspace_writer *writer);
