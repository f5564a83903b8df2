/* peak.h: what the tables on memory share. */
#pragma once

#include "analysis/analysis.h"

/* The selected record with the most memory in use, the later of equals; NULL if none is selected. */
const xp_allocation *xp_peak_of(const xp_run *run, const xp_selection *selection, const xp_allocator *allocator);

static inline xp_value xp_fragmentation(const xp_allocation *record) {
    return xp_real(round((double)record->fragmentation * 1e6) / 1e4); /* no more digits than a float has */
}

#define XP_ALLOCATOR_COLUMNS XP_HOST_COLUMNS, {"allocator", XP_TEXT, "The allocator"}
#define XP_ALLOCATOR_CELLS(run, allocator) XP_HOST_CELLS(run, (allocator)->host), xp_string((allocator)->name)

#define XP_NO_MEMORY_EVENTS                                                                                            \
    "The trace has no allocator events here. TensorFlow and JAX record them on GPUs and TPUs, and PyTorch with "       \
    "`profile_memory=True`. On a CPU, TensorFlow needs `os.environ[\"TF_CPU_ALLOCATOR_USE_BFC\"] = \"true\"` before "  \
    "it is imported. Nsight Systems needs `--cuda-memory-usage=true`."
