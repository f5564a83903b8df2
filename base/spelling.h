/* spelling.h: for naming what a user most likely meant. */
#pragma once

#include <stddef.h>

/* How many one-letter edits turn `typed` into `name`, of which the first 63 bytes count. */
size_t xp_edit_distance(const char *typed, const char *name);
