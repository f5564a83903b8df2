/* roofline.h: ops held against the peaks of what they ran on. */
#pragma once

#include "analysis/analysis.h"

/* The first selected device that did work, or NULL. */
const xp_device *xp_working_device(const xp_run *run, const xp_selection *selection);

/* Bytes a second, or NaN. */
static inline double xp_peak_bandwidth(const xp_device *device, xp_memory_path path) {
    if (path == XP_MAIN_MEMORY) return device->peak_memory;
    return device->peak_on_chip[path] > 0 ? device->peak_on_chip[path] : NAN;
}

/* What one execution moves that way, or NaN. Where the trace does not tell them apart, all goes to main memory. */
static inline double xp_path_bytes(const xp_op *op, xp_memory_path path) {
    if (op->has_paths) return (double)op->path_bytes[path];
    return path != XP_MAIN_MEMORY ? 0 : xp_value_number(xp_integer(op->moved_bytes));
}

extern const char *const xp_path_names[XP_PATH_COUNT];

/* The table `roofline`. The host's ops, which it has if no device worked, are held against `cpu`, which may be NULL.
 * False when out of memory. */
bool xp_fill_roofline(const xp_run *run, const xp_selection *selection, const xp_device *cpu, xp_table *out);
/* A device's rows of the table `ceilings`. */
void xp_add_ceilings(const xp_device *device, xp_table *out);
