/* api_calls.h: calls of CUDA's runtime and driver, as events on the threads that made them. */
#pragma once

#include "collectors/sources/cupti/library.h"
#include "collectors/sources/nvtx/recent_ranges.h"

/* What other records need to know of a recent call. */
typedef struct {
    uint32_t correlation;
    bool is_seen, is_wait;
    uint32_t stream, event; /* that a wait was for */
    xp_path_key ranges;
} xp_cuda_call;

/* Asks CUPTI to leave out the calls that only look something up, of which frameworks make several for each kernel. */
void xp_calls_disable_lookups(void);

void xp_call_note(const CUpti_ActivityAPI *record);
void xp_call_note_wait(const CUpti_ActivitySynchronization *record);
/* NULL if its record has not come, or came long ago. */
const xp_cuda_call *xp_call_find(uint32_t correlation);
void xp_call_record(const CUpti_ActivityAPI *record);
void xp_calls_end(void);
