#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ALIGNMENT = 8, FIRST_BLOCK = 4 << 10, LARGEST_BLOCK = 1 << 20, HUGE_PAGE = 2 << 20 };

struct xp_arena_block {
    xp_arena_block *older;
    _Alignas(ALIGNMENT) char bytes[];
};

static bool add_block(xp_arena *arena, size_t size) {
    enum { HUGE_ROOM = HUGE_PAGE - sizeof(xp_arena_block) };
    size_t room = arena->size < LARGEST_BLOCK ? 2 * arena->size + FIRST_BLOCK : LARGEST_BLOCK;
    if (room < size) room = size;
    bool is_huge = arena->uses_huge_pages && room >= LARGEST_BLOCK && room <= HUGE_ROOM;
    xp_arena_block *block = is_huge ? xp_column_alloc(1, HUGE_PAGE) : calloc(1, sizeof *block + room);
    if (!block) return false;
    if (is_huge) memset(block, 0, HUGE_PAGE);
    block->older = arena->blocks;
    arena->blocks = block;
    arena->used = 0;
    arena->size = is_huge ? HUGE_ROOM : room;
    return true;
}

void *xp_arena_alloc(xp_arena *arena, size_t count, size_t item_size) {
    if (item_size && count > PTRDIFF_MAX / item_size) return NULL;
    size_t size = (count * item_size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    bool is_full = !arena->blocks || size > arena->size - arena->used;
    if (is_full && !add_block(arena, size)) return NULL;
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
