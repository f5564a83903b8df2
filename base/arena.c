#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ALIGNMENT = 8, FIRST_BLOCK = 4 << 10, LARGEST_BLOCK = 1 << 20, HUGE_PAGE = 2 << 20 };

struct xp_arena_block {
    xp_arena_block *older;
    _Alignas(ALIGNMENT) char bytes[];
};

void *xp_arena_alloc(xp_arena *arena, size_t count, size_t item_size) {
    if (item_size && count > PTRDIFF_MAX / item_size) return NULL;
    size_t size = (count * item_size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->blocks || size > arena->size - arena->used) {
        size_t room = arena->size < LARGEST_BLOCK ? 2 * arena->size + FIRST_BLOCK : LARGEST_BLOCK;
        if (room < size) room = size;
        xp_arena_block *block = calloc(1, sizeof *block + room);
        if (!block) return NULL;
        block->older = arena->blocks;
        *arena = (xp_arena){.blocks = block, .size = room};
    }
    arena->used += size;
    return arena->blocks->bytes + arena->used - size;
}

char *xp_arena_text(xp_arena *arena, xp_text text) {
    char *copy = xp_arena_alloc(arena, text.size + 1, 1);
    return copy ? memcpy(copy, text.data, text.size) : NULL;
}

void xp_arena_free(xp_arena *arena) {
    for (xp_arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (xp_arena){0};
}

void *xp_column_alloc(size_t count, size_t item_size) {
    if (count > PTRDIFF_MAX / item_size) return NULL;
    size_t size = count * item_size;
    if (size < HUGE_PAGE) return malloc(size + 1);
    void *column;
    if (posix_memalign(&column, HUGE_PAGE, size)) return NULL;
    madvise(column, size & ~(size_t)(HUGE_PAGE - 1), MADV_HUGEPAGE);
    return column;
}
