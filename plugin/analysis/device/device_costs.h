/* device_costs.h: the arithmetic that each op did on a device, for holding against the device's peaks. */
#pragma once

#include "analysis/ops/symbol_times.h"

typedef struct {
    xp_op_total total;
    const xp_symbol *symbol; /* the one with most of its time; NULL unless it computed or communicated on a device */
    xp_sum symbol_time, matrix_time; /* that symbol's; that on matrix units */
    double flops, moved_bytes;       /* of all its executions, or NaN */
    xp_precision precision;
} xp_device_cost;

/* An entry for each op. The caller frees it; NULL when out of memory. */
xp_device_cost *xp_device_costs(const xp_run *run, const xp_selection *selection);

/* Matrix units that lack TF32 multiply 32-bit inputs in full. */
static inline double xp_peak_for(const xp_device *device, xp_precision precision) {
    double peak = xp_peak_flops(device, precision);
    return isnan(peak) && precision == XP_TF32 ? xp_peak_flops(device, XP_FP32) : peak;
}
