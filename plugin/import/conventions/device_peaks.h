/* device_peaks.h: how fast a device could go, from what its trace says of it. */
#pragma once

#include "model/run.h"

/* Whatever the trace does not say is zero, negative or NaN. */
typedef struct {
    double major, minor; /* a GPU's compute capability */
    double cores, clock_hz;
    bool is_amd;
} xp_chip;

/* Completes the peaks of a device whose `model`, `peak_flops` and `peak_memory` hold what the trace states. */
void xp_find_peaks(xp_device *device, xp_chip chip);
