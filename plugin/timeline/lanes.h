/* lanes.h: the zoom index. A lane is events that do not overlap, so both their starts and their ends are sorted, and
 * any window of it is summed up in time that follows the pixels and not the events. */
#pragma once

#include "model/events.h"

typedef struct {
    XP_VEC(uint32_t) events; /* indexes, ascending */
    uint32_t *longest;       /* the longest event of each 16, then of each 256, and so on */
} xp_lane;

typedef XP_VEC(xp_lane) xp_lanes;

/* Puts each of the nested events below its parent, or lower where that is taken. These are false when out of memory. */
bool xp_lanes_pack(xp_lanes *lanes, const xp_events *events);
/* For events whose lanes are known. Each goes after the lane's others. */
bool xp_lanes_place(xp_lanes *lanes, uint32_t lane, uint32_t event);
/* Once all events are placed. */
bool xp_lanes_index(xp_lanes *lanes, const xp_events *events);
void xp_lanes_free(xp_lanes *lanes);

uint32_t xp_lane_of(const xp_lanes *lanes, uint32_t event);

/* One event, or several short ones that start in the same bucket. */
typedef struct {
    xp_span span;
    uint32_t longest, count;
} xp_lane_mark;

typedef XP_VEC(xp_lane_mark) xp_lane_marks;

/* Appends the marks of the events that start in `window` (its end left out), in buckets of `width` from its start, and
 * of an event of at least that width that reaches in from before. */
bool xp_find_lane_marks(const xp_lane *lane, const xp_events *events, xp_span window, int64_t width,
                        xp_lane_marks *out);
