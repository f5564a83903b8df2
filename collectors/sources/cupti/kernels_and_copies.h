/* kernels_and_copies.h: kernels, copies and fills, as events on their streams. */
#pragma once

#include "collectors/sources/cupti/library.h"

/* It borrows only a kernel's name, which CUPTI keeps until it is finalised. */
typedef struct {
    int64_t start_ns, end_ns;
    uint32_t device, stream, correlation, graph;
    uint64_t graph_node;
    union {
        CUpti_ActivityKind kind;
        CUpti_ActivityKernel9 kernel;
        CUpti_ActivityMemcpy5 copy;
        CUpti_ActivityMemcpyPtoP4 peer_copy;
        CUpti_ActivityMemset4 fill;
    };
} xp_gpu_work;

/* The record is of one of those kinds. False if it has no times. */
bool xp_work_read(const CUpti_Activity *record, xp_gpu_work *work);
void xp_work_record(const xp_gpu_work *work);
void xp_work_end(void);
