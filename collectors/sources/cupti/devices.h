/* devices.h: the GPUs that this process uses, by CUDA's numbers for them. One thread at a time may call. */
#pragma once

#include "collectors/sources/cupti/library.h"

enum { XP_MAX_GPUS = 64 };

/* Has a bit for each that has a context or has done work. The machine's others may belong to other jobs. */
uint64_t xp_gpus_in_use(void);
/* Says that it has done work, and gives its plane the stats that describe it. */
void xp_gpu_is_used(uint32_t number);

/* As "0000:3B:00.0". */
bool xp_gpu_bus_id(int number, char *id, int size);

/* The share of a multiprocessor's warps that this launch can keep resident, in percent. Negative if it is unknown. */
double xp_gpu_occupancy(const CUpti_ActivityKernel9 *kernel);
