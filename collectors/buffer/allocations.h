/* allocations.h: follows allocations and frees in order of time, to give each its allocator's totals. */
#pragma once

#include "base/string_pool.h"
#include "collectors/buffer/entries.h"

/* What an allocation or free did. The totals count only blocks that were allocated during the capture. */
typedef struct {
    const xp_entry *entry;
    int64_t bytes;  /* of the block; negative if its allocation was not recorded */
    const char *op; /* the span that allocated it, or NULL */
    uint64_t bytes_in_use, peak_bytes;
} xp_allocation_change;

typedef struct {
    int64_t bytes;
    const char *op;
    uint32_t next_unused;
} xp_live_block;

typedef struct {
    uint64_t bytes_in_use, peak_bytes;
} xp_allocator_totals;

/* All zeros is an empty one. Its memory follows the number of live blocks. */
typedef struct {
    XP_VEC(xp_live_block) blocks;
    XP_VEC(xp_allocator_totals) totals;
    xp_map block_ids, allocator_ids;
    uint32_t unused_count, first_unused;
    xp_strings ops;
} xp_allocator_state;

/* False when out of memory. */
bool xp_allocator_state_apply(xp_allocator_state *heap, const xp_entry *entry, xp_allocation_change *change);
void xp_allocator_state_free(xp_allocator_state *heap);
