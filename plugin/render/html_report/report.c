/* The file to share: its order, and what it says in words. */
#include "render/html_report/report.h"

#include "analysis/distributed/tables_from_summaries.h"

#include "render/reports.h"

enum { MAX_ADVICE = 10 };

static void add_selection(const xp_html_report_writer *report) {
    size_t hosts = 0;
    for (uint32_t i = 0; i < report->run->hosts.count; i++) hosts += xp_selects_host(report->selection, i);
    xp_buffer_puts(report->out, "<p class=hint>A report by xplainer " XPLAINER_VERSION " on ");
    if (hosts < report->run->hosts.count) xp_buffer_printf(report->out, "%zu of ", hosts);
    xp_buffer_printf(report->out,
                     "%zu host%s%s. A blank is unknown, not zero, and … stands for part of a long text.</p>\n",
                     report->run->hosts.count, report->run->hosts.count == 1 ? "" : "s",
                     report->selection->steps ? ", for the chosen steps only" : "");
}

static void add_alert(const xp_html_report_writer *report) {
    size_t count = 0;
    for (size_t i = 0; i < report->run->problems.count; i++)
        count += report->run->problems.items[i].severity != XP_INFO;
    if (count)
        xp_buffer_printf(report->out,
                         "<p class=alert>Something was skipped, repaired or lost in reading this run: see "
                         "<a href=\"#problems\">%zu problem%s</a>.</p>\n",
                         count, count == 1 ? "" : "s");
}

static void add_figure(const xp_html_report_writer *report, const xp_table *summary, const char *title,
                       const char *column) {
    xp_value value = xp_table_cell(summary, 0, column);
    if (value.type == XP_NULL) return;
    xp_buffer_printf(report->out, "<div><dt>%s</dt><dd>", title);
    xp_html_value(report->out, column, value, SIZE_MAX);
    xp_buffer_puts(report->out, "</dd></div>\n");
}

static void add_verdict(const xp_html_report_writer *report, const xp_table *summary) {
    xp_value cause = xp_table_cell(summary, 0, "bottleneck");
    xp_buffer_puts(report->out, "<p class=\"verdict ");
    xp_html_value(report->out, "", cause, SIZE_MAX);
    xp_buffer_puts(report->out, "\">");
    xp_html_value(report->out, "", xp_table_cell(summary, 0, "verdict"), XP_REPORT_PROSE_WIDTH);
    xp_buffer_puts(report->out, "</p>\n<dl class=figures>\n");
    add_figure(report, summary, "Requests", "request_count");
    if (xp_table_cell(summary, 0, "request_count").type == XP_NULL) {
        add_figure(report, summary, "Mean step", "step_us");
        add_figure(report, summary, "Median step", "step_median_us");
        add_figure(report, summary, xp_table_number(summary, 0, "inferred") > 0 ? "Inferred steps" : "Steps",
                   "step_count");
    }
    add_figure(report, summary, "Device busy", "device_busy_percent");
    add_figure(report, summary, "Peak memory", "peak_bytes");
    add_figure(report, summary, "Capture", "duration_us");
    xp_buffer_puts(report->out, "</dl>\n");
}

static void add_prose(const xp_html_report_writer *report, const char *before, const char *text, const char *after) {
    xp_buffer_puts(report->out, before);
    xp_html_prose(report->out, text, XP_REPORT_PROSE_WIDTH);
    xp_buffer_puts(report->out, after);
}

static void add_change(const xp_html_report_writer *report, const xp_table *advice, size_t row) {
    double saving = xp_table_number(advice, row, "saving_percent");
    if (isnan(saving)) xp_buffer_puts(report->out, "<li><div class=saving><span class=hint>no estimate</span></div>");
    else
        xp_buffer_printf(report->out, "<li><div class=saving><span class=hint>up to</span><b>%.0f%%</b></div>", saving);
    add_prose(report, "<div><h3>", xp_table_cell(advice, row, "title").text, "</h3><p>");
    xp_value source = xp_table_cell(advice, row, "source"), code = xp_table_cell(advice, row, "code");
    if (source.type == XP_TEXT) {
        xp_html_text(report->out, source.text, XP_REPORT_PROSE_WIDTH);
        xp_buffer_puts(report->out, " <code>");
        if (code.type == XP_TEXT) xp_html_text(report->out, code.text, XP_REPORT_PROSE_WIDTH);
        xp_buffer_puts(report->out, "</code></p><p>");
    }
    xp_html_prose(report->out, xp_table_cell(advice, row, "evidence").text, XP_REPORT_PROSE_WIDTH);
    add_prose(report, "</p><p><b>Change:</b> ", xp_table_cell(advice, row, "fix").text, "</p></div></li>\n");
}

static bool add_advice(const xp_html_report_writer *report) {
    xp_table advice;
    bool ok = xp_analyse(&xp_advice, report->run, report->selection, &advice, report->err);
    size_t rows = ok ? xp_table_rows(&advice) : 0;
    xp_report_section(report, "What to change", "Best first, with the share of the step that each would save");
    if (advice.note) add_prose(report, "<p>", advice.note, "</p>\n");
    xp_buffer_puts(report->out, "<ol class=advice>\n");
    for (size_t row = 0; row < XP_MIN(rows, MAX_ADVICE); row++) add_change(report, &advice, row);
    xp_buffer_puts(report->out, "</ol>\n");
    if (rows > MAX_ADVICE)
        xp_buffer_printf(report->out, "<p class=hint>%zu more are left out.</p>\n", rows - MAX_ADVICE);
    xp_buffer_puts(report->out, "</section>\n");
    xp_table_free(&advice);
    return ok;
}

bool xp_html_report(const xp_report_subject *subject, xp_buffer *out, xp_error *err) {
    xp_html_report_writer report = {subject->run, subject->selection, subject->options, out, err};
    bool has_events = !report.run->summaries;
    xp_html_begin(out, subject->run_name, xp_report_style);
    add_selection(&report);
    add_alert(&report);
    xp_table summary;
    bool ok = xp_analyse(&xp_summary, report.run, report.selection, &summary, err);
    bool has_steps = ok && xp_table_cell(&summary, 0, "request_count").type == XP_NULL;
    if (ok) add_verdict(&report, &summary);
    xp_table_free(&summary);
    if (!has_events)
        xp_buffer_puts(out, "<p class=alert>These hosts were read as summaries, so the timeline and some "
                            "tables are left out. To have them, choose a few hosts with <code>--ranks</code>.</p>\n");
    if (!ok) return false;
    bool has_advice = xp_check_answerable(&xp_advice, report.run, report.selection, &(xp_error){0});
    if (has_advice && !add_advice(&report)) return false;
    if (has_steps && !xp_report_steps(&report)) return false;
    if (has_events && !xp_report_timeline(&report)) return false;
    return xp_report_tables(&report);
}
