#include "collectors/buffer/allocations.h"

enum { MAX_OPS = 1 << 16 };

static void remove_block(xp_allocator_state *heap, uint64_t key, xp_allocator_totals *totals,
                         xp_allocation_change *change) {
    uint32_t index = xp_map_get(&heap->block_ids, key);
    if (index == XP_NONE) return;
    xp_live_block *block = &heap->blocks.items[index];
    change->bytes = block->bytes;
    change->op = block->op;
    totals->bytes_in_use -= (uint64_t)block->bytes;

    xp_map_remove(&heap->block_ids, key);
    block->next_unused = heap->first_unused;
    heap->first_unused = index;
    heap->unused_count++;
}

static bool add_block(xp_allocator_state *heap, uint64_t key, xp_allocator_totals *totals,
                      xp_allocation_change *change) {
    change->bytes = change->entry->record->integer;
    change->op = change->entry->enclosing;
    if (!heap->unused_count) {
        if (!xp_vec_push(&heap->blocks, (xp_live_block){0})) return false;
        heap->first_unused = (uint32_t)heap->blocks.count - 1;
        heap->unused_count = 1;
    }
    if (!xp_map_put(&heap->block_ids, key, heap->first_unused)) return false;
    xp_live_block *block = &heap->blocks.items[heap->first_unused];
    heap->first_unused = block->next_unused;
    heap->unused_count--;

    bool keeps_op = change->op && heap->ops.count < MAX_OPS; /* only the block's free needs it */
    *block = (xp_live_block){change->bytes, keeps_op ? xp_strings_add(&heap->ops, xp_text_of(change->op)) : NULL, 0};
    totals->bytes_in_use += (uint64_t)change->bytes;
    totals->peak_bytes = XP_MAX(totals->peak_bytes, totals->bytes_in_use);
    return true;
}

bool xp_allocator_state_apply(xp_allocator_state *heap, const xp_entry *entry, xp_allocation_change *change) {
    const xp_record *record = entry->record;
    uint64_t allocator = xp_text_hash(xp_text_of(record->text)), key = xp_hash_pair(allocator, record->subject);
    if (xp_map_get(&heap->allocator_ids, allocator) == XP_NONE &&
        !(xp_vec_push(&heap->totals, (xp_allocator_totals){0}) &&
          xp_map_put(&heap->allocator_ids, allocator, (uint32_t)heap->totals.count - 1)))
        return false;
    xp_allocator_totals *totals = &heap->totals.items[xp_map_get(&heap->allocator_ids, allocator)];

    *change = (xp_allocation_change){entry, .bytes = -1};
    /* Whatever lived at this address is gone, also if the address is being handed out again with no free between. */
    remove_block(heap, key, totals, change);
    if (record->kind == XP_RECORD_ALLOCATION && !add_block(heap, key, totals, change)) return false;
    change->bytes_in_use = totals->bytes_in_use;
    change->peak_bytes = totals->peak_bytes;
    return true;
}

void xp_allocator_state_free(xp_allocator_state *heap) {
    free(heap->blocks.items);
    free(heap->totals.items);
    xp_map_free(&heap->block_ids);
    xp_map_free(&heap->allocator_ids);
    xp_strings_free(&heap->ops);
}
