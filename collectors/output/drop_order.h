/* drop_order.h: the order in which a capture gives up records as its room on disk runs out. The bulkiest go first. */
#pragma once

#include "collectors/buffer/log.h"

typedef enum {
    XP_TIER_CALLS, /* Python's calls and malloc's blocks */
    XP_TIER_OPS,   /* all that level L1 adds, samples and garbage collection */
    XP_TIER_SPANS, /* the program's own spans and allocations */
    XP_TIER_STEPS, /* steps, counters and warnings */
    XP_TIER_COUNT
} xp_tier;

static inline xp_tier xp_tier_of_source(xp_source source) {
    if (source == XP_SOURCE_USER) return XP_TIER_SPANS;
    return source == XP_SOURCE_PYTHON || source == XP_SOURCE_HEAP ? XP_TIER_CALLS : XP_TIER_OPS;
}

static inline xp_tier xp_tier_of_record(const xp_record *record) {
    if (record->kind == XP_RECORD_STEP || record->kind == XP_RECORD_COUNTER || record->kind == XP_RECORD_WARNING)
        return XP_TIER_STEPS;
    return xp_tier_of_source(record->source);
}
