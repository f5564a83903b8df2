/* fragment.h: a batch's events as planes of one capture's file, in the words that XProf knows. */
#pragma once

#include "collectors/buffer/allocations.h"
#include "collectors/output/drop_order.h"
#include "proto/xspace_writer.h"

typedef struct {
    unsigned sources;                 /* a bit for each that the capture hears */
    int64_t start_ns;                 /* monotonic: the file's zero. What began earlier is not the capture's */
    int64_t offset_ns;                /* of the lines' timestamp from that */
    int64_t cutoff_ns[XP_TIER_COUNT]; /* what begins from then on is left out, for want of room; 0 if there is room */
    bool has_steps;
    size_t stack_count; /* events of XP_SOURCE_STACKS, which every Python has, in the latest fragment */
    xp_xspace_writer writer;
    xp_allocator_state heap;
    XP_VEC(xp_allocation_change) changes; /* scratch */
} xp_fragment;

static inline bool xp_fragment_takes(const xp_fragment *fragment, const xp_entry *entry) {
    int64_t cutoff_ns = fragment->cutoff_ns[xp_tier_of_record(entry->record)];
    if (cutoff_ns && entry->start_ns >= cutoff_ns) return false;
    return entry->start_ns >= fragment->start_ns && fragment->sources >> entry->record->source & 1;
}

/* Begins a fragment with the spans that are open: all of them only if it is the last. */
void xp_fragment_begin(xp_fragment *fragment, const xp_entry_batch *batch, bool is_last);
/* Adds the finished spans, allocations and frees, and returns how many. */
size_t xp_fragment_add_events(xp_fragment *fragment, const xp_entry_batch *batch);
void xp_fragment_free(xp_fragment *fragment);
