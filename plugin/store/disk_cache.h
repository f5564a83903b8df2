/* disk_cache.h: what has been worked out about runs, kept on disk for later. Without that, it is only worked out again.
 */
#pragma once

#include "base/buffer.h"
#include "store/discovery/find_runs.h"

/* It holds only for this question about these files, put to this program. */
uint64_t xp_disk_cache_key(const xp_run_listing *run, xp_text question);

/* Fills the empty buffer. False if the answer is not there, or is damaged. */
bool xp_disk_cache_get(uint64_t key, xp_buffer *out);
/* Those that have gone unused for longest make room. */
void xp_disk_cache_put(uint64_t key, xp_buffer *answer);
