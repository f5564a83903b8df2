#include "base/map.h"

#include <stdlib.h>
#include <string.h>

static bool grow(xp_map *map) {
    xp_map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots) return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value_plus_one) *xp_map_probe(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

bool xp_map_put(xp_map *map, uint64_t key, uint32_t value) {
    if (map->count >= map->capacity / 4 * 3 && !grow(map)) return false;
    xp_map_slot *slot = xp_map_probe(map, key);
    map->count += !slot->value_plus_one;
    *slot = (xp_map_slot){key, value + 1};
    return true;
}

void xp_map_remove(xp_map *map, uint64_t key) {
    if (xp_map_get(map, key) == XP_NONE) return;
    size_t mask = map->capacity - 1, hole = (size_t)(xp_map_probe(map, key) - map->slots);
    /* A later key moves into the hole if a search for it would otherwise stop there. */
    for (size_t at = (hole + 1) & mask; map->slots[at].value_plus_one; at = (at + 1) & mask) {
        if (((at - xp_hash(map->slots[at].key)) & mask) < ((at - hole) & mask)) continue;
        map->slots[hole] = map->slots[at];
        hole = at;
    }
    map->slots[hole] = (xp_map_slot){0};
    map->count--;
}

void xp_map_clear(xp_map *map) {
    if (map->count) memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

void xp_map_free(xp_map *map) {
    free(map->slots);
    *map = (xp_map){0};
}
