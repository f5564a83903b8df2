#include "analysis/device/kernel_groups.h"

static void add_symbol(xp_kernel_group *group, const xp_run *run, const xp_symbol *symbol, const xp_times *times) {
    xp_times_add(&group->times, times);
    if (times->total > group->symbol_time) {
        group->symbol = symbol;
        group->symbol_time = times->total;
    }
    double occupancy = xp_symbol_launch(run, symbol)->occupancy;
    if (isnan(occupancy)) return;
    group->occupancy += occupancy * (double)times->total;
    group->occupancy_time += (double)times->total;
}

bool xp_group_kernels(const xp_run *run, const xp_selection *selection,
                      uint64_t (*key_of)(const xp_run *run, const xp_symbol *symbol), xp_kernel_groups *out) {
    *out = (xp_kernel_groups){0};
    xp_times *times = xp_symbol_times(run, selection);
    xp_map ids = {0};
    bool ok = times;
    for (size_t i = 0; ok && i < run->symbols.count; i++) {
        const xp_symbol *symbol = &run->symbols.items[i];
        if (!symbol->is_kernel || !times[i].count) continue;
        uint64_t key = key_of(run, symbol);
        uint32_t id = xp_map_get(&ids, key);
        if (id >= out->groups.count) {
            ok = xp_map_put(&ids, key, id = (uint32_t)out->groups.count);
            if (ok) ok = xp_vec_push(&out->groups, (xp_kernel_group){.symbol = symbol});
        }
        if (ok) add_symbol(&out->groups.items[id], run, symbol, &times[i]);
        out->total += times[i].total;
    }
    xp_map_free(&ids);
    free(times);
    return ok;
}
