#include "analysis/device/roofline.h"

#include "analysis/device/device_costs.h"

static const xp_column columns[] = {
    {"side", XP_TEXT, "Where it ran: the device, or the host if no device worked"},
    {"program", XP_TEXT, "The compiled program that it is part of"},
    {"name", XP_TEXT, "The compiler's instruction, else the op"},
    {"op", XP_TEXT, "The framework's op"},
    {"kind", XP_TEXT, "The kind of its events"},
    {"precision", XP_TEXT, "Of its arithmetic"},
    {"count", XP_INTEGER, "Executions"},
    {"total_us", XP_REAL, "Their time"},
    {"intensity", XP_REAL, "FLOPs for each byte moved to or from main memory"},
    {"achieved_flops", XP_REAL, "FLOPs a second"},
    {"achieved_bytes_per_second", XP_REAL, "To and from main memory, as if no cache helped"},
    {"bound_by", XP_TEXT, "The ceiling that it is nearest to"},
    {"roof_percent", XP_REAL, "How much of that ceiling it reaches. Caches can take it past 100"},
    {0},
};

const char *const xp_path_names[XP_PATH_COUNT] = {[XP_MAIN_MEMORY] = "main memory",
                                                  [XP_CORE_READS] = "core memory reads",
                                                  [XP_CORE_WRITES] = "core memory writes",
                                                  [XP_CHIP_READS] = "chip memory reads",
                                                  [XP_CHIP_WRITES] = "chip memory writes"};

const xp_device *xp_working_device(const xp_run *run, const xp_selection *selection) {
    for (size_t i = 0; i < run->tracks.count; i++) {
        const xp_track *track = run->tracks.items[i];
        if (track->device != XP_NONE && xp_selects_track(selection, track) &&
            run->hosts.items[track->host].has_device_work)
            return &run->devices.items[track->device];
    }
    return NULL;
}

typedef struct {
    const char *name;
    double share;
} bound;

/* Unknown unless all the figures and peaks that could decide it are known. */
static bound find_bound(const xp_op *op, xp_precision precision, const xp_device *device, double executions_a_second) {
    const bound unknown = {NULL, NAN};
    if (!device || op->flops == XP_UNKNOWN) return unknown;
    double peak = xp_peak_for(device, precision);
    if (isnan(peak) && !op->on_device) peak = device->peak_flops; /* a CPU widens what it has no arithmetic for */
    bound nearest = {"compute", op->flops ? (double)op->flops * executions_a_second / peak : 0};
    for (xp_memory_path path = 0; path < XP_PATH_COUNT; path++) {
        double bytes = xp_path_bytes(op, path),
               share = bytes ? bytes * executions_a_second / xp_peak_bandwidth(device, path) : 0;
        if (!isfinite(share + nearest.share)) return unknown;
        if (share > nearest.share) nearest = (bound){xp_path_names[path], share};
    }
    return nearest;
}

static void add_op(xp_table *out, const xp_op *op, const xp_op_total *total, xp_precision precision,
                   const xp_device *device) {
    double rate = (double)total->executions * 1e12 / (double)total->times.total;
    double flops = xp_value_number(xp_integer(op->flops)), bytes = xp_path_bytes(op, XP_MAIN_MEMORY);
    bound nearest = find_bound(op, precision, device, rate);
    xp_table_add(out, xp_side(op->on_device), xp_string(op->program),
                 xp_string(op->program && op->instruction ? op->instruction : xp_op_name(op)), xp_string(op->name),
                 xp_string(xp_kind_names[total->kind]), xp_string(xp_precision_names[precision]),
                 xp_integer(total->executions), xp_microseconds(total->times.total), xp_real(flops / bytes),
                 xp_real(flops * rate), xp_real(bytes * rate), xp_string(nearest.name), xp_real(100 * nearest.share));
}

bool xp_fill_roofline(const xp_run *run, const xp_selection *selection, const xp_device *cpu, xp_table *out) {
    const xp_device *device = xp_working_device(run, selection);
    xp_device_cost *costs = device ? xp_device_costs(run, selection) : NULL;
    xp_op_total *totals = device ? NULL : xp_op_totals(run, selection);
    bool ok = costs || totals;
    for (size_t i = 0; ok && i < run->ops.count; i++) {
        const xp_op *op = &run->ops.items[i];
        const xp_op_total *total = costs ? &costs[i].total : &totals[i];
        /* A compiled loop's or call's cost is that of the instructions nested in it. */
        bool only_groups = op->program && total->times.self < total->times.total;
        if (op->on_device != (device != NULL) || !total->times.total || only_groups) continue;
        if (op->flops > 0 || op->moved_bytes > 0)
            add_op(out, op, total, costs ? costs[i].precision : op->precision, device ? device : cpu);
    }
    xp_table_sort(out, "total_us");
    if (!xp_table_rows(out)) out->note = xp_roofline.if_empty;
    free(costs);
    free(totals);
    return ok && !out->failed;
}

static bool run_roofline(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    return xp_fill_roofline(run, selection, NULL, out) || xp_fail_memory(err);
}

const xp_analysis xp_roofline = {
    "roofline", "Each op's rate of arithmetic and of memory traffic, against the peaks", columns, .run = run_roofline,
    "No op's FLOPs or bytes are known. They come from the compiled programs that `jax.profiler.trace(logdir)` stores, "
    "or from the shapes that `torch.profiler.profile(record_shapes=True)` does."};
