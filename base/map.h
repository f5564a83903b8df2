/* map.h: a hash table from 64-bit keys to 32-bit values. All zeros is an empty one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* "No such index", wherever indexes have 32 bits. */
#define XP_NONE UINT32_MAX

typedef struct {
    uint64_t key;
    uint32_t value_plus_one; /* 0: the slot is free */
} xp_map_slot;

typedef struct {
    xp_map_slot *slots;
    size_t count, capacity;
} xp_map;

/* One to one, so distinct keys stay distinct. */
static inline uint64_t xp_hash(uint64_t key) {
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15U;
    key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9U;
    return key ^ key >> 32;
}
static inline uint64_t xp_hash_pair(uint64_t first, uint64_t second) {
    return xp_hash(xp_hash(first + 0x9e3779b97f4a7c15U) ^ second);
}

/* The key's slot, or the free one where it belongs. The map must have a capacity. */
static inline xp_map_slot *xp_map_probe(const xp_map *map, uint64_t key) {
    for (size_t at = xp_hash(key);; at++) {
        xp_map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->value_plus_one || slot->key == key) return slot;
    }
}

/* XP_NONE if the key is absent. */
static inline uint32_t xp_map_get(const xp_map *map, uint64_t key) {
    return map->capacity ? xp_map_probe(map, key)->value_plus_one - 1 : XP_NONE;
}

/* Adds or replaces; `value` is not XP_NONE. False when out of memory. */
bool xp_map_put(xp_map *map, uint64_t key, uint32_t value);
void xp_map_remove(xp_map *map, uint64_t key);
/* Empties it, and keeps its room. */
void xp_map_clear(xp_map *map);
void xp_map_free(xp_map *map);
