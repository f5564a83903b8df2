/* run_fingerprint.h: telling a run from another that later has its path.
 *
 * A fingerprint samples the bytes of a few of the run's files, and a run matches while it has any one of them. So a run
 * stays itself when it is copied back, touched, appended to or joined by more hosts. Inodes and times would not do:
 * the first are reused at once, and the second change with every copy. */
#pragma once

#include "store/discovery/find_runs.h"

typedef enum {
    XP_OTHER_RUN,
    XP_SAME_RUN,
    XP_SAME_RUN_REWRITTEN /* as when a capture has finished; the fingerprint should be taken again */
} xp_run_identity;

/* Appends text, or nothing if no file can be read. */
void xp_fingerprint_take(const xp_run_listing *run, xp_buffer *out);
xp_run_identity xp_fingerprint_match(const xp_run_listing *run, const char *fingerprint);
