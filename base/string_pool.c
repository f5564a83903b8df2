#include "base/string_pool.h"

#include "base/buffer.h"

#include <stdlib.h>

typedef struct xp_strings_slot {
    const char *string;
    uint32_t size, hash;
} slot;

static bool grow(xp_strings *pool) {
    size_t capacity = pool->capacity ? 2 * pool->capacity : 64;
    slot *slots = calloc(capacity, sizeof *slots);
    if (!slots) return false;
    for (size_t i = 0; i < pool->capacity; i++) {
        if (!pool->slots[i].string) continue;
        size_t at = pool->slots[i].hash;
        while (slots[at & (capacity - 1)].string) at++;
        slots[at & (capacity - 1)] = pool->slots[i];
    }
    free(pool->slots);
    pool->slots = slots;
    pool->capacity = capacity;
    return true;
}

static slot *probe(const xp_strings *pool, xp_text text, uint32_t hash) {
    for (size_t at = hash;; at++) {
        slot *found = &pool->slots[at & (pool->capacity - 1)];
        if (!found->string || (found->hash == hash && xp_text_equal((xp_text){found->string, found->size}, text)))
            return found;
    }
}

static const char *add_cleaned(xp_strings *pool, xp_text text) {
    xp_buffer clean = {0};
    xp_buffer_utf8(&clean, text);
    const char *string = clean.failed ? NULL : xp_strings_add(pool, xp_buffer_text(&clean));
    xp_buffer_free(&clean);
    return string;
}

/* The pool holds only valid strings, so a text that it has already needs no check. */
const char *xp_strings_add(xp_strings *pool, xp_text text) {
    if (text.size > UINT32_MAX || (pool->count >= pool->capacity / 4 * 3 && !grow(pool))) return NULL;
    uint32_t hash = (uint32_t)xp_text_hash(text);
    slot *found = probe(pool, text, hash);
    if (found->string) return found->string;
    if (xp_utf8_clean_prefix(text) < text.size) return add_cleaned(pool, text);
    char *copy = xp_arena_alloc(&pool->arena, text.size + 1, 1);
    if (!copy) return NULL;
    if (text.size) memcpy(copy, text.data, text.size);
    *found = (slot){copy, (uint32_t)text.size, hash};
    pool->count++;
    return copy;
}

void xp_strings_free(xp_strings *pool) {
    xp_arena_free(&pool->arena);
    free(pool->slots);
    *pool = (xp_strings){0};
}
