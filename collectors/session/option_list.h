/* option_list.h: names and values in turn, kept as one run of bytes in which each ends in NUL. All zeros is empty. */
#pragma once

#include "base/buffer.h"

typedef struct {
    xp_buffer bytes;
    const char **list; /* set by xp_option_list_index; ends with NULL */
} xp_option_list;

void xp_option_list_add(xp_option_list *settings, const char *name, const char *value);
/* A last name with no value is left out. False when out of memory. */
bool xp_option_list_index(xp_option_list *settings);
void xp_option_list_free(xp_option_list *settings);
