/* stack.h: the ranges that the calling thread has pushed. Each domain's nest apart from the others'.
 *
 * They are kept even while nothing is recorded, so that a capture's pops find the right pushes. */
#pragma once

#include "xplainer.h"

/* Each returns the range's level in its domain, from 0, or a negative number if there is none. */
int xp_range_push(const void *domain, const char *name, xp_event span);
int xp_range_pop(const void *domain);
