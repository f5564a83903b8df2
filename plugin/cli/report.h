/* report.h: what `report` prints without a table's name. */
#pragma once

#include "cli/answer.h"

/* Sets `out`, for the caller to free either way. */
bool xp_report_screen(const xp_answer *answer, xp_buffer *out, xp_error *err);
/* Appends the file to share, all but its xp_html_end. Its size is bounded, whatever the run. */
bool xp_report_sheet(const xp_answer *answer, xp_buffer *out, xp_error *err);
