/* data_csv: a tool's reply read again, and its first table written as XProf writes CSV. */
#include "server/xprof/xprof.h"

#include <ctype.h>

/* The reply is datatable.c's, so it is valid and has no spaces. */
static bool take(const char **at, const char *expected) {
    size_t size = strlen(expected);
    return strncmp(*at, expected, size) == 0 && (*at += size);
}

static char take_character(const char **at) {
    if (!take(at, "\\")) return *(*at)++;
    if (!take(at, "u")) return *(*at)++;
    *at += 4; /* only control characters are written so */
    return (char)strtol((const char[]){(*at)[-2], (*at)[-1], 0}, NULL, 16);
}

static void copy_text(const char **at, xp_buffer *out) {
    for (bool is_first = true; **at != '"'; is_first = false) {
        char byte = take_character(at);
        /* A spreadsheet would run such a text. */
        if (is_first && **at != '"' && byte && strchr("=+-@\t\r", byte)) xp_buffer_putc(out, '\'');
        if (byte == '"') xp_buffer_putc(out, '"');
        xp_buffer_putc(out, byte);
    }
}

static void copy_field(const char **at, xp_buffer *out) {
    xp_text number = {*at, strspn(*at, "+-.0123456789e")};
    xp_buffer_putc(out, '"');
    if (take(at, "\"")) copy_text(at, out);
    else if (**at == 't' || **at == 'f') xp_buffer_puts(out, **at == 't' ? "True" : "False");
    else xp_buffer_append(out, number.data, number.size);
    if (number.size && !xp_text_has(number, ".") && !xp_text_has(number, "e")) xp_buffer_puts(out, ".0");
    xp_buffer_putc(out, '"');
}

static void skip_text(const char **at) {
    while (**at != '"') take_character(at);
    ++*at;
}

/* From inside an array of objects to its end: the value after each `key`. */
static void copy_line(const char **at, const char *key, xp_buffer *out) {
    for (bool is_first = true; !take(at, "]");) {
        if (take(at, key)) {
            const char *value = *at;
            if (!is_first) xp_buffer_putc(out, ',');
            copy_field(&value, out);
            is_first = false;
        } else if (*(*at)++ == '"') {
            skip_text(at);
        }
    }
    xp_buffer_putc(out, '\n');
}

static bool copy_table(const char *at, xp_buffer *out) {
    take(&at, "[");
    if (!take(&at, "{\"cols\":[")) return false;
    copy_line(&at, "\"label\":", out);
    if (take(&at, ",\"rows\":[{\"c\":[")) do
            copy_line(&at, "\"v\":", out);
        while (take(&at, "},{\"c\":["));
    return true;
}

static void add_to_name(xp_request *request, const char *part) {
    char *name = request->own_attachment;
    size_t size = strlen(name), room = sizeof request->own_attachment - 1;
    if (size && size < room && *part) name[size++] = '_';
    for (; *part && size < room; part++)
        if ((*part & 0xc0) != 0x80) name[size++] = isalnum((unsigned char)*part) || *part == '-' ? *part : '_';
    name[size] = 0;
}

bool xp_xprof_to_csv(xp_request *request, xp_error *err) {
    if (strcmp(request->content_type, "application/json") != 0)
        return xp_fail(err, XP_INVALID, "CSV format not supported for this tool type");
    xp_buffer reply = request->body;
    request->body = (xp_buffer){0};
    bool ok =
        copy_table(xp_buffer_string(&reply), &request->body) ||
        (reply.failed ? xp_fail_memory(err) : xp_fail(err, XP_IO, "Data format not suitable for CSV (missing 'cols')"));
    xp_buffer_free(&reply);
    const char *host = xp_parameter(request, "host");
    add_to_name(request, xp_parameter(request, "tag"));
    add_to_name(request, xp_parameter(request, "run"));
    add_to_name(request, host ? xp_text_after_last(xp_text_of(host), "-").data : "");
    request->attachment = request->own_attachment;
    request->content_type = "text/csv";
    return ok;
}
