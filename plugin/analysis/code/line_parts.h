/* line_parts.h: all that the trace puts down to each line of the user's code. */
#pragma once

#include "analysis/analysis.h"
#include "model/sites.h"
#include "model/source_location.h"

/* They overlap: a function's time holds its ops', and a sample may fall in either. */
typedef enum { XP_DEVICE_OPS, XP_HOST_OPS, XP_CALLS, XP_SAMPLES, XP_ALLOCATIONS, XP_MEASURE_COUNT } xp_measure;

/* What one op, function or stack did at a line, in one layer and pass. */
typedef struct {
    xp_location at; /* its file is empty for ops that have no line */
    xp_measure measure;
    xp_site site;
    xp_text name;
    int64_t count;
    xp_sum time;
    double flops, bytes; /* or NaN */
    const char *event;   /* the label of the longest; NULL if there is none to point at */
    xp_span longest;
} xp_line_part;

typedef struct {
    XP_VEC(xp_line_part) all; /* by file, line and measure, and then the largest first */
    xp_sites sites;
} xp_line_parts;

/* False when out of memory. Free them either way. */
bool xp_find_line_parts(const xp_run *run, const xp_selection *selection, xp_line_parts *out);
void xp_line_parts_free(xp_line_parts *parts);
