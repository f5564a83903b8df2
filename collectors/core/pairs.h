/* pairs.h: names and values in turn, kept as one run of bytes in which each ends in NUL. All zeros is empty. */
#pragma once

#include "base/buffer.h"

typedef struct {
    xp_buffer bytes;
    const char **list; /* set by xp_pairs_index; ends with NULL */
} xp_pairs;

void xp_pairs_add(xp_pairs *pairs, const char *name, const char *value);
/* A last name with no value is left out. False when out of memory. */
bool xp_pairs_index(xp_pairs *pairs);
void xp_pairs_free(xp_pairs *pairs);
