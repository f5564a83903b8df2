/* memory_budget.h: how much memory we may use.
 *
 * That is the machine's, or the container's limit if it is less, or XPLAINER_MEMORY_MB. Loaded runs may hold two thirds
 * of it, which leaves the rest for answers. */
#pragma once

#include "base/load_progress.h"

/* Makes allocations fail just short of all of it. Call it before any thread starts. */
bool xp_keep_within_memory(xp_error *err);

size_t xp_memory_budget(void);
/* A loading's `make_room`, if its run is the only one. */
bool xp_check_budget(xp_loading *loading, xp_error *err);
/* If `err` is that an allocation failed, adds how much memory there is, and makes it XP_OVER_BUDGET. */
void xp_explain_shortage(xp_error *err);
