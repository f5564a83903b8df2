/* parts.h: a capture's files over time. A full one is merged in the background while the next one grows. A flight
 * recorder keeps only its last two, and merges them when it saves. */
#pragma once

#include "collectors/output/file_names.h"
#include "collectors/session/thread.h"

/* Set the first two fields and claim the output. The rest start as zeros. */
typedef struct {
    xp_output output;
    bool keeps_two;
    unsigned finished_count;
    uint64_t size;                /* of the growing one */
    _Atomic uint64_t saved_bytes; /* of all that has been merged */

    xp_task merging; /* owns the rest while it runs */
    xp_file_path target;
    xp_fragment_file sources[2];
    xp_fragments fragments;
    xp_error failure; /* the first; its code is XP_OK if there was none */
} xp_parts;

bool xp_parts_append(xp_parts *parts, xp_text fragment, xp_error *err);
/* Begins another file. */
void xp_parts_turn(xp_parts *parts);

/* Starts to merge what is kept, from `from_ps` on, into a new run named for this one and `reason`. */
bool xp_parts_save(xp_parts *parts, const char *reason, int64_t from_ps, xp_error *err);
/* Waits for any merge, and reports the first one to have failed since the last call. */
bool xp_parts_wait(xp_parts *parts, xp_error *err);

/* Merges the last file; or removes what is kept, with the folder if that is then empty. */
bool xp_parts_finish(xp_parts *parts, bool discard, xp_error *err);
