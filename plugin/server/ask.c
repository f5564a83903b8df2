#include "server/ask.h"

#include "analysis/code/source_root.h"
#include "bridge/python_helper.h"
#include "query/query.h"
#include "render/render.h"
#include "server/page/page.h"

/* Most needed first, with what is missing if the context ends after each. */
static const struct {
    const char *title, *sql, *left_out;
} sections[] = {
    {"Profile", "SELECT verdict, step_us, step_count, device_busy_percent, peak_bytes FROM summary",
     "the advice and all that follows it"},
    {"Advice, with estimated savings", "SELECT saving_percent, title, evidence, fix FROM advice",
     "the critical path and any source"},
    {"Critical path", "SELECT path_percent, side, cause, substr(name, 1, 120) name FROM critical_ops LIMIT 10",
     "the source"},
};

static bool can_ask(void) {
    const char *url = getenv("XPLAINER_ASK_URL");
    return url && *url;
}

static bool print_rows(void *out, const xp_table *part, xp_error *err) {
    (void)err;
    for (size_t row = 0; row < xp_table_rows(part); row++) {
        for (size_t i = 0; i < part->column_count; i++) {
            if (xp_table_row(part, row)[i].type == XP_NULL) continue;
            xp_buffer_printf(out, "%s: ", part->columns[i].name);
            xp_render_cell(out, part->columns[i].name, xp_table_row(part, row)[i]);
            xp_buffer_puts(out, "; ");
        }
        xp_buffer_putc(out, '\n');
    }
    return true;
}

static bool write_context(cJSON *context, const xp_run *run, const xp_selection *selection, xp_text source,
                          xp_error *err) {
    xp_buffer text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < XP_COUNT(sections); i++) {
        text.size = 0;
        xp_buffer_printf(&text, "%s:\n", sections[i].title);
        size_t title_size = text.size;
        ok = xp_query(run, selection, sections[i].sql, (xp_query_options){0}, print_rows, &text, err);
        if (text.size == title_size) xp_buffer_puts(&text, "none\n");
        xp_append_string(context, xp_buffer_string(&text));
    }
    text.size = 0;
    xp_buffer_puts(&text, "Source:\n");
    xp_buffer_utf8(&text, source);
    xp_buffer_putc(&text, '\n');
    if (source.size) xp_append_string(context, xp_buffer_string(&text));
    if (ok && text.failed) ok = xp_fail_memory(err);
    xp_buffer_free(&text);
    return ok;
}

bool xp_ask(const xp_run *run, const xp_selection *selection, const char *question, xp_text source,
            xp_model_answer *out, xp_error *err) {
    *out = (xp_model_answer){0};
    if (!can_ask())
        return xp_fail(err, XP_INVALID,
                       "no model is configured, so nothing was sent; set XPLAINER_ASK_URL to an "
                       "OpenAI-compatible endpoint, such as http://localhost:8080/v1");
    cJSON *request = xp_document_new();
    cJSON_AddStringToObject(request, "question", question);
    if (!write_context(cJSON_AddArrayToObject(request, "context"), run, selection, source, err)) {
        cJSON_Delete(request);
        return false;
    }
    out->reply = xp_helper_run(&(xp_helper){"xplainer._ask", .extra = ""}, request, err);
    out->model = xp_member_string(out->reply, "model");
    out->text = xp_member_string(out->reply, "text");
    size_t kept = (size_t)xp_member_integer(out->reply, "kept");
    if (kept && kept < XP_COUNT(sections) + (source.size > 0)) out->left_out = sections[kept - 1].left_out;
    return out->reply;
}

static bool read_chosen_source(const xp_request *request, xp_buffer *out, xp_error *err) {
    const char *name = xp_parameter(request, "source");
    if (!name) return true;
    xp_source_root root = {.path = request->options->source_root};
    const char *path = xp_source_match(&root, xp_text_of(name));
    bool ok =
        path ? xp_source_read(&root, path, out, err) : xp_fail(err, XP_NOT_FOUND, "the source root has no %s", name);
    xp_source_root_free(&root);
    return ok;
}

/* Without a question, says whether one could be asked. */
bool xp_answer_ask(xp_request *request, xp_error *err) {
    xp_buffer *out = &request->body;
    const char *question = xp_parameter(request, "question");
    xp_model_answer answer = {0};
    xp_buffer source = {0};
    if (!question) {
        xp_json_bool(out, can_ask());
        return true;
    }
    bool ok = read_chosen_source(request, &source, err);
    if (ok) ok = xp_page_open(request, err);
    if (ok) ok = xp_ask(request->run, &request->selection, question, xp_buffer_text(&source), &answer, err);
    xp_json_open(out, '{');
    xp_json_member(out, "model", string, answer.model);
    xp_json_member(out, "text", string, answer.text);
    xp_json_member(out, "left_out", string, answer.left_out);
    xp_buffer_putc(out, '}');
    xp_buffer_free(&source);
    cJSON_Delete(answer.reply);
    return ok;
}
