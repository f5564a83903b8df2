/* The file to share: its order, and what it says in words. */
#include "cli/sheet.h"

#include "cli/report.h"

enum { MOST_ADVICE = 10 };

static void add_selection(const xp_sheet *sheet) {
    size_t hosts = 0;
    for (uint32_t i = 0; i < sheet->run->hosts.count; i++) hosts += xp_selects_host(sheet->selection, i);
    xp_buffer_puts(sheet->out, "<p class=hint>A report by xplainer " XPLAINER_VERSION " on ");
    if (hosts < sheet->run->hosts.count) xp_buffer_printf(sheet->out, "%zu of ", hosts);
    xp_buffer_printf(sheet->out,
                     "%zu host%s%s. A blank is unknown, not zero, and … stands for part of a long text.</p>\n",
                     sheet->run->hosts.count, sheet->run->hosts.count == 1 ? "" : "s",
                     sheet->selection->steps ? ", for the chosen steps only" : "");
}

static void add_alert(const xp_sheet *sheet) {
    size_t count = 0;
    for (size_t i = 0; i < sheet->run->problems.count; i++) count += sheet->run->problems.items[i].severity != XP_INFO;
    if (count)
        xp_buffer_printf(sheet->out,
                         "<p class=alert>Something was skipped, repaired or lost in reading this run: see "
                         "<a href=\"#problems\">%zu problem%s</a>.</p>\n",
                         count, count == 1 ? "" : "s");
}

static void add_figure(const xp_sheet *sheet, const xp_table *summary, const char *title, const char *column) {
    xp_value value = xp_table_cell(summary, 0, column);
    if (value.type == XP_NULL) return;
    xp_buffer_printf(sheet->out, "<div><dt>%s</dt><dd>", title);
    xp_html_value(sheet->out, column, value, SIZE_MAX);
    xp_buffer_puts(sheet->out, "</dd></div>\n");
}

static void add_verdict(const xp_sheet *sheet, const xp_table *summary) {
    xp_value cause = xp_table_cell(summary, 0, "bottleneck");
    xp_buffer_puts(sheet->out, "<p class=\"verdict ");
    xp_html_value(sheet->out, "", cause, SIZE_MAX);
    xp_buffer_puts(sheet->out, "\">");
    xp_html_value(sheet->out, "", xp_table_cell(summary, 0, "verdict"), XP_SHEET_PROSE_WIDTH);
    xp_buffer_puts(sheet->out, "</p>\n<dl class=figures>\n");
    add_figure(sheet, summary, "Requests", "request_count");
    if (xp_table_cell(summary, 0, "request_count").type == XP_NULL) {
        add_figure(sheet, summary, "Mean step", "step_us");
        add_figure(sheet, summary, "Median step", "step_median_us");
        add_figure(sheet, summary, xp_table_number(summary, 0, "inferred") > 0 ? "Inferred steps" : "Steps",
                   "step_count");
    }
    add_figure(sheet, summary, "Device busy", "device_busy_percent");
    add_figure(sheet, summary, "Peak memory", "peak_bytes");
    add_figure(sheet, summary, "Capture", "duration_us");
    xp_buffer_puts(sheet->out, "</dl>\n");
}

static void add_prose(const xp_sheet *sheet, const char *before, const char *text, const char *after) {
    xp_buffer_puts(sheet->out, before);
    xp_html_prose(sheet->out, text, XP_SHEET_PROSE_WIDTH);
    xp_buffer_puts(sheet->out, after);
}

static void add_change(const xp_sheet *sheet, const xp_table *advice, size_t row) {
    double saving = xp_table_number(advice, row, "saving_percent");
    if (isnan(saving)) xp_buffer_puts(sheet->out, "<li><div class=saving><span class=hint>no estimate</span></div>");
    else
        xp_buffer_printf(sheet->out, "<li><div class=saving><b>%.0f%%</b><span class=hint>estimated</span></div>",
                         saving);
    add_prose(sheet, "<div><h3>", xp_table_cell(advice, row, "title").text, "</h3><p>");
    xp_html_text(sheet->out, xp_table_cell(advice, row, "evidence").text, XP_SHEET_PROSE_WIDTH);
    add_prose(sheet, "</p><p><b>Change:</b> ", xp_table_cell(advice, row, "fix").text, "</p></div></li>\n");
}

static bool add_advice(const xp_sheet *sheet) {
    xp_table advice;
    bool ok = xp_analyse(&xp_advice, sheet->run, sheet->selection, &advice, sheet->err);
    size_t rows = ok ? xp_table_rows(&advice) : 0;
    xp_sheet_section(sheet, "What to change", "Best first, with the share of the step that each would save");
    if (advice.note) add_prose(sheet, "<p>", advice.note, "</p>\n");
    xp_buffer_puts(sheet->out, "<ol class=advice>\n");
    for (size_t row = 0; row < XP_MIN(rows, MOST_ADVICE); row++) add_change(sheet, &advice, row);
    xp_buffer_puts(sheet->out, "</ol>\n");
    if (rows > MOST_ADVICE)
        xp_buffer_printf(sheet->out, "<p class=hint>%zu more are left out.</p>\n", rows - MOST_ADVICE);
    xp_buffer_puts(sheet->out, "</section>\n");
    xp_table_free(&advice);
    return ok;
}

bool xp_report_sheet(const xp_answer *answer, xp_buffer *out, xp_error *err) {
    xp_sheet sheet = {answer->run, &answer->selection, out, err};
    bool has_events = !sheet.run->summaries;
    xp_html_begin(out, answer->run_name, xp_sheet_style);
    add_selection(&sheet);
    add_alert(&sheet);
    xp_table summary;
    bool ok = xp_analyse(&xp_summary, sheet.run, sheet.selection, &summary, err);
    bool has_steps = ok && xp_table_cell(&summary, 0, "request_count").type == XP_NULL;
    if (ok) add_verdict(&sheet, &summary);
    xp_table_free(&summary);
    if (!has_events)
        xp_buffer_puts(out, "<p class=alert>These hosts were read as summaries, so the advice, the timeline and some "
                            "tables are left out. To have them, choose a few hosts with <code>--ranks</code>.</p>\n");
    return ok && (!has_events || add_advice(&sheet)) && (!has_steps || xp_sheet_steps(&sheet)) &&
           (!has_events || xp_sheet_timeline(&sheet)) && xp_sheet_tables(&sheet);
}
