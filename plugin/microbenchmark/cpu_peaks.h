/* cpu_peaks.h: how fast this machine computes and moves memory, for the roofline of a run on a CPU. */
#pragma once

#include "model/run.h"

/* Keeps all the cores that this process may use busy for about a second, and describes them as a device. */
bool xp_measure_cpu(xp_device *out, xp_error *err);
