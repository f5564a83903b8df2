/* The user's code. */
#include "analysis/code/source_root.h"
#include "model/source_location.h"
#include "server/page/page.h"

/* `at` is a file or a line as the trace spells it, so the page needs to know none of the spellings. */
bool xp_answer_source(xp_request *request, xp_error *err) {
    const char *place;
    xp_location at;
    if (!xp_required(request, "at", &place, err)) return false;
    if (!xp_parse_location(xp_text_of(place), &at)) at = (xp_location){.file = xp_text_of(place)};
    xp_source_root root = {.path = request->options->source_root};
    xp_buffer text = {0}, *out = &request->body;
    const char *path = xp_source_match(&root, at.file);
    bool ok = root.failed ? xp_fail_memory(err) : !path || xp_source_read(&root, path, &text, err);
    xp_json_open(out, '{');
    xp_json_member(out, "file", text, at.file);
    xp_json_member(out, "line", integer, at.line);
    xp_json_member(out, "has_root", value, xp_boolean(root.path));
    xp_json_member(out, "path", string, path);
    xp_json_member(out, "text", text, xp_buffer_text(&text));
    xp_buffer_putc(out, '}');
    xp_buffer_free(&text);
    xp_source_root_free(&root);
    return ok;
}
