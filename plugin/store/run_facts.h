/* run_facts.h: what the list of runs shows that only reading a run can tell. Runs are read for it one at a time, at a
 * low priority, and are not kept, so the open ones stay loaded and quick. The cache remembers the result. */
#pragma once

#include "base/buffer.h"
#include "store/logdir.h"

/* Fills the empty buffer with a JSON object, which docs/page-api.md describes. A run that is large or in a store is
 * read only if the caller `force`, or if it is loaded already. Fails only with XP_NOT_YET. */
bool xp_write_facts(xp_buffer *out, xp_logdir *logdir, const xp_run_listing *run, bool force, double timeout_seconds,
                    xp_error *err);
