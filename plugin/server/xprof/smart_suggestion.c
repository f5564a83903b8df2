#include "server/xprof/xprof.h"

#include <math.h>

/* XProf's page shows the text as HTML. */
static void append_html(xp_buffer *out, const char *text, bool has_code) {
    for (bool in_code = false; *text; text++) {
        if (has_code && *text == '`') xp_buffer_puts(out, (in_code = !in_code) ? "<code>" : "</code>");
        else if (strchr("<>&", *text)) xp_buffer_printf(out, "&#%d;", *text);
        else xp_buffer_putc(out, *text);
    }
}

static void write_suggestion(xp_buffer *out, const xp_table *advice, size_t row) {
    static const char *const parts[][2] = {{"<p><b>", "title"}, {".</b> ", "evidence"}, {"</p><p>", "fix"}};
    xp_buffer html = {0};
    for (size_t i = 0; i < XP_COUNT(parts); i++) {
        xp_buffer_puts(&html, parts[i][0]);
        append_html(&html, xp_table_cell(advice, row, parts[i][1]).text, i == XP_COUNT(parts) - 1);
    }
    double saving = xp_table_number(advice, row, "saving_percent");
    if (!isnan(saving)) xp_buffer_printf(&html, " Estimated saving: %.0f%% of the step.", saving);
    xp_buffer_puts(&html, "</p>");
    xp_json_open(out, '{');
    xp_json_member(out, "ruleName", string, xp_table_cell(advice, row, "rule").text);
    xp_json_member(out, "suggestionText", text, xp_buffer_text(&html));
    xp_buffer_putc(out, '}');
    out->failed |= html.failed;
    xp_buffer_free(&html);
}

bool xp_xprof_suggestions(xp_request *request, xp_error *err) {
    xp_table advice;
    bool ok = xp_analyse(&xp_advice, request->run, &request->selection, &advice, err);
    xp_json_open(&request->body, '{');
    xp_json_member(&request->body, "suggestions", open, '[');
    for (size_t row = 0; ok && row < xp_table_rows(&advice); row++) write_suggestion(&request->body, &advice, row);
    xp_buffer_puts(&request->body, "]}");
    xp_table_free(&advice);
    return ok;
}
