/* effects.h: following what an event caused, across threads, files and devices. */
#pragma once

#include "model/run.h"

/* Returns whether to follow what `effect` caused in turn. */
typedef bool xp_effect_visitor(void *context, xp_event_ref cause, xp_event_ref effect);

/* Set `run` and zero the rest. One serves many walks. */
typedef struct {
    const xp_run *run;
    uint32_t *twins; /* a ring through the tracks that show one thread, each in another file */
    XP_VEC(uint32_t) pending;
    xp_map seen;
} xp_effect_walk;

/* Visits each event that is linked from what the thread of `root` did during it, once. False when out of memory. */
bool xp_walk_effects(xp_effect_walk *self, xp_event_ref root, xp_effect_visitor *visit, void *context);
void xp_effect_walk_free(xp_effect_walk *self);
