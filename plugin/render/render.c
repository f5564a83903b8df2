#include "render/render.h"

#include "analysis/units.h"
#include "base/csv_writer.h"
#include "base/json_writer.h"
#include "render/html.h"
#include "render/terminal_table.h"

/* The code of the control that the text starts with, or of its first byte if that is no UTF-8; else -1. Characters that
 * reverse the text after them, or break its line, count too. */
static int control_at(xp_text text, size_t length) {
    const unsigned char *bytes = (const unsigned char *)text.data;
    if (!length || bytes[0] < ' ' || bytes[0] == 0x7f) return bytes[0];
    if (bytes[0] == 0xc2 && bytes[1] < 0xa0) return bytes[1];
    int code = bytes[0] == 0xe2 ? 0x2000 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f) : -1;
    return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ? code : -1;
}

static void spell_controls(xp_buffer *out, xp_text rest, bool as_json) {
    while (rest.size) {
        size_t length = xp_utf8_character(rest);
        int control = control_at(rest, length);
        if (control < 0 || (as_json && control == '\n')) xp_buffer_append(out, rest.data, length);
        else xp_buffer_printf(out, as_json || control > 0xff ? "\\u%04x" : "\\x%02x", control);
        rest = xp_text_from(rest, XP_MAX(length, 1));
    }
}

void xp_render_plain(xp_buffer *out, const char *text) { spell_controls(out, xp_text_of(text), false); }
void xp_render_harmless(xp_buffer *out, xp_text text) { spell_controls(out, text, true); }

bool xp_render_shortened(xp_buffer *out, const char *text, size_t width) {
    enum { MAX_BYTES_A_COLUMN = 8 }; /* accents take no room, and may be piled up without end */
    size_t start = out->size;
    xp_render_plain(out, text);
    xp_text whole = xp_text_from(xp_buffer_text(out), start);
    if (whole.size <= width || (whole.size / MAX_BYTES_A_COLUMN <= width && xp_text_width(whole) <= width))
        return false;
    size_t reach = XP_MIN(whole.size / 2, width * MAX_BYTES_A_COLUMN / 2);
    xp_text head = xp_text_left(xp_text_head(whole, xp_utf8_clean_prefix(xp_text_head(whole, reach))), width / 2);
    xp_text tail = xp_text_right(xp_text_from(whole, whole.size - reach), width ? (width - 1) / 2 : 0);
    xp_buffer shortened = {0};
    xp_buffer_printf(&shortened, "%.*s…%.*s", XP_TEXT_ARG(head), XP_TEXT_ARG(tail));
    out->size = start;
    xp_buffer_puts(out, xp_buffer_string(&shortened));
    out->failed |= shortened.failed;
    xp_buffer_free(&shortened);
    return true;
}

/* The words that fit, and at least one. */
static xp_text first_line(xp_text text, size_t width) {
    size_t fitting = xp_text_left(text, width).size;
    if (fitting == text.size) return text;
    const char *space = memrchr(text.data, ' ', fitting + 1);
    if (!space) space = memchr(text.data, ' ', text.size);
    return space ? xp_text_head(text, (size_t)(space - text.data)) : text;
}

void xp_render_paragraph(xp_buffer *out, xp_terminal terminal, xp_style style, const char *lead, const char *text) {
    size_t indent = strlen(lead), room = terminal.columns > 2 * indent ? terminal.columns - indent : SIZE_MAX;
    xp_buffer plain = {0}, line = {0};
    xp_render_plain(&plain, text);
    for (xp_text rest = xp_buffer_text(&plain); rest.size; lead = "", line.size = 0) {
        xp_buffer_utf8(&line, first_line(rest, room));
        rest = xp_text_from(rest, line.failed ? rest.size : XP_MIN(line.size + 1, rest.size));
        xp_buffer_printf(out, "%-*s", (int)indent, lead);
        xp_print_styled(out, terminal, style, xp_buffer_string(&line));
        xp_buffer_putc(out, '\n');
    }
    out->failed |= plain.failed || line.failed;
    xp_buffer_free(&plain);
    xp_buffer_free(&line);
}

void xp_render_cell(xp_buffer *out, const char *column, xp_value value) {
    if (value.type == XP_TEXT) xp_render_plain(out, value.text);
    else if (value.type == XP_BOOLEAN) xp_buffer_puts(out, value.integer ? "yes" : "no");
    else if (value.type != XP_NULL) xp_print_with_unit(out, column, value);
}

static void render_json(const xp_table *table, size_t rows_before, xp_buffer *out) {
    for (size_t row = 0; row < xp_table_rows(table); row++) {
        xp_buffer_puts(out, rows_before + row ? ",\n{" : "\n{");
        for (size_t c = 0; c < table->column_count; c++)
            xp_json_member(out, table->columns[c].name, value, xp_table_row(table, row)[c]);
        xp_buffer_putc(out, '}');
    }
}

static void render_csv(const xp_table *table, bool header, xp_buffer *out) {
    for (size_t row = !header; row <= xp_table_rows(table); row++)
        for (size_t c = 0; c < table->column_count; c++) {
            xp_value cell = row ? xp_table_row(table, row - 1)[c] : xp_string(table->columns[c].name);
            if (cell.type == XP_TEXT) xp_csv_text(out, xp_text_of(cell.text), false);
            else xp_value_print(out, cell);
            xp_buffer_putc(out, c + 1 < table->column_count ? ',' : '\n');
        }
}

static void begin_page(xp_renderer *renderer, xp_buffer *out) {
    if (!renderer->has_page) xp_html_begin(out, renderer->title ? renderer->title : "A table", "");
    renderer->has_page = true;
}

static void print_html_header(const xp_table *table, xp_buffer *out) {
    xp_buffer_puts(out, "<table>\n<tr>");
    for (size_t c = 0; c < table->column_count; c++) {
        xp_type type = table->columns[c].type;
        for (size_t row = 0; type == XP_NULL && row < xp_table_rows(table); row++)
            type = xp_table_row(table, row)[c].type;
        xp_html_column(out, table->columns[c].name, table->columns[c].help, type == XP_INTEGER || type == XP_REAL);
    }
    xp_buffer_puts(out, "</tr>\n");
}

static void render_html(const xp_table *table, bool header, xp_buffer *out) {
    if (table->note) {
        xp_buffer_puts(out, "<p>");
        xp_html_prose(out, table->note, SIZE_MAX);
        xp_buffer_puts(out, "</p>\n");
    }
    if (header) print_html_header(table, out);
    for (size_t row = 0; row < xp_table_rows(table); row++) {
        xp_buffer_puts(out, "<tr>");
        for (size_t c = 0; c < table->column_count; c++)
            xp_html_cell(out, table->columns[c].name, xp_table_row(table, row)[c], SIZE_MAX);
        xp_buffer_puts(out, "</tr>\n");
    }
}

void xp_render_heading(xp_renderer *renderer, const char *title, xp_buffer *out) {
    if (renderer->format == XP_AS_HTML) {
        begin_page(renderer, out);
        xp_buffer_puts(out, renderer->started ? "</table>\n<h2>" : "<h2>");
        xp_html_text(out, title, SIZE_MAX);
        xp_buffer_puts(out, "</h2>\n");
    } else {
        xp_buffer_putc(out, '\n');
        xp_render_paragraph(out, renderer->terminal, XP_BOLD, "", title);
    }
    renderer->started = false;
}

void xp_render_part(xp_renderer *renderer, const xp_table *table, xp_buffer *out) {
    if (renderer->format == XP_AS_JSON && !renderer->started) xp_buffer_putc(out, '[');
    if (renderer->format == XP_AS_HTML) begin_page(renderer, out);
    switch (renderer->format) {
    case XP_AS_TEXT: xp_render_aligned(renderer, table, out); break;
    case XP_AS_JSON: render_json(table, renderer->rows, out); break;
    case XP_AS_CSV: render_csv(table, !renderer->started, out); break;
    case XP_AS_HTML: render_html(table, !renderer->started, out); break;
    }
    renderer->started = true;
    renderer->rows += xp_table_rows(table);
}

void xp_render_end(xp_renderer *renderer, xp_buffer *out) {
    if (renderer->format == XP_AS_JSON) xp_buffer_puts(out, renderer->rows ? "\n]\n" : "]\n");
    if (renderer->format != XP_AS_HTML) return;
    begin_page(renderer, out);
    if (renderer->started) xp_buffer_puts(out, "</table>\n");
    xp_html_end(out);
}
