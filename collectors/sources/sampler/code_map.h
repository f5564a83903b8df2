/* code_map.h: what is known of the process's code: for each address, its frames' names and how to leave it. It needs
 * xp_libdw_load. */
#pragma once

#include "base/map.h"
#include "base/string_pool.h"
#include "collectors/sources/sampler/symbols.h"
#include "collectors/sources/sampler/unwind.h"

typedef struct {
    xp_unwind_rule rule;
    const char *name; /* a line for each frame, the outermost first; NULL if the address is in no library */
} xp_place;

typedef struct {
    const char *path; /* empty for the program */
    uintptr_t start, end, bias, unwind_index;
    uint64_t layout; /* the hash of its program headers */
    bool is_listed;  /* by the loader, when it was last asked */
    bool is_read;    /* the rest is filled in when a sample first falls in it */
    xp_unwind_tables tables;
    xp_symbols symbols;
} xp_library;

/* All zeros knows nothing. */
typedef struct {
    XP_VEC(xp_place) places;
    xp_map place_ids;
    XP_VEC(xp_library) libraries;
    xp_strings strings;
    unsigned long long load_count, unload_count;
    uint64_t debug_bytes;    /* that the libraries hold */
    int64_t lines_budget_ns; /* the time left for looking lines up, until the next refresh */
} xp_code_map;

/* Call before each batch of stacks. Notes which libraries are loaded, and forgets what has grown large. */
void xp_code_refresh(xp_code_map *code);
/* Appends a line for each frame, the outermost first: "function (file:line)", or "function (library)". */
void xp_code_describe_stack(xp_code_map *code, xp_registers registers, const xp_stack_copy *stack, xp_buffer *out);
void xp_code_free(xp_code_map *code);
