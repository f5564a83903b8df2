/* code.h: what is known of the process's code: for each address, its function's name and how to leave it. */
#pragma once

#include "base/map.h"
#include "base/strings.h"
#include "collectors/sources/sampler/symbols.h"
#include "collectors/sources/sampler/unwind.h"

typedef struct {
    xp_unwind_rule rule;
    const char *name; /* "function (library)"; NULL if the address is in no library */
} xp_place;

typedef struct {
    const char *path;
    xp_symbols symbols;
} xp_library;

/* All zeros knows nothing. */
typedef struct {
    XP_VEC(xp_place) places;
    xp_map place_ids;
    XP_VEC(xp_library) libraries;
    xp_strings strings;
    unsigned long long unload_count;
} xp_code_map;

/* Forgets what an unloaded library may have made untrue, and what has grown large. */
void xp_code_refresh(xp_code_map *code);
/* Appends a line for each frame, the outermost first. */
void xp_code_describe_stack(xp_code_map *code, xp_registers registers, const xp_stack_copy *stack, xp_buffer *out);
void xp_code_free(xp_code_map *code);
