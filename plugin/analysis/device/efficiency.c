#include "analysis/analysis.h"
#include "analysis/device/device_costs.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"device", XP_TEXT, "The device"},
    {"mfu_percent", XP_REAL, "Model FLOPs utilisation: the time that its FLOPs take at the peak, over the steps' time"},
    {"flops_percent", XP_REAL, "The same time, over that of the ops whose FLOPs are known"},
    {"tensor_core_percent", XP_REAL, "The share of its computing kernels' time that used tensor or matrix cores"},
    {"flops", XP_REAL, "Floating-point operations in the steps"},
    {"elapsed_us", XP_REAL, "The steps' time, with the time between them"},
    {"precision", XP_TEXT, "The arithmetic of most of the FLOPs"},
    {"peak_flops", XP_REAL, "A second, in that precision; in 16 bits if it is unknown"},
    {"peak_source", XP_TEXT, "Where that figure comes from"},
    {"peak_bytes_per_second", XP_REAL, "The memory's bandwidth"},
    {"bandwidth_source", XP_TEXT, "Where that figure comes from"},
    {"note", XP_TEXT, "Why there is no utilisation, or what it leaves out"},
    {0},
};

typedef struct {
    double flops[XP_PRECISION_COUNT];
    xp_sum kernel_time, matrix_time, counted_time, uncounted_product_time;
} tally;

static void tally_track(tally *sum, const xp_run *run, const xp_selection *selection, const xp_device_cost *costs,
                        const xp_events *events) {
    for (uint32_t i = 0; i < events->count; i++) {
        const xp_symbol *symbol = xp_symbol_at(run, events, i);
        if (symbol->kind != XP_KIND_COMPUTE || symbol->op == XP_NONE || !costs[symbol->op].symbol ||
            events->origin[i].step == XP_NO_STEP || !xp_selects_event(selection, events, i))
            continue;
        const xp_device_cost *cost = &costs[symbol->op];
        int64_t time = events->duration[i];
        if (symbol->is_kernel) sum->kernel_time += time;
        if (symbol->product == XP_PRODUCT_ON_MATRIX_UNITS) sum->matrix_time += time;
        if (isnan(cost->flops)) {
            if (symbol->product != XP_NO_PRODUCT) sum->uncounted_product_time += time;
            continue;
        }
        sum->counted_time += time;
        /* One execution may be several kernels, which share its FLOPs. */
        sum->flops[cost->precision] += cost->flops / (double)cost->total.times.count;
    }
}

static int64_t elapsed_time(const xp_run *run, const xp_selection *selection, const xp_host *host) {
    int64_t time = 0, until = 0;
    for (uint32_t i = host->first_step; i < host->first_step + host->step_count; i++) {
        if (!xp_selects_step(selection, i)) continue;
        xp_span span = run->steps.items[i].span;
        bool follows = i > host->first_step && xp_selects_step(selection, i - 1);
        time += xp_span_overlap((xp_span){follows ? until : XP_MAX(until, span.start), span.end}, selection->window);
        until = XP_MAX(until, span.end);
    }
    return time;
}

typedef struct {
    double flops, flops_without_peak, picoseconds_at_peak;
    xp_precision precision;
} arithmetic;

static arithmetic add_up(const tally *sum, const xp_device *device) {
    arithmetic all = {0};
    for (xp_precision precision = XP_PRECISION_UNKNOWN; precision < XP_PRECISION_COUNT; precision++) {
        double flops = sum->flops[precision], peak = xp_peak_for(device, precision);
        all.flops += flops;
        if (flops > sum->flops[all.precision]) all.precision = precision;
        if (peak > 0) all.picoseconds_at_peak += 1e12 * flops / peak;
        else all.flops_without_peak += flops;
    }
    return all;
}

/* False if what is missing would make the utilisation misleading. */
static bool explain(xp_buffer *note, const tally *sum, const arithmetic *all, const xp_device *device) {
    double uncounted = (double)sum->uncounted_product_time / (double)XP_MAX(sum->kernel_time, 1);
    if (!device->flops_source) {
        if (device->model) xp_buffer_printf(note, "No peak is known for this device, %s.", device->model);
        else xp_buffer_puts(note, "The trace does not say what model this device is, so its peak is unknown.");
        return false;
    }
    if (!(all->flops > 0)) {
        xp_buffer_puts(note, "The trace gives no FLOPs. They come from XLA's programs, or from the shapes that "
                             "`torch.profiler.profile(record_shapes=True)` records.");
        return false;
    }
    if (all->flops_without_peak > 0.01 * all->flops) {
        xp_buffer_puts(note, "No peak is known for this device in the precision that it used.");
        return false;
    }
    if (uncounted >= 0.005)
        xp_buffer_printf(note,
                         "%.0f%% of the kernels' time is in matrix products whose shapes the trace lacks. FLOPs are "
                         "known for %.1f%%.",
                         100 * uncounted, 100 * (double)sum->counted_time / (double)XP_MAX(sum->kernel_time, 1));
    return sum->uncounted_product_time * 4 <= sum->counted_time;
}

static void add_device(xp_table *out, const xp_run *run, const xp_selection *selection, const xp_device *device,
                       const tally *sum) {
    arithmetic all = add_up(sum, device);
    int64_t elapsed = elapsed_time(run, selection, &run->hosts.items[device->host]);
    xp_buffer note = {0};
    bool is_sound = explain(&note, sum, &all, device),
         has_rate = all.flops > 0 && all.flops_without_peak <= 0.01 * all.flops;
    xp_table_add(out, XP_HOST_CELLS(run, device->host), xp_string(device->name),
                 is_sound ? xp_percent(all.picoseconds_at_peak, (double)elapsed) : xp_null(),
                 has_rate ? xp_percent(all.picoseconds_at_peak, (double)sum->counted_time) : xp_null(),
                 device->type && !strcmp(device->type, "GPU")
                     ? xp_percent((double)sum->matrix_time, (double)sum->kernel_time)
                     : xp_null(),
                 all.flops > 0 ? xp_real(all.flops) : xp_null(), xp_microseconds(elapsed),
                 xp_string(xp_precision_names[all.precision]), xp_real(xp_peak_for(device, all.precision)),
                 xp_string(device->flops_source), xp_real(device->peak_memory), xp_string(device->memory_source),
                 note.size ? xp_table_text(out, xp_buffer_text(&note)) : xp_null());
    out->failed |= note.failed;
    xp_buffer_free(&note);
}

static bool run_efficiency(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_device_cost *costs = xp_device_costs(run, selection);
    tally *sums = calloc(run->devices.count + 1, sizeof *sums);
    bool ok = costs && sums;
    for (size_t i = 0; ok && i < run->tracks.count; i++) {
        const xp_track *track = run->tracks.items[i];
        if (track->device != XP_NONE && xp_selects_track(selection, track))
            tally_track(&sums[track->device], run, selection, costs, &track->events);
    }
    for (size_t i = 0; ok && i < run->devices.count; i++)
        if (sums[i].kernel_time || sums[i].counted_time)
            add_device(out, run, selection, &run->devices.items[i], &sums[i]);
    free(sums);
    free(costs);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_efficiency = {"efficiency", "Each device's FLOPs against its peak", columns, .run = run_efficiency,
                                   "No accelerator computed anything in these steps."};
