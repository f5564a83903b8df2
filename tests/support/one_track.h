/* one_track.h: the least run that can hold events. */
#pragma once

#include "model/build.h"

/* A run of one file, host and track, with one symbol, whose index is 0. All are named "e". */
static inline xp_run *new_run_with_one_track(bool detached) {
    xp_run *run = xp_run_new();
    const char *name = xp_intern(run, xp_text_of("e"));
    uint32_t file = xp_add_file(run, (xp_file){name, .epoch_ns = XP_UNKNOWN});
    uint32_t host = xp_add_host(run, name, XP_UNKNOWN);
    xp_add_track(run, (xp_track){.host = host, .file = file, .device = XP_NONE, .process = name, .name = name});
    xp_add_symbol(run, &(xp_symbol){name, name, .op = XP_NONE, .detached = detached});
    return run;
}
