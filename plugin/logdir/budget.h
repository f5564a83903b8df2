/* budget.h: how much memory we may use.
 *
 * That is the machine's, or the container's limit if it is less, or XPLAINER_MEMORY_MB. Loaded runs may hold two thirds
 * of it, which leaves the rest for answers. */
#pragma once

#include "base/task.h"

/* Makes allocations fail just short of all of it. Call it before any thread starts. */
bool xp_keep_within_memory(xp_error *err);

size_t xp_memory_budget(void);
/* A task's `make_room`, if its run is the only one. */
bool xp_check_budget(xp_task *task, xp_error *err);
/* Whether `err` is that an allocation failed. If so, it adds how much memory there is. */
bool xp_explain_shortage(xp_error *err);
