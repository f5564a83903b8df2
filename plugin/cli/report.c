#include "analysis/distributed/tables_from_summaries.h"
#include "cli/run_and_output.h"
#include "query/query.h"
#include "render/reports.h"

static bool print_summary(xp_answer *answer, xp_error *err) {
    xp_buffer text = {0};
    answer->renderer.has_page = answer->renderer.format == XP_AS_HTML;
    xp_report_subject subject = {answer->run_name, answer->run, &answer->selection, answer->options};
    bool ok = answer->renderer.has_page ? xp_html_report(&subject, &text, err)
                                        : xp_terminal_report(&subject, answer->renderer.terminal, &text, err);
    if (ok) ok = xp_answer_write(answer, &text, err);
    xp_buffer_free(&text);
    return ok;
}

static bool answer_report(xp_answer *answer, const xp_arguments *arguments, xp_error *err) {
    const char *name = arguments->operands[1];
    if (!name && (answer->renderer.format == XP_AS_TEXT || answer->renderer.format == XP_AS_HTML))
        return print_summary(answer, err);
    const xp_analysis *table = name ? xp_find_table(name, err) : &xp_summary;
    return xp_read_table(answer->run, &answer->selection, answer->options, table, xp_answer_rows, answer, err);
}

static bool run_report(const xp_arguments *arguments, xp_error *err) {
    const char *name = arguments->operands[1];
    if (name && !xp_find_table(name, err)) return false;
    return xp_with_run(arguments, answer_report, err);
}

static bool report_merges(const xp_arguments *arguments) {
    if (arguments->operands[1]) return xp_merges(xp_find_table(arguments->operands[1], &(xp_error){0}), false);
    return !xp_flag_value(arguments, "hosts") && !xp_flag_value(arguments, "ranks");
}

static void print_tables(xp_buffer *out) {
    xp_buffer_puts(out, "\nTables:\n");
    for (size_t i = 0; xp_table_at(i); i++)
        xp_buffer_printf(out, "  %-20s%s\n", xp_table_at(i)->name, xp_table_at(i)->help);
}

const xp_command xp_report_command = {
    .name = "report",
    .usage = "PATH [TABLE]",
    .help = "Print a run's summary, or one of its tables",
    .examples = "  xplainer report logs\n  xplainer report logs --format html -o report.html\n"
                "  xplainer report logs ops --steps 3-7 --format csv -o ops.csv\n",
    .min_operands = 1,
    .max_operands = 2,
    .flags = (const xp_flag[]){XP_ANSWER_FLAGS,
                               XP_SCHEDULER_FLAG,
                               XP_SOURCE_ROOT_FLAG,
                               {"faster", "OP=2",
                                "for the table what_if: try this op, type or kernel so many times as fast", 0},
                               {0}},
    .run = run_report,
    .merges = report_merges,
    .print_more_help = print_tables,
};
