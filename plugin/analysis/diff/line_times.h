/* line_times.h: the time of each of the user's lines in a mean turn of the loop, and its change between two runs. */
#pragma once

#include "analysis/account/mean_step.h"
#include "analysis/table.h"

typedef struct {
    uint64_t key; /* by its text where that is known, since an edit moves the lines below it */
    xp_location at;
    const char *code, *what; /* may be NULL */
    double us, most_us;      /* the second is of `what` */
} xp_line_time;

typedef struct {
    XP_VEC(xp_line_time) all;
    xp_map ids;
    bool is_sampled; /* else they are the times of each line's ops */
} xp_line_times;

/* Of the first selected host. False when out of memory; free them either way. */
bool xp_find_line_times(xp_line_times *out, const xp_scope *scope);
void xp_line_times_free(xp_line_times *times);

/* The largest change first. */
xp_table xp_compare_lines(const xp_line_times *base, const xp_line_times *new);
