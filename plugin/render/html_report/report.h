/* report.h: the parts of the file to share; see xp_html_report. Each is bounded in size, and says what it leaves out.
 */
#pragma once

#include "analysis/analysis.h"
#include "render/html.h"

enum { XP_REPORT_NAME_WIDTH = 160, XP_REPORT_PROSE_WIDTH = 1200 };

typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    xp_table_options options;
    xp_buffer *out;
    xp_error *err;
} xp_html_report_writer;

extern const char xp_report_style[];

bool xp_report_steps(const xp_html_report_writer *report);
bool xp_report_timeline(const xp_html_report_writer *report);
bool xp_report_tables(const xp_html_report_writer *report);

/* Starts a <section> under a heading. Both texts are our own. */
static inline void xp_report_section(const xp_html_report_writer *report, const char *title, const char *hint) {
    xp_buffer_printf(report->out, "<section>\n<header><h2>%s</h2> <span class=hint>%s</span></header>\n", title, hint);
}

static inline void xp_report_time(const xp_html_report_writer *report, double picoseconds) {
    xp_html_value(report->out, "_ps", xp_real(picoseconds), SIZE_MAX);
}
