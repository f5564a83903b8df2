/* trace.h: reads a capture back with nothing but our own wire primitives, for machines that have no protobuf-c. */
#pragma once

#include "base/text.h"

/* NULL matches anything. Names need only begin with what is given. */
typedef struct {
    const char *plane, *line, *event;
    const char *stat; /* that it must have */
} trace_filter;

typedef struct {
    long count;
    double total_ns, greatest; /* the second is of the stat's real values */
} trace_sum;

/* The pattern must match one file. The other functions look at the last that was loaded. */
void trace_load(const char *pattern);
trace_sum trace_add_up(trace_filter filter);
/* The first that has these words, or an empty text. */
xp_text trace_warning(const char *words);
