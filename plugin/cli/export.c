#include "export/export.h"
#include "cli/run_and_output.h"
#include "query/query.h"

static bool write_piece(void *answer, xp_buffer *piece, xp_error *err) { return xp_answer_write(answer, piece, err); }

static bool answer_chrome(xp_answer *answer, const xp_arguments *arguments, xp_error *err) {
    (void)arguments;
    return xp_export_chrome(answer->run, &answer->selection, write_piece, answer, err);
}

static bool answer_xplane(xp_answer *answer, const xp_arguments *arguments, xp_error *err) {
    (void)arguments;
    if (!xp_export_xspace(answer->run, &answer->selection, write_piece, answer, err)) return false;
    if (ftello(answer->file) > INT32_MAX)
        xp_print_message("warning: XProf cannot open a file over 2 GiB; export fewer --steps or --hosts");
    return true;
}

static bool answer_sqlite(xp_answer *answer, const xp_arguments *arguments, xp_error *err) {
    (void)arguments;
    if (!xp_answer_write(answer, &(xp_buffer){0}, err)) return false;
    if (!*answer->draft) return xp_fail(err, XP_INVALID, "%s: a database needs a regular file", answer->path);
    return xp_write_database(answer->run, &answer->selection, answer->draft, err) ||
           xp_context(err, "cannot write %s", answer->path);
}

static bool run_export(const xp_arguments *arguments, xp_error *err) {
    static const struct {
        const char *name;
        xp_answerer *answer;
    } targets[] = {{"xplane", answer_xplane}, {"chrome", answer_chrome}, {"sqlite", answer_sqlite}};
    const char *to = xp_flag_value(arguments, "to");
    for (size_t i = 0; to && xp_flag_value(arguments, "output") && i < XP_COUNT(targets); i++)
        if (strcmp(to, targets[i].name) == 0) return xp_with_run(arguments, targets[i].answer, err);
    return xp_fail(err, XP_INVALID, "usage: xplainer export PATH --to xplane|chrome|sqlite -o FILE");
}

const xp_command xp_export_command = {
    .name = "export",
    .usage = "PATH",
    .help = "Write a run in another tool's format",
    .examples = "  xplainer export logs --to chrome -o trace.json\n"
                "  xplainer export logs --to xplane --ranks 0 -o rank0.xplane.pb\n",
    .min_operands = 1,
    .max_operands = 1,
    .flags = (const xp_flag[]){{"to", "xplane|chrome|sqlite", "for XProf, for Perfetto, or for any SQL tool", 0},
                               XP_RUN_FLAGS,
                               {0}},
    .run = run_export,
};
