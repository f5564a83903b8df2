#include "analysis/device/device_costs.h"

static void add_symbol(xp_device_cost *cost, const xp_symbol *symbol, xp_sum time) {
    if (symbol->product == XP_PRODUCT_ON_MATRIX_UNITS) cost->matrix_time += time;
    if (!cost->symbol || time > cost->symbol_time) {
        cost->symbol = symbol;
        cost->symbol_time = time;
    }
}

xp_device_cost *xp_device_costs(const xp_run *run, const xp_selection *selection) {
    xp_device_cost *costs = calloc(run->ops.count + 1, sizeof *costs);
    if (!costs || !run->devices.count) return costs;
    xp_times *times = xp_symbol_times(run, selection);
    xp_op_total *totals = times ? xp_op_totals(run, selection) : NULL;
    for (size_t i = 0; totals && i < run->symbols.count; i++) {
        const xp_symbol *symbol = &run->symbols.items[i];
        bool counts = symbol->is_kernel || symbol->kind == XP_KIND_COMPUTE || symbol->kind == XP_KIND_COLLECTIVE;
        if (counts && times[i].count && symbol->op != XP_NONE && run->ops.items[symbol->op].on_device)
            add_symbol(&costs[symbol->op], symbol, times[i].total);
    }
    for (size_t i = 0; totals && i < run->ops.count; i++) {
        if (!costs[i].symbol) continue;
        costs[i].total = totals[i];
        costs[i].flops = xp_value_number(xp_cost(run->ops.items[i].flops, totals[i].executions));
        costs[i].moved_bytes = xp_value_number(xp_cost(run->ops.items[i].moved_bytes, totals[i].executions));
        costs[i].precision = xp_symbol_precision(run, costs[i].symbol);
    }
    if (!totals) {
        free(costs);
        costs = NULL;
    }
    free(totals);
    free(times);
    return costs;
}
