#include "analysis/device/unit_use.h"

static const xp_column columns[] = {
    XP_UNIT_DEVICE_COLUMNS,
    {"name", XP_TEXT, "The op"},
    {"type", XP_TEXT, "The op's type"},
    {"unit", XP_TEXT, "A part of the device's cores, by its maker's name for it"},
    {"count", XP_INTEGER, "Executions in which the unit was measured"},
    {"total_us", XP_REAL, "Their time"},
    {"busy_percent", XP_REAL, "How busy the unit was in them, weighted by their time"},
    {"min_percent", XP_REAL, "In the execution that used it least"},
    {"max_percent", XP_REAL, "In the one that used it most"},
    {0},
};

static bool run_utilization(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_unit_uses uses = {0};
    bool ok = xp_sum_unit_uses(run, selection, false, &uses);
    for (size_t i = 0; ok && i < uses.count; i++) {
        const xp_unit_use *use = &uses.items[i];
        const xp_op *op = &run->ops.items[use->unit->op];
        xp_table_add(out, XP_UNIT_DEVICE_CELLS(run, use->unit), xp_string(xp_op_name(op)), xp_string(op->type),
                     xp_string(use->unit->name), xp_integer(use->count), xp_microseconds(use->time), xp_mean_use(use),
                     xp_percent(use->min, 1), xp_percent(use->max, 1));
    }
    xp_table_sort(out, "total_us");
    free(uses.items);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_utilization = {
    "utilization", "How busy each op kept the device's units, longest first", columns, .run = run_utilization,
    "The trace does not say how busy the device's units were in each op. That takes the hardware counters of the "
    "device maker's own profiler: turn on its utilisation metrics, by task."};
