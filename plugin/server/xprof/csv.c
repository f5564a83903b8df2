/* data_csv: a tool's reply read again, and its first table written as XProf writes CSV. */
#include "formats/json/scanner.h"
#include "server/xprof/xprof.h"

#include <ctype.h>
#include <sys/mman.h>

static void write_field(xp_buffer *out, xj_value value) {
    xp_text text = value.text;
    xp_buffer_putc(out, '"');
    if (value.type == XJ_BOOLEAN) text = xp_text_of(xp_text_is(text, "true") ? "True" : "False");
    if (value.type == XJ_NULL) text.size = 0;
    if (value.type == XJ_STRING && text.size > 1 && text.data[0] && strchr("=+-@\t\r", text.data[0]))
        xp_buffer_putc(out, '\''); /* or a spreadsheet would run it */
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"') xp_buffer_putc(out, '"');
        xp_buffer_putc(out, text.data[i]);
    }
    if (value.type == XJ_NUMBER && !xp_text_has(text, ".") && !xp_text_has(text, "e")) xp_buffer_puts(out, ".0");
    xp_buffer_putc(out, '"');
}

/* Of an array of objects: one member of each. */
static void write_line(xj_scanner *json, const char *member, xp_buffer *out) {
    for (bool is_first = true; xj_item(json); is_first = false) {
        if (!is_first) xp_buffer_putc(out, ',');
        xj_read(json);
        for (xp_text key; xj_member(json, &key);) {
            xj_value value = xj_read(json);
            if (xp_text_is(key, member)) write_field(out, value);
            xj_skip(json, value);
        }
    }
    xp_buffer_putc(out, '\n');
}

static void write_rows(xj_scanner *json, xp_buffer *out) {
    while (xj_record(json)) {
        xj_read(json);
        for (xp_text key; xj_member(json, &key);) {
            xj_value cells = xj_read(json);
            if (xp_text_is(key, "c")) write_line(json, "v", out);
            else xj_skip(json, cells);
        }
    }
}

static bool write_table(xj_scanner *json, xp_buffer *out) {
    xj_value first = xj_read(json);
    if (first.type == XJ_ARRAY && xj_item(json)) first = xj_read(json);
    xp_text key;
    if (first.type != XJ_OBJECT || !xj_member(json, &key) || !xp_text_is(key, "cols")) return false;
    xj_read(json);
    write_line(json, "label", out);
    if (xj_member(json, &key) && xj_read(json).type == XJ_ARRAY) write_rows(json, out);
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
    if (request->body.failed) return xp_fail_memory(err);
    xp_input input = {.fd = memfd_create("reply", MFD_CLOEXEC)};
    bool ok = (input.fd >= 0 || xp_fail_errno(err, "cannot hold the reply")) &&
              xp_input_append(&input, request->body.data, request->body.size, err) &&
              xp_input_adopt(&input, input.fd, err);
    if (ok) {
        request->body.size = 0;
        xj_scanner json = xj_open(&input, 0);
        bool is_table = !request->stream.more && write_table(&json, &request->body);
        ok = xj_close(&json, err) &&
             (is_table || xp_fail(err, XP_IO, "Data format not suitable for CSV (missing 'cols')"));
    }
    xp_input_close(&input);
    const char *host = xp_parameter(request, "host");
    add_to_name(request, xp_parameter(request, "tag"));
    add_to_name(request, xp_parameter(request, "run"));
    add_to_name(request, host ? xp_text_after_last(xp_text_of(host), "-").data : "");
    request->attachment = request->own_attachment;
    request->content_type = "text/csv";
    return ok;
}
