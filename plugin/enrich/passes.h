/* passes.h: what is worked out after import, alike for every format. passes.c lists the passes in their order. */
#pragma once

#include "model/build.h"

/* May move a run's hosts in time (see ranks.h), and rename them. */
typedef bool xp_placer(void *context, xp_run *run, xp_error *err);

/* Runs every pass, and finishes the run. `place` may be NULL. */
bool xp_enrich(xp_run *run, xp_placer *place, void *context, xp_error *err);

/* Shifts every file's times to count from the run's earliest. */
bool xp_align_clocks(xp_run *run, xp_error *err);
/* Finds each event's parent, and each host's span. */
bool xp_nest_tracks(xp_run *run, xp_error *err);
/* Turns cause and effect notes into links, leaving only the other notes. */
bool xp_join_links(xp_run *run, xp_error *err);
bool xp_find_steps(xp_run *run, xp_error *err);

/* For a host without markers: marks the events whose repetition looks most like steps, if any does. */
bool xp_infer_markers(xp_run *run, uint32_t host);
