/* report.h: what `report` prints without a table's name. */
#pragma once

#include "cli/answer.h"

/* Sets `out`, for the caller to free either way. */
bool xp_report_screen(const xp_answer *answer, xp_buffer *out, xp_error *err);
