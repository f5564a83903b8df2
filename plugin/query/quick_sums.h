/* quick_sums.h: a shortcut for sums over all events by name, label, kind or op.
 *
 * SQLite would take each event through its interpreter, and sort them all. So such a statement is rewritten to read a
 * private table that has one row for each symbol. That table has the columns of `events` too, so that names resolve
 * alike, and the rewriting stands only if none that differs from event to event is still read. */
#pragma once

#include "analysis/analysis.h"
#include "base/buffer.h"

/* Appends the rewritten statement and returns its table; NULL if it is of another shape. */
const xp_analysis *xp_rewrite_sums(const char *sql, xp_buffer *out);
/* Whether the rewritten statement may read that column of its table. */
bool xp_sums_have(const char *column);
