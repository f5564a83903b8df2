#include "analysis/analysis.h"
#include "analysis/hlo/memory_plan.h"

static const xp_column columns[] = {
    XP_PLAN_COLUMNS,
    {"position", XP_INTEGER, "In the schedule: how many times a value has been placed or freed. It is no time"},
    {"instruction", XP_TEXT, "The instruction of the latest of those values"},
    {"used_bytes", XP_INTEGER, "In use then"},
    {"padding_bytes", XP_INTEGER, "The part of that which only fills up tiles"},
    {0},
};

static void add_levels(xp_table *out, const xp_program *program, const xp_graph *graph, const xp_plan *plan) {
    (void)graph;
    for (size_t i = 0; i <= plan->change_count; i++)
        xp_table_add(out, xp_string(program->name), xp_integer(plan->space), xp_integer((int64_t)i),
                     xp_table_copy(out, i ? plan->changes[i - 1].instruction : NULL), xp_integer(plan->levels[i].bytes),
                     xp_integer(plan->levels[i].bytes - plan->levels[i].unpadded_bytes));
}

static bool run_planned_heap(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    return xp_visit_plans(run, selection, add_levels, out) || xp_fail_memory(err);
}

const xp_analysis xp_planned_heap = {"planned_heap", "A compiled program's planned memory over its schedule", columns,
                                     .run = run_planned_heap, XP_NO_PLANS};
