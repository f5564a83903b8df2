#include "server/ask.h"
#include "cli/commands.h"
#include "cli/run_and_output.h"

static bool read_source(const char *path, xp_buffer *out, xp_error *err) {
    enum { MAX_BYTES = 256 << 10 };
    FILE *file = fopen(path, "re");
    if (!file) return xp_fail_errno(err, "%s", path);
    char *room = xp_buffer_extend(out, MAX_BYTES + 1);
    if (room) out->size = fread(room, 1, MAX_BYTES + 1, file);
    bool ok = room ? !ferror(file) || xp_fail_errno(err, "%s", path) : xp_fail_memory(err);
    fclose(file);
    xp_mask_source_code(out->data, out->size);
    return ok && (out->size <= MAX_BYTES || xp_fail(err, XP_LIMIT, "%s: is over 256 KiB, too much to send", path));
}

/* A model's words may hold anything, so only their line ends reach a terminal as they are. */
static void print_answer(xp_buffer *out, const xp_model_answer *said) {
    xp_buffer line = {0};
    xp_buffer_puts(out, "A language model's answer, which may be wrong (");
    xp_render_plain(out, *said->model ? said->model : "unnamed");
    xp_buffer_puts(out, "):\n\n");
    for (xp_text rest = xp_text_of(said->text); rest.size; line.size = 0) {
        xp_buffer_utf8(&line, xp_text_cut(&rest, '\n'));
        xp_render_plain(out, xp_buffer_string(&line));
        xp_buffer_putc(out, '\n');
    }
    out->failed |= line.failed;
    xp_buffer_free(&line);
}

static bool answer_question(xp_answer *answer, const xp_arguments *arguments, xp_error *err) {
    const char *path = xp_flag_value(arguments, "source");
    xp_buffer source = {0}, text = {0};
    xp_model_answer said = {0};
    bool ok = !path || read_source(path, &source, err);
    if (ok) ok = xp_ask(answer->run, &answer->selection, arguments->operands[1], xp_buffer_text(&source), &said, err);
    if (ok && said.left_out) xp_print_message("the model's context had no room for %s", said.left_out);
    if (ok) print_answer(&text, &said);
    xp_buffer_free(&source);
    cJSON_Delete(said.reply);
    return ok && xp_answer_write(answer, &text, err);
}

static bool run_ask(const xp_arguments *arguments, xp_error *err) {
    return xp_with_run(arguments, answer_question, err);
}

static void print_variables(xp_buffer *out) {
    xp_buffer_puts(out, "\nVariables:\n"
                        "  XPLAINER_ASK_URL      an OpenAI-compatible endpoint; without it nothing is sent\n"
                        "  XPLAINER_ASK_MODEL    the model, if the endpoint has several\n"
                        "  XPLAINER_ASK_KEY      its key, if it needs one\n"
                        "  XPLAINER_ASK_TIMEOUT  seconds to wait for it; 120 by default\n");
}

const xp_command xp_ask_command = {
    .name = "ask",
    .usage = "PATH QUESTION",
    .help = "Put a question about a run to a language model",
    .examples = "  XPLAINER_ASK_URL=http://localhost:8080/v1 xplainer ask logs 'What should I try first?'\n"
                "  xplainer ask logs 'Which line is slow?' --source train.py\n",
    .min_operands = 2,
    .max_operands = 2,
    .flags = (const xp_flag[]){{"source", "FILE", "send this file too", 0}, XP_RUN_FLAGS, {0}},
    .run = run_ask,
    .print_more_help = print_variables,
};
