/* memory_plan.h: a program's use of one memory space, replayed from the compiler's plan. */
#pragma once

#include "analysis/hlo/graphs.h"

/* A time for which a value's memory is taken, in changes of the heap. */
typedef struct {
    uint32_t value;        /* the first to be held there in this time */
    uint32_t owner;        /* the value whose memory it is; another one if `value` took it over */
    uint32_t begins, ends; /* the second is XP_NONE if it is never given back */
} xp_live_range;

typedef struct {
    int64_t bytes, unpadded_bytes;
} xp_level;

typedef struct {
    int64_t space;
    const xp_heap_change *changes;
    uint32_t change_count;
    xp_level *levels; /* in use before each change, and after the last */
    xp_level peak;
    uint32_t peak_change;              /* the first after which the peak is reached; 0 if nothing changes */
    XP_VEC(xp_live_range) live_ranges; /* by their beginnings */
    bool *is_followed; /* by block: whether the changes say what is in it. The others count as full throughout */
} xp_plan;

/* False when out of memory; free it either way. */
bool xp_plan_replay(xp_plan *out, const xp_graph *graph, int64_t space);
void xp_plan_free(xp_plan *plan);

static inline bool xp_live_range_is_at_peak(const xp_plan *plan, const xp_live_range *live_range) {
    return live_range->begins <= plan->peak_change && plan->peak_change < live_range->ends;
}

/* Thread-local blocks are on a stack or in registers, so they take none of the space. */
static inline bool xp_is_held_throughout(const xp_plan *plan, const xp_graph *graph, size_t block) {
    return graph->blocks.items[block].space == plan->space && !graph->blocks.items[block].is_thread_local &&
           !plan->is_followed[block];
}

/* The value that a block is named for, or NULL if it holds nothing. */
const xp_planned_value *xp_largest_value(const xp_graph *graph, const xp_block *block);
/* The block's size without that value's padding. */
int64_t xp_unpadded_bytes(const xp_graph *graph, const xp_block *block);

typedef enum { XP_FOR_PARAMETER, XP_FOR_OUTPUT, XP_FOR_THREAD_LOCAL, XP_FOR_CONSTANT, XP_FOR_TEMPORARY } xp_purpose;

/* The first that applies. */
xp_purpose xp_block_purpose(const xp_block *block);

typedef void xp_plan_visitor(xp_table *out, const xp_program *program, const xp_graph *graph, const xp_plan *plan);

/* Replays each memory space of each selected program. False when out of memory. */
bool xp_visit_plans(const xp_run *run, const xp_selection *selection, xp_plan_visitor *visit, xp_table *out);

#define XP_PLAN_COLUMNS                                                                                                \
    {"program", XP_TEXT, "The compiled program"},                                                                      \
        {"space", XP_INTEGER, "The memory space; 0 is the device's main memory"}
#define XP_NO_PLANS "There is no compiler's plan of memory. " XP_NO_PROGRAMS
