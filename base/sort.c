#include "base/sort.h"

enum { FEW = 32, BUCKETS = 256 };

static bool precedes(xp_pair a, xp_pair b) { return a.key < b.key || (a.key == b.key && a.value < b.value); }

static void insertion_sort(xp_pair *pairs, size_t count) {
    for (size_t i = 1; i < count; i++) {
        xp_pair moving = pairs[i];
        size_t at = i;
        for (; at && precedes(moving, pairs[at - 1]); at--) pairs[at] = pairs[at - 1];
        pairs[at] = moving;
    }
}

typedef struct {
    bool of_key;
    int shift;
} digit;

static size_t bucket_of(xp_pair pair, digit by) { return (by.of_key ? pair.key : pair.value) >> by.shift & 0xff; }

/* Each level splits on the highest eight bits that differ, so there are at most sixteen. */
void xp_sort_pairs(xp_pair *pairs, size_t count) { // NOLINT(misc-no-recursion)
    if (count <= FEW) {
        insertion_sort(pairs, count);
        return;
    }
    xp_pair differing = {0};
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        is_sorted = is_sorted && !precedes(pairs[i], pairs[i - 1]);
        differing.key |= pairs[i].key ^ pairs[0].key;
        differing.value |= pairs[i].value ^ pairs[0].value;
    }
    if (is_sorted) return;
    uint64_t bits = differing.key ? differing.key : differing.value;
    digit by = {differing.key != 0, XP_MAX(56 - __builtin_clzll(bits), 0)};

    size_t next[BUCKETS], end[BUCKETS] = {0};
    for (size_t i = 0; i < count; i++) end[bucket_of(pairs[i], by)]++;
    for (size_t bucket = 0, total = 0; bucket < BUCKETS; bucket++) {
        next[bucket] = total;
        end[bucket] = total += end[bucket];
    }
    /* Sweeps of independent swaps, since following one cycle at a time waits on every cache miss. */
    for (bool unfinished = true; unfinished;) {
        unfinished = false;
        for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
            for (size_t i = next[bucket]; i < end[bucket]; i++) {
                xp_pair moving = pairs[i];
                size_t home = next[bucket_of(moving, by)]++;
                pairs[i] = pairs[home];
                pairs[home] = moving;
            }
            unfinished |= next[bucket] < end[bucket];
        }
    }
    for (size_t bucket = 0, first = 0; bucket < BUCKETS; first = end[bucket++])
        if (end[bucket] - first > 1) xp_sort_pairs(pairs + first, end[bucket] - first);
}

bool xp_heap_push(xp_pairs *heap, xp_pair pair) {
    if (!xp_vec_push(heap, pair)) return false;
    size_t at = heap->count - 1;
    for (; at && precedes(pair, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = pair;
    return true;
}

void xp_heap_replace_first(xp_pairs *heap, xp_pair pair) {
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && precedes(heap->items[child + 1], heap->items[child]);
        if (!precedes(heap->items[child], pair)) break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = pair;
}

void xp_heap_pop(xp_pairs *heap) { xp_heap_replace_first(heap, heap->items[--heap->count]); }
