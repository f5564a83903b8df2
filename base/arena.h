/* arena.h: many allocations, freed together. All zeros is an empty arena. One thread at a time. */
#pragma once

#include "base/text.h"

typedef struct xp_arena_block xp_arena_block;

typedef struct {
    xp_arena_block *blocks;
    size_t used, size; /* of the newest block */
    /* Once it is large. Not for the collector, since the kernel may stall to find a huge page. */
    bool uses_huge_pages;
} xp_arena;

/* Zeroed and aligned for any scalar; NULL when out of memory. */
void *xp_arena_alloc(xp_arena *arena, size_t count, size_t item_size);
/* A copy that ends in NUL; NULL when out of memory. */
char *xp_arena_text(xp_arena *arena, xp_text text);
void xp_arena_free(xp_arena *arena);

/* Room for a large array, to be released with free(). Not zeroed. Asks for huge pages, since faulting small ones in
 * takes as long as decoding a trace into them. */
void *xp_column_alloc(size_t count, size_t item_size);
