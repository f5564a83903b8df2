/* derived_rows.h: rows that sum up others: steps, programs, name scopes and framework ops. Private to the timeline. */
#pragma once

#include "timeline/timeline.h"

/* How many lanes the op needs in a derived row of this type; 0 if it does not appear there. */
uint32_t xp_derived_depth(const xp_op *op, xp_row_type type);
/* The symbol's op, if derived rows show it. */
const xp_op *xp_derivable_op(const xp_run *run, const xp_symbol *symbol);

/* Sets the row's events, symbols and lanes. False when out of memory, leaving it as it was. */
bool xp_derive(const xp_run *run, xp_row *row);
void xp_derived_free(struct xp_derived *derived); /* Accepts NULL. */
