/* settings.h: names and values in turn, kept as one run of bytes in which each ends in NUL. All zeros is empty. */
#pragma once

#include "base/buffer.h"

typedef struct {
    xp_buffer bytes;
    const char **list; /* set by xp_settings_index; ends with NULL */
} xp_settings;

void xp_settings_add(xp_settings *settings, const char *name, const char *value);
/* A last name with no value is left out. False when out of memory. */
bool xp_settings_index(xp_settings *settings);
void xp_settings_free(xp_settings *settings);
