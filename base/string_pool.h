/* string_pool.h: a pool that keeps each distinct string once, as valid UTF-8, so equal strings are equal pointers.
 * All zeros is an empty pool. One thread at a time may add; the strings never move, so any may read them. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

typedef struct {
    xp_arena arena;
    struct xp_strings_slot *slots;
    size_t count, capacity;
} xp_strings;

/* The pool's copy of `text`, ending in NUL; NULL when out of memory. */
const char *xp_strings_add(xp_strings *pool, xp_text text);
void xp_strings_free(xp_strings *pool);
