#include "model/serving.h"

static int compare_event(const void *event, const void *batch) {
    return XP_ORDER(*(const uint32_t *)event, ((const xp_batch *)batch)->event);
}

xp_batch *xp_batch_of(const xp_serving *serving, uint32_t event) {
    if (!serving->batches.count) return NULL;
    return bsearch(&event, serving->batches.items, serving->batches.count, sizeof(xp_batch), compare_event);
}
