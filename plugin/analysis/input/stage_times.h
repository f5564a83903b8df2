/* stage_times.h: a host's input pipelines as a tree of stages, with the stages that its waits for data came down to. */
#pragma once

#include "model/selection.h"

typedef struct {
    xp_text name;
    uint32_t parent, depth;             /* XP_NONE and 0 for the stage that the job reads from */
    uint32_t first_child, next_sibling; /* or XP_NONE */
    uint32_t thread_count;
    int64_t background_count; /* calls that no call on their thread asked for */
    int64_t count;
    xp_sum total, self, wait;
    xp_sum between_steps; /* of the job's waits for this stage itself, those in no step */
    xp_span longest;
} xp_pipeline_stage;

/* A stage comes after its parent. */
typedef XP_VEC(xp_pipeline_stage) xp_pipeline;

/* False when out of memory. Free `out->items` either way. */
bool xp_find_pipeline(const xp_run *run, const xp_selection *selection, uint32_t host, xp_pipeline *out);
