#include "analysis/analysis.h"
#include "analysis/device/device_costs.h"
#include "analysis/device/kernel_groups.h"

static const xp_column columns[] = {
    {"op", XP_TEXT, "The op; unknown in the one row for kernels that belong to none"},
    {"expression", XP_TEXT, "Its inputs, or its instruction"},
    {"kernel_count", XP_INTEGER, "Kernels that it launched"},
    {"total_us", XP_REAL, "Their time on the device"},
    {"time_percent", XP_REAL, "Its share of all kernels' time"},
    {"tensor_core_percent", XP_REAL, "The share of its time in kernels whose names show tensor or matrix cores"},
    {"precision", XP_TEXT, "The arithmetic of the kernel that does most of its FLOPs"},
    {"flops", XP_REAL, "Floating-point operations"},
    {"moved_bytes", XP_REAL, "Memory read and written"},
    {"flops_percent", XP_REAL, "Its rate, as a share of the device's peak in that precision"},
    {"bandwidth_percent", XP_REAL, "Its traffic, as a share of the memory's peak"},
    {0},
};

typedef struct {
    const xp_op *op;
    bool has_kernels;
    int64_t count;
    xp_sum time, matrix_time;
    double flops, moved_bytes, max_flops, seconds_at_peak;
    xp_precision precision;
} row;

typedef XP_VEC(row) rows;

static bool same_peak(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

/* Rows add up all selected devices, so there is a peak only if those are alike. */
static xp_device common_device(const xp_run *run, const xp_selection *selection) {
    const xp_device *first = NULL, none = {.peak_flops = NAN, .peak_memory = NAN};
    for (size_t i = 0; i < run->tracks.count; i++) {
        const xp_track *track = run->tracks.items[i];
        if (track->device == XP_NONE || !track->events.count || !xp_selects_track(selection, track)) continue;
        const xp_device *device = &run->devices.items[track->device];
        if (!first) first = device;
        if (!same_peak(device->peak_flops, first->peak_flops) || !same_peak(device->peak_memory, first->peak_memory))
            return none;
    }
    return first ? *first : none;
}

static void add_known(double *sum, double more) {
    if (!isnan(more)) *sum = (isnan(*sum) ? 0 : *sum) + more;
}

static void add_cost(row *sum, const xp_device_cost *cost, const xp_device *device) {
    sum->has_kernels |= cost->symbol->is_kernel;
    sum->count += cost->total.times.count;
    sum->time += cost->total.times.self;
    sum->matrix_time += cost->matrix_time;
    add_known(&sum->flops, cost->flops);
    add_known(&sum->moved_bytes, cost->moved_bytes);
    if (cost->flops > 0) sum->seconds_at_peak += cost->flops / xp_peak_for(device, cost->precision);
    if (cost->flops > sum->max_flops) {
        sum->max_flops = cost->flops;
        sum->precision = cost->precision;
    }
}

static bool group(rows *out, const xp_run *run, const xp_device_cost *costs, const xp_device *device) {
    xp_map ids = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < run->ops.count; i++) {
        if (!costs[i].symbol) continue;
        const xp_op *op = xp_launching_op(run, costs[i].symbol);
        uint64_t key = op ? xp_hash_pair((uintptr_t)xp_op_name(op), (uintptr_t)op->expression) : 0;
        uint32_t id = xp_map_get(&ids, key);
        if (id >= out->count) {
            ok = xp_map_put(&ids, key, id = (uint32_t)out->count);
            if (ok) ok = xp_vec_push(out, (row){op, .flops = NAN, .moved_bytes = NAN});
        }
        if (ok) add_cost(&out->items[id], &costs[i], device);
    }
    xp_map_free(&ids);
    return ok;
}

static bool run_kernel_ops(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_device_cost *costs = xp_device_costs(run, selection);
    xp_device device = common_device(run, selection);
    rows all = {0};
    bool ok = costs && group(&all, run, costs, &device);
    xp_sum total = 0;
    for (size_t i = 0; i < all.count; i++) total += all.items[i].time;
    for (size_t i = 0; ok && i < all.count; i++) {
        const row *sum = &all.items[i];
        double seconds = (double)sum->time / 1e12;
        xp_table_add(out, xp_string(sum->op ? xp_op_name(sum->op) : NULL),
                     xp_string(sum->op ? sum->op->expression : NULL), xp_integer(sum->count),
                     xp_microseconds(sum->time), xp_percent((double)sum->time, (double)total),
                     sum->has_kernels ? xp_percent((double)sum->matrix_time, (double)sum->time) : xp_null(),
                     xp_string(xp_precision_names[sum->precision]), xp_real(sum->flops), xp_real(sum->moved_bytes),
                     sum->flops > 0 ? xp_percent(sum->seconds_at_peak, seconds) : xp_null(),
                     xp_percent(sum->moved_bytes / device.peak_memory, seconds));
    }
    xp_table_sort(out, "total_us");
    free(all.items);
    free(costs);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_kernel_ops = {"kernel_ops", "Kernels' time by op and shape, against the device's peaks", columns,
                                   .run = run_kernel_ops, XP_NO_KERNELS};
