/* sheet.h: the parts of the file to share; see xp_report_sheet. Each is bounded in size, and says what it leaves out.
 */
#pragma once

#include "analysis/analysis.h"
#include "analysis/html.h"

enum { XP_SHEET_NAME_WIDTH = 160, XP_SHEET_PROSE_WIDTH = 1200 };

typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    xp_buffer *out;
    xp_error *err;
} xp_sheet;

extern const char xp_sheet_style[];

bool xp_sheet_steps(const xp_sheet *sheet);
bool xp_sheet_timeline(const xp_sheet *sheet);
bool xp_sheet_tables(const xp_sheet *sheet);

/* Starts a <section> under a heading. Both texts are our own. */
static inline void xp_sheet_section(const xp_sheet *sheet, const char *title, const char *hint) {
    xp_buffer_printf(sheet->out, "<section>\n<header><h2>%s</h2> <span class=hint>%s</span></header>\n", title, hint);
}

static inline void xp_sheet_time(const xp_sheet *sheet, double picoseconds) {
    xp_html_value(sheet->out, "_ps", xp_real(picoseconds), SIZE_MAX);
}
