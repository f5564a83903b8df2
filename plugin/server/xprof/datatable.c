/* Google Charts' DataTable, in which XProf's tools give their tables. */
#include "base/csv_writer.h"
#include "server/xprof/xprof.h"

/* XProf's CSV quotes every field, and has Python's spelling of floats and booleans. */
static void write_csv_cell(xp_buffer *out, xp_value cell) {
    if (cell.type == XP_TEXT) {
        xp_csv_text(out, xp_text_of(cell.text), true);
        return;
    }
    xp_buffer_putc(out, '"');
    size_t start = out->size;
    if (cell.type == XP_BOOLEAN) xp_buffer_puts(out, cell.integer ? "True" : "False");
    else xp_value_print(out, cell);
    bool is_exact = cell.type != XP_INTEGER || llabs(cell.integer) <= INT64_C(1) << 53;
    if (is_exact && !out->failed && !strpbrk(xp_buffer_string(out) + start, ".e")) xp_buffer_puts(out, ".0");
    xp_buffer_putc(out, '"');
}

static void write_csv_header(xp_request *request, const xp_column *columns) {
    bool leads = request->body.size <= strlen("[");
    if (request->csv.stage == XP_CSV_TAKES_ROWS) request->csv.stage = XP_CSV_COMPLETE;
    if (request->csv.stage != XP_CSV_AWAITS_TABLE || !leads) return;
    request->csv.stage = XP_CSV_TAKES_ROWS;
    for (const xp_column *column = columns; column->name; column++) {
        if (column != columns) xp_buffer_putc(&request->csv.text, ',');
        write_csv_cell(&request->csv.text, xp_string(column->help));
    }
    xp_buffer_putc(&request->csv.text, '\n');
}

void xp_datatable_open(xp_request *request, const xp_column *columns) {
    xp_buffer *out = &request->body;
    write_csv_header(request, columns);
    xp_json_open(out, '{');
    xp_json_member(out, "cols", open, '[');
    for (const xp_column *column = columns; column->name; column++) {
        xp_json_open(out, '{');
        xp_json_member(out, "id", string, column->name);
        xp_json_member(out, "label", string, column->help);
        xp_json_member(out, "type", string,
                       column->type == XP_TEXT      ? "string"
                       : column->type == XP_BOOLEAN ? "boolean"
                                                    : "number");
        if (strcmp(column->name, "tooltip") == 0) xp_json_member(out, "p", raw, "{\"role\":\"tooltip\"}");
        if (strncmp(column->name, "infeedPercentM", strlen("infeedPercentM")) == 0)
            xp_json_member(out, "p", raw, "{\"role\":\"interval\"}");
        xp_buffer_putc(out, '}');
    }
    xp_buffer_putc(out, ']');
    xp_json_member(out, "rows", open, '[');
}

void xp_datatable_formatted(xp_request *request, const xp_value *cells, size_t count, size_t column, const char *text) {
    xp_buffer *out = &request->body;
    xp_json_raw(out, "{\"c\":[");
    for (size_t i = 0; i < count; i++) {
        xp_value cell = cells[i].type == XP_NULL ? xp_integer(0) : cells[i];
        if (request->csv.stage == XP_CSV_TAKES_ROWS) {
            write_csv_cell(&request->csv.text, cell);
            xp_buffer_putc(&request->csv.text, i + 1 < count ? ',' : '\n');
        }
        xp_json_raw(out, "{\"v\":");
        xp_json_value(out, cell);
        if (i == column) xp_json_member(out, "f", string, text);
        xp_buffer_putc(out, '}');
    }
    xp_buffer_puts(out, "]}");
}

void xp_datatable_append(xp_request *request, const xp_value *cells, size_t count) {
    xp_datatable_formatted(request, cells, count, count, NULL);
}

void xp_datatable_properties(xp_buffer *out) { xp_buffer_puts(out, "],\"p\":{"); }

void xp_datatable_property(xp_buffer *out, const char *key, const char *format, ...) {
    xp_buffer text = {0};
    va_list args;
    va_start(args, format);
    xp_buffer_vprintf(&text, format, args);
    va_end(args);
    xp_json_member(out, key, text, xp_buffer_text(&text));
    out->failed |= text.failed;
    xp_buffer_free(&text);
}

void xp_datatable_close(xp_buffer *out) { xp_buffer_puts(out, "}}"); }
