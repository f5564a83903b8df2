/* lifetimes.h: each allocation with its free, and with the place in the model and the code that made it. */
#pragma once

#include "analysis/memory/peak.h"
#include "model/sites.h"

typedef struct {
    const xp_allocator *allocator;
    const xp_allocation *made;
    int64_t freed;    /* the time, or XP_UNKNOWN if it outlived the capture */
    bool is_selected; /* if not, it is older than the selection and live at its peak */
    bool at_peak;
    xp_site site;
    const char *own_name; /* of its op */
} xp_tensor;

/* False stops the visit. */
typedef bool xp_tensor_visitor(void *context, const xp_tensor *tensor);

/* Allocator by allocator, the latest first. False when out of memory or stopped. */
bool xp_visit_tensors(const xp_run *run, const xp_selection *selection, const xp_sites *sites, xp_tensor_visitor *visit,
                      void *context);
