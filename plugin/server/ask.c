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

static bool write_context(FILE *request, const xp_run *run, const xp_selection *selection, xp_text source,
                          xp_error *err) {
    xp_buffer text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < XP_COUNT(sections); i++) {
        text.size = 0;
        ok = xp_query(run, selection, sections[i].sql, (xp_query_options){0}, print_rows, &text, err);
        xp_put_field(request, "%s:\n%s", sections[i].title, text.size ? xp_buffer_string(&text) : "none\n");
    }
    text.size = 0;
    xp_buffer_utf8(&text, source);
    if (source.size) xp_put_field(request, "Source:\n%s\n", xp_buffer_string(&text));
    ok = ok && (!text.failed || xp_fail_memory(err));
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
    xp_helper helper = {"xplainer._ask", "", .request = xp_request_file(err)};
    if (!helper.request) return false;
    xp_put_field(helper.request, "%s", question);
    bool ok = write_context(helper.request, run, selection, source, err) && xp_helper_run(&helper, &out->reply, err);
    fclose(helper.request);
    xp_text rest = xp_buffer_text(&out->reply);
    size_t kept = strtoul(xp_next_field(&rest), NULL, 10);
    out->model = xp_next_field(&rest);
    out->text = xp_next_field(&rest);
    if (kept && kept < XP_COUNT(sections) + (source.size > 0)) out->left_out = sections[kept - 1].left_out;
    return ok;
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
    if (!question) return xp_json_bool(out, can_ask()), true;
    bool ok = read_chosen_source(request, &source, err) && xp_page_open(request, err) &&
              xp_ask(request->run, &request->selection, question, xp_buffer_text(&source), &answer, err);
    xp_json_open(out, '{');
    xp_json_member(out, "model", string, answer.model);
    xp_json_member(out, "text", string, answer.text);
    xp_json_member(out, "left_out", string, answer.left_out);
    xp_buffer_putc(out, '}');
    xp_buffer_free(&source);
    xp_buffer_free(&answer.reply);
    return ok;
}
