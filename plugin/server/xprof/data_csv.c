/* data_csv: the first table of a tool's reply, which datatable.c also writes as XProf writes CSV. */
#include "server/xprof/xprof.h"

#include <ctype.h>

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
    if (request->csv.stage == XP_CSV_AWAITS_TABLE)
        return xp_fail(err, XP_IO, "Data format not suitable for CSV (missing 'cols')");
    xp_buffer_free(&request->body);
    request->body = request->csv.text;
    request->csv.text = (xp_buffer){0};
    const char *host = xp_parameter(request, "host");
    add_to_name(request, xp_parameter(request, "tag"));
    add_to_name(request, xp_parameter(request, "run"));
    add_to_name(request, host ? xp_text_after_last(xp_text_of(host), "-").data : "");
    request->attachment = request->own_attachment;
    request->content_type = "text/csv";
    return true;
}
