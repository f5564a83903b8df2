#include "analysis/analysis.h"
#include "analysis/hlo/memory_plan.h"

static const xp_column columns[] = {
    XP_PLAN_COLUMNS,
    {"instruction", XP_TEXT, "The instruction whose result it holds"},
    {"part", XP_TEXT, "Its place in that result, if that is a tuple"},
    {"purpose", XP_TEXT, "parameter, output, temporary or constant"},
    {"shape", XP_TEXT, "With its layout"},
    {"size_bytes", XP_INTEGER, "Its size"},
    {"padding_bytes", XP_INTEGER, "The part of that which only fills up tiles"},
    {"peak_percent", XP_REAL, "Its share of the peak"},
    {"placed", XP_INTEGER, "The position in the schedule from which it is held; unknown if it is held throughout"},
    {"freed", XP_INTEGER, "The position from which it no longer is"},
    {"op", XP_TEXT, "The framework's op"},
    {"source", XP_TEXT, "The line of code that it came from"},
    {0},
};

typedef struct {
    xp_table *out;
    const xp_program *program;
    const xp_graph *graph;
    const xp_plan *plan;
} lister;

static xp_value position_after(uint32_t change) { return xp_integer(change == XP_NONE ? XP_UNKNOWN : change + 1); }

/* `value` may be NULL. */
static void add_buffer(const lister *self, const xp_planned_value *value, const xp_block *block, xp_level size,
                       xp_live_range live_range) {
    static const char *const purposes[] = {"parameter", "output", "thread-local", "constant", "temporary"};
    static const xp_instruction nobody;
    xp_table *out = self->out;
    const xp_instruction *of = value ? &self->graph->instructions.items[value->instruction] : &nobody;
    if (!size.bytes) return;
    xp_table_add(out, xp_string(self->program->name), xp_integer(self->plan->space), xp_table_copy(out, of->name),
                 xp_table_copy(out, value && *value->part ? value->part : NULL),
                 xp_string(purposes[xp_block_purpose(block)]), xp_table_copy(out, value ? value->shape : NULL),
                 xp_integer(size.bytes), xp_integer(size.bytes - size.unpadded_bytes),
                 xp_percent((double)size.bytes, (double)self->plan->peak.bytes), position_after(live_range.begins),
                 position_after(live_range.ends), xp_table_copy(out, of->op), xp_table_copy(out, of->source));
}

static void add_buffers(xp_table *out, const xp_program *program, const xp_graph *graph, const xp_plan *plan) {
    const lister self = {out, program, graph, plan};
    for (size_t i = 0; i < graph->blocks.count; i++) {
        const xp_block *block = &graph->blocks.items[i];
        if (!xp_is_held_throughout(plan, graph, i)) continue;
        add_buffer(&self, xp_largest_value(graph, block), block,
                   (xp_level){block->bytes, xp_unpadded_bytes(graph, block)},
                   (xp_live_range){.begins = XP_NONE, .ends = XP_NONE});
    }
    for (size_t i = 0; i < plan->live_ranges.count; i++) {
        const xp_live_range *live_range = &plan->live_ranges.items[i];
        const xp_planned_value *owner = &graph->values.items[live_range->owner];
        if (xp_live_range_is_at_peak(plan, live_range))
            add_buffer(&self, &graph->values.items[live_range->value], &graph->blocks.items[owner->block],
                       (xp_level){owner->bytes, owner->unpadded_bytes}, *live_range);
    }
}

static bool run_planned_at_peak(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    bool ok = xp_visit_plans(run, selection, add_buffers, out);
    xp_table_sort(out, "size_bytes");
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_planned_at_peak = {"planned_at_peak", "The buffers that make up a compiled program's planned peak",
                                        columns, .run = run_planned_at_peak, XP_NO_PLANS};
