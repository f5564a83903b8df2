/* search.h: finding events by text. The distinct names are matched once, and then only a column of ids is scanned. */
#pragma once

#include "model/selection.h"

typedef enum { XP_CONTAINS, XP_EQUALS, XP_STARTS_WITH } xp_symbol_match;

/* A flag for each symbol: whether its name or label, or a name of its op, matches. XP_EQUALS alone minds case.
 * The caller frees it; NULL when out of memory. */
bool *xp_match_symbols(const xp_run *run, const char *text, xp_symbol_match how);

/* A place among all events, which are ordered by start and then by id. */
typedef struct {
    int64_t start;
    int64_t id; /* -1 for just before all that start then */
} xp_search_place;

typedef struct {
    uint32_t total, position; /* position counts from 1 */
    uint32_t event;           /* its id, or XP_NONE if nothing matches */
} xp_search_result;

/* The match after `from`, or before it, wrapping round. */
xp_search_result xp_search(const xp_run *run, const xp_selection *selection, const bool *matches, xp_search_place from,
                           bool back);
