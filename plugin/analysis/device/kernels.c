#include "analysis/analysis.h"
#include "analysis/device/kernel_groups.h"

static const xp_column columns[] = {
    {"name", XP_TEXT, "The kernel"},
    {"count", XP_INTEGER, "Launches"},
    {"total_us", XP_REAL, "Their time on the device"},
    {"mean_us", XP_REAL, "Time for one launch"},
    {"min_us", XP_REAL, "The shortest"},
    {"max_us", XP_REAL, "The longest"},
    {"time_percent", XP_REAL, "Its share of all kernels' time"},
    {"tensor_cores", XP_BOOLEAN, "Whether its name shows that it uses tensor or matrix cores"},
    {"occupancy_percent", XP_REAL, "The share of a core's threads that it fills, averaged over its time"},
    {0},
};

static uint64_t by_name(const xp_run *run, const xp_symbol *symbol) {
    (void)run;
    return (uintptr_t)symbol->name;
}

static bool run_kernels(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_kernel_groups all;
    bool ok = xp_group_kernels(run, selection, by_name, &all);
    for (size_t i = 0; ok && i < all.groups.count; i++) {
        const xp_kernel_group *group = &all.groups.items[i];
        const xp_times *times = &group->times;
        xp_table_add(out, xp_string(group->symbol->name), xp_integer(times->count), xp_microseconds(times->total),
                     xp_microseconds(times->total / times->count), xp_microseconds(times->shortest),
                     xp_microseconds(times->longest), xp_percent((double)times->total, (double)all.total),
                     xp_uses_matrix_units(group->symbol), xp_real(group->occupancy / group->occupancy_time));
    }
    xp_table_sort(out, "total_us");
    free(all.groups.items);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_kernels = {"kernels", "Device kernels without copies and fills, largest first", columns,
                                .run = run_kernels, XP_NO_KERNELS};
