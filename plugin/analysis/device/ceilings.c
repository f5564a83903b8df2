#include "analysis/device/roofline.h"

static const xp_column columns[] = {
    {"device", XP_TEXT, "Its model. Of several devices, the first that worked"},
    {"name", XP_TEXT, "A precision, or a way to memory"},
    {"peak_flops", XP_REAL, "FLOPs a second in that precision"},
    {"peak_bytes_per_second", XP_REAL, "That memory's bandwidth"},
    {"source", XP_TEXT, "Where the figure comes from"},
    {0},
};

void xp_add_ceilings(const xp_device *device, xp_table *out) {
    xp_value name = xp_string(device->model ? device->model : device->name);
    size_t before = xp_table_rows(out);
    for (xp_precision precision = XP_PRECISION_UNKNOWN + 1; precision < XP_PRECISION_COUNT; precision++)
        if (xp_peak_flops(device, precision) > 0)
            xp_table_add(out, name, xp_string(xp_precision_names[precision]), xp_real(xp_peak_flops(device, precision)),
                         xp_null(), xp_string(device->flops_source));
    if (xp_table_rows(out) == before && device->peak_flops > 0)
        xp_table_add(out, name, xp_string("16-bit"), xp_real(device->peak_flops), xp_null(),
                     xp_string(device->flops_source));
    for (xp_memory_path path = 0; path < XP_PATH_COUNT; path++)
        if (xp_peak_bandwidth(device, path) > 0)
            xp_table_add(out, name, xp_string(xp_path_names[path]), xp_null(), xp_real(xp_peak_bandwidth(device, path)),
                         xp_string(path == XP_MAIN_MEMORY ? device->memory_source : device->on_chip_source));
}

static bool run_ceilings(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    const xp_device *device = xp_working_device(run, selection);
    if (device) xp_add_ceilings(device, out);
    return xp_table_finish(out, err);
}

const xp_analysis xp_ceilings = {
    "ceilings", "The device's peak for each precision and memory", columns, .run = run_ceilings,
    "The trace does not tell the peaks of what it ran on. `xplainer measure` finds those of this machine's CPU."};
