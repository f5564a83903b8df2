#include "query/query.h"
#include "cli/run_and_output.h"

static bool answer_query(xp_answer *answer, const xp_arguments *arguments, xp_error *err) {
    double seconds = 60, mebibytes = 2048;
    if (!xp_flag_number(arguments, "timeout", 1e9, &seconds, err)) return false;
    if (!xp_flag_number(arguments, "memory", 1e9, &mebibytes, err)) return false;
    xp_query_options options = {seconds, (int64_t)(mebibytes * (1 << 20)), .tables = answer->options};
    return xp_query(answer->run, &answer->selection, arguments->operands[1], options, xp_answer_rows, answer, err);
}

static bool run_query(const xp_arguments *arguments, xp_error *err) {
    return xp_with_run(arguments, answer_query, err);
}

static bool query_merges(const xp_arguments *arguments) { return xp_sql_merges(arguments->operands[1]); }

static void print_schema(xp_buffer *out) {
    xp_buffer_puts(out, "\nTables:\n");
    const xp_analysis *table;
    for (size_t i = 0; (table = xp_table_at(i)); i++) {
        xp_buffer_printf(out, "  %s", table->name);
        for (const xp_column *column = table->columns; column->name; column++)
            xp_buffer_printf(out, "%s%s", column == table->columns ? "(" : ", ", column->name);
        xp_buffer_puts(out, ")\n");
    }
}

const xp_command xp_query_command = {
    .name = "query",
    .usage = "PATH SQL",
    .help = "Run one SELECT, in SQLite's dialect, over a run's events and tables",
    .examples = "  xplainer query logs \"select name, sum(self_ps) as self_ps from events group by 1 order by 2 desc "
                "limit 10\"\n",
    .min_operands = 2,
    .max_operands = 2,
    .flags = (const xp_flag[]){XP_ANSWER_FLAGS,
                               XP_SOURCE_ROOT_FLAG,
                               {"timeout", "SECONDS", "stop after this long (60; 0 for never)", 0},
                               {"memory", "MIB", "the most to use for sorting and grouping (2048; 0 for any)", 0},
                               {0}},
    .run = run_query,
    .merges = query_merges,
    .print_more_help = print_schema,
};
