/* stretches.h: a loop over all events on all cores, also when one track has most of them. */
#pragma once

#include "model/run.h"

enum { XP_STRETCH_EVENTS = 1 << 16 };

/* Some events of one track. Each stretch but a track's last has XP_STRETCH_EVENTS. */
typedef struct {
    xp_track *track;
    uint32_t first, end;
    size_t index; /* among the run's, which are in the order of their events' ids */
} xp_stretch;

/* For `worker`, see xp_parallel_job. */
typedef bool xp_stretch_job(void *context, xp_stretch stretch, unsigned worker, xp_error *err);

size_t xp_stretch_count(const xp_run *run);
bool xp_for_stretches(const xp_run *run, xp_stretch_job *job, void *context, xp_error *err);
