#include "base/json_writer.h"

#include <math.h>

static void separate(xp_buffer *out) {
    if (!out->size) return;
    char last = out->data[out->size - 1];
    if (last != '{' && last != '[' && last != ':' && last != ',' && last != '\n') xp_buffer_putc(out, ',');
}

void xp_json_key(xp_buffer *out, const char *key) {
    xp_json_string(out, key);
    xp_buffer_putc(out, ':');
}

void xp_json_open(xp_buffer *out, char bracket) {
    separate(out);
    xp_buffer_putc(out, bracket);
}

void xp_json_raw(xp_buffer *out, const char *json) {
    separate(out);
    xp_buffer_puts(out, json);
}

void xp_json_string(xp_buffer *out, const char *string) {
    if (string) xp_json_text(out, xp_text_of(string));
    else xp_json_raw(out, "null");
}

void xp_json_text(xp_buffer *out, xp_text text) {
    xp_json_open(out, '"');
    size_t plain = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\' && byte != 0x7f) continue;
        xp_buffer_utf8(out, (xp_text){text.data + plain, i - plain});
        xp_buffer_printf(out, byte == '"' || byte == '\\' ? "\\%c" : "\\u%04x", byte);
        plain = i + 1;
    }
    if (plain < text.size) xp_buffer_utf8(out, xp_text_from(text, plain));
    xp_buffer_putc(out, '"');
}

void xp_json_integer(xp_buffer *out, int64_t value) {
    bool quoted = value > INT64_C(1) << 53 || value < -(INT64_C(1) << 53);
    xp_json_raw(out, quoted ? "\"" : "");
    xp_buffer_i64(out, value);
    if (quoted) xp_buffer_putc(out, '"');
}

void xp_json_real(xp_buffer *out, double value) {
    xp_json_raw(out, isfinite(value) ? "" : "null");
    if (isfinite(value)) xp_buffer_real(out, value);
}

void xp_json_bool(xp_buffer *out, bool value) { xp_json_raw(out, value ? "true" : "false"); }
