#include "analysis/device/unit_use.h"

static const xp_column columns[] = {
    XP_UNIT_DEVICE_COLUMNS,
    {"core", XP_TEXT, "One of its cores"},
    {"unit", XP_TEXT, "A part of that core, by its maker's name for it; \"core\" is all of it"},
    {"count", XP_INTEGER, "Measurements; 1 if the trace has only an average"},
    {"busy_percent", XP_REAL, "How busy the unit was on average"},
    {"min_percent", XP_REAL, "The lowest measurement"},
    {"max_percent", XP_REAL, "The highest"},
    {0},
};

static int compare_uses(const void *left, const void *right) {
    const xp_unit *a = ((const xp_unit_use *)left)->unit, *b = ((const xp_unit_use *)right)->unit;
    if (a->device != b->device) return XP_ORDER(a->device, b->device);
    return a->core != b->core ? strverscmp(a->core, b->core) : strverscmp(a->name, b->name);
}

static bool run_core_utilization(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_unit_uses uses = {0};
    bool ok = xp_sum_unit_uses(run, selection, true, &uses);
    xp_vec_sort(&uses, compare_uses);
    for (size_t i = 0; ok && i < uses.count; i++) {
        const xp_unit_use *use = &uses.items[i];
        xp_table_add(out, XP_UNIT_DEVICE_CELLS(run, use->unit), xp_string(use->unit->core), xp_string(use->unit->name),
                     xp_integer(use->count), xp_mean_use(use), xp_percent(use->min, 1), xp_percent(use->max, 1));
    }
    free(uses.items);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_core_utilization = {
    "core_utilization", "How busy each core's units were", columns, .run = run_core_utilization,
    "The trace has no samples of the device's cores for this selection. That takes the hardware counters of the device "
    "maker's own profiler: turn on its utilisation metrics, by sample."};
