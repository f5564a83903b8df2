/* activation.h: what NVIDIA's GPUs did, from CUPTI, and their state, from NVML. */
#pragma once

#include "collectors/sources/sources.h"

extern const xp_shared_source xp_gpu;
