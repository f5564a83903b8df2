/* source_lines.h: the source lines and inlined calls at an address, from a library's debug information. */
#pragma once

#include "collectors/sources/sampler/libdw.h"

enum { XP_MAX_INLINED = 32 };

/* Its strings are the Dwarf's. */
typedef struct {
    const char *function; /* maybe mangled; NULL in the first frame, which has the symbol's name */
    const char *file;     /* or NULL */
    unsigned line;
} xp_source_frame;

/* Fills in the function that holds `address`, as the file counts, and then each that is inlined in it there. Returns
 * how many: 0 if nothing is known. If libdw runs out of memory, `*debug` is abandoned and becomes NULL. */
size_t xp_source_frames_at(Dwarf **debug, uint64_t address, xp_source_frame frames[static XP_MAX_INLINED]);
