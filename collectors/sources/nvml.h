/* nvml.h: a GPU's utilisation, memory, power, clocks and throttling, as counters. One thread at a time may call. */
#pragma once

#include <stdint.h>

/* `gpus` has a bit for each, by CUDA's number for it. The first call that has one loads NVML. */
void xp_nvml_read(uint64_t gpus);
void xp_nvml_stop(void);
void xp_nvml_reset_in_child(void);
