/* tables_from_summaries.h: tables over a run of summaries. Which tables have that, and how, is listed in
 * tables_from_summaries.c. */
#pragma once

#include "analysis/analysis.h"

/* Appends one host's rows of each table that merges. `selection` selects that host. False when out of memory. */
bool xp_pack_tables(xp_buffer *out, const xp_run *run, const xp_selection *selection);

/* Whether the table can be made without events, and for any choice of steps if `by_step`. */
bool xp_merges(const xp_analysis *analysis, bool by_step);

/* Fails unless the run can answer for the table, and says what to do. */
bool xp_check_answerable(const xp_analysis *analysis, const xp_run *run, const xp_selection *selection, xp_error *err);

/* Appends the rows of a table that the run can answer for. False when out of memory. */
bool xp_merge_table(const xp_analysis *analysis, const xp_run *run, const xp_selection *selection, xp_table *out,
                    xp_error *err);
