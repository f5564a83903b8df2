/* reports.h: the summaries of a whole run, which `xplainer report` gives without a table's name. */
#pragma once

#include "analysis/analysis.h"
#include "base/terminal.h"

typedef struct {
    const char *run_name;
    const xp_run *run;
    const xp_selection *selection;
    xp_table_options options;
} xp_report_subject;

/* One screen of text. Sets `out`, for the caller to free either way. */
bool xp_terminal_report(const xp_report_subject *subject, xp_terminal terminal, xp_buffer *out, xp_error *err);
/* Appends the file to share, all but its xp_html_end. Its size is bounded, whatever the run. */
bool xp_html_report(const xp_report_subject *subject, xp_buffer *out, xp_error *err);
