#include "analysis/render.h"

#include "base/json.h"

void xp_render_plain(xp_buffer *out, const char *text) {
    for (xp_text rest = xp_text_of(text); rest.size;) {
        const unsigned char *bytes = (const unsigned char *)rest.data;
        size_t length = xp_utf8_character(rest);
        bool is_control = bytes[0] < ' ' || bytes[0] == 0x7f || (length == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0);
        if (length && !is_control) xp_buffer_append(out, bytes, length);
        else xp_buffer_printf(out, "\\x%02x", bytes[length == 2]);
        rest = xp_text_from(rest, XP_MAX(length, 1));
    }
}

/* Three significant digits, in the largest unit that keeps the number at least 1. */
static void print_scaled(xp_buffer *out, double value, double step, const char *const *units) {
    const char *const *unit = units;
    for (; unit[1] && fabs(value) >= step - 0.5; unit++) value /= step;
    int decimals = unit == units || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    xp_buffer_printf(out, "%.*f%s%s", decimals, value, value != 0 ? " " : "", value != 0 ? *unit : "");
}

void xp_render_cell(xp_buffer *out, const char *column, xp_value value) {
    static const char *const times[] = {"ps", "ns", "µs", "ms", "s", NULL};
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    static const char *const rates[] = {"B/s", "KiB/s", "MiB/s", "GiB/s", "TiB/s", NULL};
    static const char *const counts[] = {"", "k", "M", "G", "T", "P", "E", NULL};
    xp_text name = xp_text_of(column);
    double number = xp_value_number(value);
    if (value.type == XP_TEXT) xp_render_plain(out, value.text);
    else if (value.type == XP_NULL) return;
    else if (value.type == XP_BOOLEAN) xp_buffer_puts(out, value.integer ? "yes" : "no");
    else if (xp_text_ends(name, "_ps")) print_scaled(out, number, 1000, times);
    else if (xp_text_ends(name, "_us")) print_scaled(out, number * 1e6, 1000, times);
    else if (xp_text_ends(name, "_bytes")) print_scaled(out, number, 1024, sizes);
    else if (xp_text_ends(name, "bytes_per_second")) print_scaled(out, number, 1024, rates);
    else if (xp_text_ends(name, "_flops")) print_scaled(out, number, 1000, counts);
    else if (xp_text_ends(name, "_percent")) xp_buffer_printf(out, "%.1f%%", number);
    else xp_value_print(out, value);
}

/* Row 0 is the header. */
static size_t print_text_cell(xp_buffer *cell, const xp_table *table, size_t row, size_t column) {
    const char *name = table->columns[column].name;
    cell->size = 0;
    xp_render_cell(cell, name, row ? xp_table_row(table, row - 1)[column] : xp_string(name));
    size_t width = 0;
    for (size_t i = 0; i < cell->size; i++) width += (cell->data[i] & 0xc0) != 0x80;
    return width;
}

typedef struct {
    size_t width;
    bool has_text;
} text_column;

static void render_text(const xp_table *table, bool header, xp_buffer *out) {
    enum { WIDEST = 100 }; /* longer cells are shown whole, and push their own row only */
    text_column *columns = calloc(table->column_count, sizeof *columns);
    xp_buffer cell = {0};
    for (size_t row = 0; columns && row <= xp_table_rows(table); row++)
        for (size_t c = 0; c < table->column_count; c++) {
            size_t width = print_text_cell(&cell, table, row, c);
            columns[c].width = XP_MAX(columns[c].width, XP_MIN(width, WIDEST));
            columns[c].has_text |= row && xp_table_row(table, row - 1)[c].type == XP_TEXT;
        }
    for (size_t row = !header; columns && row <= xp_table_rows(table); row++) {
        size_t owed = 0; /* spaces are written only when something follows them */
        for (size_t c = 0; c < table->column_count; c++) {
            size_t width = print_text_cell(&cell, table, row, c),
                   padding = columns[c].width - XP_MIN(width, columns[c].width);
            if (!columns[c].has_text) owed += padding;
            for (; cell.size && owed; owed--) xp_buffer_putc(out, ' ');
            xp_buffer_append(out, cell.data, cell.size);
            owed += 2 + (columns[c].has_text ? padding : 0);
        }
        xp_buffer_putc(out, '\n');
    }
    out->failed |= !columns || cell.failed;
    xp_buffer_free(&cell);
    free(columns);
}

static void render_json(const xp_table *table, size_t rows_before, xp_buffer *out) {
    for (size_t row = 0; row < xp_table_rows(table); row++) {
        xp_buffer_puts(out, rows_before + row ? ",\n{" : "\n{");
        for (size_t c = 0; c < table->column_count; c++)
            xp_json_member(out, table->columns[c].name, value, xp_table_row(table, row)[c]);
        xp_buffer_putc(out, '}');
    }
}

static void print_csv_text(xp_buffer *out, const char *text) {
    bool is_formula = *text && strchr("=+-@\t\r", *text); /* a spreadsheet would run it */
    bool quoted = is_formula || !*text || strpbrk(text, "\",;\r\n");
    xp_buffer_puts(out, is_formula ? "\"'" : quoted ? "\"" : "");
    for (; *text; text++) {
        if (*text == '"') xp_buffer_putc(out, '"');
        if (*text == '\x1b') xp_buffer_puts(out, "\\x1b");
        else xp_buffer_putc(out, *text);
    }
    if (quoted) xp_buffer_putc(out, '"');
}

static void render_csv(const xp_table *table, bool header, xp_buffer *out) {
    for (size_t row = !header; row <= xp_table_rows(table); row++)
        for (size_t c = 0; c < table->column_count; c++) {
            xp_value cell = row ? xp_table_row(table, row - 1)[c] : xp_string(table->columns[c].name);
            if (cell.type == XP_TEXT) print_csv_text(out, cell.text);
            else xp_value_print(out, cell);
            xp_buffer_putc(out, c + 1 < table->column_count ? ',' : '\n');
        }
}

static void print_html_text(xp_buffer *out, const char *text) {
    for (; *text; text++)
        if (strchr("<>&\"'", *text)) xp_buffer_printf(out, "&#%d;", *text);
        else xp_buffer_putc(out, *text);
}

static void begin_page(xp_renderer *renderer, xp_buffer *out) {
    if (renderer->has_page) return;
    renderer->has_page = true;
    xp_buffer_puts(
        out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
             "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
             "<title>xplainer</title>\n<style>\n"
             ":root { color-scheme: light dark; font: 14px system-ui, sans-serif }\n"
             "h2 { font-size: 16px; margin: 24px 0 8px }\n"
             "table { border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
             "th, td { padding: 4px 10px; text-align: left; border-bottom: 1px solid #8884 }\n"
             "th { position: sticky; top: 0; background: Canvas }\n"
             ".number { text-align: right; white-space: nowrap }\n</style>\n");
}

static void render_html(const xp_table *table, bool header, xp_buffer *out) {
    xp_buffer cell = {0};
    if (table->note) {
        xp_buffer_puts(out, "<p>");
        print_html_text(out, table->note);
        xp_buffer_puts(out, "</p>\n");
    }
    if (header) xp_buffer_puts(out, "<table>\n");
    for (size_t row = !header; row <= xp_table_rows(table); row++) {
        xp_buffer_puts(out, "<tr>");
        for (size_t c = 0; c < table->column_count; c++) {
            xp_type type = row ? xp_table_row(table, row - 1)[c].type : table->columns[c].type;
            xp_buffer_printf(out, "<t%c%s>", row ? 'd' : 'h',
                             type == XP_INTEGER || type == XP_REAL ? " class=\"number\"" : "");
            print_text_cell(&cell, table, row, c);
            print_html_text(out, xp_buffer_string(&cell));
            xp_buffer_puts(out, row ? "</td>" : "</th>");
        }
        xp_buffer_puts(out, "</tr>\n");
    }
    out->failed |= cell.failed;
    xp_buffer_free(&cell);
}

void xp_render_heading(xp_renderer *renderer, const char *title, xp_buffer *out) {
    begin_page(renderer, out);
    xp_buffer_puts(out, renderer->started ? "</table>\n<h2>" : "<h2>");
    print_html_text(out, title);
    xp_buffer_puts(out, "</h2>\n");
    renderer->started = false;
}

void xp_render_part(xp_renderer *renderer, const xp_table *table, xp_buffer *out) {
    if (renderer->format == XP_AS_JSON && !renderer->started) xp_buffer_putc(out, '[');
    if (renderer->format == XP_AS_HTML) begin_page(renderer, out);
    switch (renderer->format) {
    case XP_AS_TEXT: render_text(table, !renderer->started, out); break;
    case XP_AS_JSON: render_json(table, renderer->rows, out); break;
    case XP_AS_CSV: render_csv(table, !renderer->started, out); break;
    case XP_AS_HTML: render_html(table, !renderer->started, out); break;
    }
    renderer->started = true;
    renderer->rows += xp_table_rows(table);
}

void xp_render_end(const xp_renderer *renderer, xp_buffer *out) {
    if (renderer->format == XP_AS_JSON) xp_buffer_puts(out, renderer->rows ? "\n]\n" : "]\n");
    if (renderer->format == XP_AS_HTML && renderer->started) xp_buffer_puts(out, "</table>\n");
}
