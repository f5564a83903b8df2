/* run_files.h: the plain files that make up a local run, for copying or moving it. They are its traces, the parts of
 * those that are folders, and the compiled programs beside them. Whatever else its folder holds is not the run's. */
#pragma once

#include "store/discovery/find_runs.h"

/* All zeros is an empty one. Only `path`, `name` and `refusal` are of use. */
typedef struct {
    XP_VEC(xp_trace_file) files;
    xp_arena arena;
} xp_contents;

/* Borrows from the run's catalog. Free the contents either way. */
bool xp_contents_list(xp_contents *contents, const xp_run_listing *run, xp_error *err);
void xp_contents_free(xp_contents *contents);
