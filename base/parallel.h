/* parallel.h: a loop over all cores. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { XP_MAX_WORKERS = 64 };

/* `worker` is below xp_worker_count(), and no two jobs of one loop have it at once: use it to pick scratch space. */
typedef bool xp_parallel_job(void *context, size_t index, unsigned worker, xp_error *err);

unsigned xp_worker_count(void);

/* Runs `job` for each index below `count`, starting them in order, and waits. After a failure no more are started, and
 * `err` is that of the lowest index. */
bool xp_parallel(size_t count, xp_parallel_job *job, void *context, xp_error *err);
