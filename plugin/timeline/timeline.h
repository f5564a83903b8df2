/* timeline.h: a run as rows to draw: its tracks, its counters, and rows derived from them. Any thread may use it. */
#pragma once

#include "model/sites.h"
#include "timeline/lanes.h"

#include <pthread.h>

typedef struct {
    uint32_t id, host;
    xp_row_type type;
    const char *process, *name;
    const xp_track *track; /* that it shows or derives from; NULL for a host's steps and allocators */
    uint32_t lane_count;
    const xp_counter *counter;

    /* The rest is set by xp_timeline_row. A derived event's source is its step, or its first event in the track. */
    const xp_events *events;
    const xp_symbol *symbols;
    xp_lanes lanes;
    struct xp_derived *derived;
    pthread_mutex_t deriving;
} xp_row;

typedef struct {
    const xp_run *run;
    XP_VEC(xp_row) rows;    /* in display order */
    uint32_t *row_of_track; /* of its events */
    xp_counter *memory;     /* each allocator's use */
    xp_sites sites;         /* see xp_timeline_sites */
    pthread_mutex_t lock;   /* for the sites */
} xp_timeline;

extern const char *const xp_row_type_names[];

/* The run must outlive it. */
xp_timeline *xp_timeline_new(const xp_run *run, xp_error *err);
void xp_timeline_free(xp_timeline *timeline); /* Accepts NULL. */

/* The row with its events. Most derived rows are never looked at, so each is made on first use. NULL on failure. */
const xp_row *xp_timeline_row(xp_timeline *timeline, int64_t id, xp_error *err);

/* Found on first use. NULL on failure. */
const xp_sites *xp_timeline_sites(xp_timeline *timeline, xp_error *err);

static inline const xp_symbol *xp_row_symbol(const xp_row *row, uint32_t event) {
    return &row->symbols[row->events->symbol[event]];
}
