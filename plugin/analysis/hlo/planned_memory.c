#include "analysis/analysis.h"
#include "analysis/hlo/memory_plan.h"

static const xp_column columns[] = {
    XP_PLAN_COLUMNS,
    {"peak_bytes", XP_INTEGER, "The most that is in use at once"},
    {"padding_bytes", XP_INTEGER, "The part of that which only fills up tiles"},
    {"reserved_bytes", XP_INTEGER, "All that is set aside, with the gaps between temporaries"},
    {"parameter_bytes", XP_INTEGER, "For its arguments"},
    {"output_bytes", XP_INTEGER, "For its results"},
    {"aliased_bytes", XP_INTEGER, "Counted in both of those: arguments that it overwrites with results"},
    {"temporary_bytes", XP_INTEGER, "For what it computes on the way"},
    {"constant_bytes", XP_INTEGER, "For its constants"},
    {"peak_instruction", XP_TEXT, "The instruction that reaches the peak"},
    {0},
};

static void add_plan(xp_table *out, const xp_program *program, const xp_graph *graph, const xp_plan *plan) {
    int64_t by_purpose[XP_FOR_TEMPORARY + 1] = {0}, reserved = 0, aliased = 0;
    for (size_t i = 0; i < graph->blocks.count; i++) {
        const xp_block *block = &graph->blocks.items[i];
        if (block->space != plan->space || block->is_thread_local) continue;
        by_purpose[xp_block_purpose(block)] += block->bytes;
        reserved += block->bytes;
        aliased += block->is_parameter && block->is_output ? block->bytes : 0;
    }
    xp_table_add(out, xp_string(program->name), xp_integer(plan->space), xp_integer(plan->peak.bytes),
                 xp_integer(plan->peak.bytes - plan->peak.unpadded_bytes), xp_integer(reserved),
                 xp_integer(by_purpose[XP_FOR_PARAMETER]), xp_integer(by_purpose[XP_FOR_OUTPUT] + aliased),
                 xp_integer(aliased), xp_integer(by_purpose[XP_FOR_TEMPORARY]), xp_integer(by_purpose[XP_FOR_CONSTANT]),
                 xp_table_copy(out, plan->change_count ? plan->changes[plan->peak_change].instruction : NULL));
}

static bool run_planned_memory(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    bool ok = xp_visit_plans(run, selection, add_plan, out);
    xp_table_sort(out, "peak_bytes");
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_planned_memory = {"planned_memory", "The memory that each compiled program is planned to need",
                                       columns, .run = run_planned_memory, XP_NO_PLANS};
