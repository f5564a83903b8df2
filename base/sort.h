/* sort.h: ordering many integers quickly. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

typedef struct {
    uint64_t key, value;
} xp_pair;

typedef XP_VEC(xp_pair) xp_pairs;

/* By key, then by value. A radix sort in place: linear time and no memory. */
void xp_sort_pairs(xp_pair *pairs, size_t count);

/* A vector as a heap with the least key first. Pushing yields false when out of memory. */
bool xp_heap_push(xp_pairs *heap, xp_pair pair);
void xp_heap_replace_first(xp_pairs *heap, xp_pair pair);
void xp_heap_pop(xp_pairs *heap);

/* For qsort: int64_t values, ascending. */
static inline int xp_compare_i64(const void *left, const void *right) {
    return XP_ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

/* Binary search. Moves the size_t `low` up to the first index `i` for which `is_before` is false, or to `end`. */
#define XP_BISECT(low, end, i, is_before)                                                                              \
    do {                                                                                                               \
        for (size_t xp_high = (end); (low) < xp_high;) {                                                               \
            size_t i = (low) + (xp_high - (low)) / 2;                                                                  \
            if (is_before) (low) = (i) + 1;                                                                            \
            else xp_high = (i);                                                                                        \
        }                                                                                                              \
    } while (0)

/* The index of the first of `count` ascending values that is at least `wanted`, or `count`. */
static inline size_t xp_lower_bound(const int64_t *values, size_t count, int64_t wanted) {
    size_t low = 0;
    XP_BISECT(low, count, i, values[i] < wanted);
    return low;
}
