#include "server/xprof/xprof.h"

void xp_datatable_open(xp_buffer *out, const xp_column *columns) {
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

void xp_datatable_formatted(xp_buffer *out, const xp_value *cells, size_t count, size_t column, const char *text) {
    xp_json_raw(out, "{\"c\":[");
    for (size_t i = 0; i < count; i++) {
        xp_json_raw(out, "{\"v\":");
        xp_json_value(out, cells[i].type == XP_NULL ? xp_integer(0) : cells[i]);
        if (i == column) xp_json_member(out, "f", string, text);
        xp_buffer_putc(out, '}');
    }
    xp_buffer_puts(out, "]}");
}

void xp_datatable_append(xp_buffer *out, const xp_value *cells, size_t count) {
    xp_datatable_formatted(out, cells, count, count, NULL);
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
