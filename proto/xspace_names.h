/* xspace_names.h: the ids of events' or of stats' names, for the encoder. All zeros is an empty table. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"

typedef struct {
    xp_text name;
    const char *label; /* may be NULL */
    uint64_t id;
    bool is_key; /* it names a stat, and is not only some stat's value */
    bool is_used;
} xp_xspace_name;

typedef struct {
    XP_VEC(xp_xspace_name) all;
    XP_VEC(uint32_t) used; /* by the open plane */
    xp_map by_hash;
    xp_arena arena;
    uint32_t recent[UINT8_MAX + 1]; /* guesses, by a glance at the name: cheaper than its hash */
    uint64_t last_id;
    size_t held_bytes, added_bytes; /* roughly: now, and ever */
} xp_xspace_names;

/* Returns the name's id, or 0 when out of memory. */
uint64_t xp_xspace_names_use(xp_xspace_names *table, const char *name, const char *label, bool is_key);
void xp_xspace_names_end_plane(xp_xspace_names *table);

/* Between planes: if the table has grown large, forgets names, which get new ids if they come again. */
void xp_xspace_names_trim(xp_xspace_names *table);
void xp_xspace_names_free(xp_xspace_names *table);
