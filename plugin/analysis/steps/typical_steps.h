/* typical_steps.h: the steps that a replay stands on. */
#pragma once

#include "analysis/critical_path/graph.h"
#include "model/selection.h"

/* Consecutive steps of one host, and the time from the first's start to the last's end. */
typedef struct {
    uint32_t first, count;
    xp_span window;
    bool is_partial; /* its one step has too many events, so the window ends early */
} xp_step_range;

/* Whether a graph of this window would be too large to build while someone waits. Few steps get more room than many. */
bool xp_is_crowded(const xp_run *run, uint32_t host, xp_span window, uint32_t steps);

/* The host's longest series of selected steps whose ops were recorded, without a first one that looks like warm-up, and
 * cut to its last steps if it is crowded. Its count is 0 if there are none. False when out of memory. */
bool xp_find_typical_steps(const xp_run *run, const xp_selection *selection, uint32_t host, xp_step_range *out);

/* How many steps the window holds. */
static inline double xp_steps_covered(const xp_run *run, xp_step_range steps) {
    xp_span first = run->steps.items[steps.first].span;
    return steps.is_partial ? (double)(steps.window.end - first.start) / (double)(first.end - first.start)
                            : steps.count;
}

static inline bool xp_dag_of_steps(xp_dag *graph, const xp_run *run, xp_step_range steps) {
    return xp_dag_build(graph, run, steps.window, steps.first + steps.count - 1);
}

/* Whether the host's first step takes three times the median, which it sets. False with fewer than three steps. */
bool xp_starts_cold(const xp_run *run, uint32_t host, int64_t *median);

#define XP_NO_STEPS_TO_EXPLAIN "The capture holds no timed events, so there is no step to explain."
