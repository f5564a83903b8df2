#include "analysis/diff/diff.h"
#include "cli/run_and_output.h"
#include "render/html.h"

enum { EXIT_REGRESSION = 1, ROWS_SHOWN = 12 };

/* `names` are the columns to show, and end with NULL. */
static void add_section(xp_renderer *renderer, xp_buffer *text, const char *title, const xp_table *table,
                        const char *const *names) {
    enum { MAX_COLUMNS = 8 };
    size_t rows = xp_table_rows(table), count = 0;
    if (!rows) return;
    xp_column columns[MAX_COLUMNS + 1] = {0};
    for (; names[count]; count++) columns[count] = table->columns[xp_table_column(table, names[count])];
    xp_table shown = xp_table_new(columns);
    for (size_t row = 0; row < XP_MIN(rows, ROWS_SHOWN); row++) {
        xp_value cells[MAX_COLUMNS];
        for (size_t c = 0; c < count; c++) cells[c] = xp_table_cell(table, row, names[c]);
        xp_table_append(&shown, cells, count);
    }
    xp_render_heading(renderer, title, text);
    xp_render_part(renderer, &shown, text);
    if (rows > ROWS_SHOWN) xp_buffer_printf(text, "and %zu more\n", rows - ROWS_SHOWN);
    text->failed |= shown.failed;
    xp_table_free(&shown);
}

static bool print_page(xp_answer *answer, const xp_comparison *comparison, xp_error *err) {
    const struct {
        const char *title;
        const xp_table *table;
    } sections[] = {{"Mean step by cause", &comparison->causes},
                    {"Phases", &comparison->phases},
                    {"Changes in a step, largest first", &comparison->items},
                    {"Lines", &comparison->lines},
                    {"Memory peaks", &comparison->memory}};
    xp_buffer text = {0};
    xp_html_begin(&text, xp_table_cell(&comparison->step, 0, "verdict").text, "");
    answer->renderer.has_page = true;
    for (size_t i = 0; i < XP_COUNT(sections); i++) {
        if (!xp_table_rows(sections[i].table)) continue;
        xp_render_heading(&answer->renderer, sections[i].title, &text);
        xp_render_part(&answer->renderer, sections[i].table, &text);
    }
    return xp_answer_write(answer, &text, err);
}

static bool print(xp_answer *answer, const xp_comparison *comparison, xp_error *err) {
    if (answer->renderer.format == XP_AS_HTML) return print_page(answer, comparison, err);
    if (answer->renderer.format != XP_AS_TEXT) return xp_answer_rows(answer, &comparison->items, err);
    xp_buffer text = {0};
    xp_render_paragraph(&text, answer->renderer.terminal, comparison->is_regression ? XP_RED : XP_BOLD, "",
                        xp_table_cell(&comparison->step, 0, "verdict").text);
    add_section(&answer->renderer, &text, "Mean step by cause", &comparison->causes,
                (const char *[]){"base_us", "new_us", "change_us", "noise_us", "cause", NULL});
    if (xp_table_rows(&comparison->phases) > 1)
        add_section(&answer->renderer, &text, "Mean length by phase", &comparison->phases,
                    (const char *[]){"base_us", "new_us", "change_us", "base_count", "new_count", "phase", NULL});
    add_section(&answer->renderer, &text, "Lines that changed most", &comparison->lines,
                (const char *[]){"base_us", "new_us", "change_us", "what", "source", NULL});
    add_section(&answer->renderer, &text, "Largest changes in a step", &comparison->items,
                (const char *[]){"base_us", "new_us", "change_us", "noise_us", "what", "side", "name", NULL});
    add_section(&answer->renderer, &text, "Memory peaks", &comparison->memory,
                (const char *[]){"base_bytes", "new_bytes", "change_bytes", "allocator", NULL});
    return xp_answer_write(answer, &text, err);
}

static bool prepare_two_runs(const xp_arguments *arguments, xp_opened_run *runs, xp_compared_run *means,
                             xp_error *err) {
    const char *const run_flags[] = {"base-run", "run"};
    if (!arguments->operands[1])
        return xp_fail(err, XP_INVALID, "usage: xplainer diff BASE NEW, or xplainer diff --slow RUN");
    for (size_t i = 0; i < 2; i++) {
        if (!xp_open_run(&runs[i], arguments, i, run_flags[i], err)) return false;
        if (!xp_prepare_comparison(&means[i], runs[i].run, &runs[i].selection, err))
            return xp_context(err, "%s", arguments->operands[i]);
    }
    return true;
}

static bool prepare_slow_steps(const xp_arguments *arguments, xp_opened_run *run, xp_compared_run *means,
                               xp_error *err) {
    if (arguments->operands[1] || xp_flag_value(arguments, "steps"))
        return xp_fail(err, XP_INVALID, "--slow takes one run, and chooses its steps itself");
    xp_selection_text part = {.hosts = xp_flag_value(arguments, "hosts"), .ranks = xp_flag_value(arguments, "ranks")};
    if (!xp_open_run(run, arguments, 0, "run", err)) return false;
    return xp_prepare_slow_steps(&means[0], &means[1], run->run, part, err);
}

static bool answer_diff(xp_answer *answer, const xp_arguments *arguments, xp_error *err) {
    xp_opened_run runs[2] = {0};
    xp_compared_run means[2] = {0};
    xp_comparison comparison = {0};
    double allowed_percent = 0;
    bool ok = xp_flag_number(arguments, "fail-over", 1e6, &allowed_percent, err);
    if (ok)
        ok = (xp_flag_value(arguments, "slow") ? prepare_slow_steps : prepare_two_runs)(arguments, runs, means, err);
    if (ok) ok = xp_compare(&comparison, &means[0], &means[1], allowed_percent, err);
    if (ok) ok = print(answer, &comparison, err);
    if (ok && comparison.is_regression && xp_flag_value(arguments, "fail-over")) {
        xp_print_message("%s is %.1f%% slower, and %g%% is allowed", comparison.slower, comparison.slower_percent,
                         allowed_percent);
        *arguments->exit_status = EXIT_REGRESSION;
    }
    xp_comparison_free(&comparison);
    for (size_t i = 0; i < 2; i++) xp_compared_run_free(&means[i]), xp_close_run(&runs[i]);
    return ok;
}

static bool run_diff(const xp_arguments *arguments, xp_error *err) {
    return xp_without_run(arguments, answer_diff, err);
}

const xp_command xp_diff_command = {
    .name = "diff",
    .usage = "BASE NEW",
    .help = "Say how a run's step differs from a baseline's",
    .examples = "  xplainer diff before after\n  xplainer diff main_logs logs --fail-over 5\n",
    .min_operands = 1,
    .max_operands = 2,
    .flags =
        (const xp_flag[]){{"fail-over", "PERCENT", "exit with 1 if the step is slower by more, beyond the noise", 0},
                          {"base-run", "NAME", "the baseline's run; by default the newest", 0},
                          {"slow", NULL, "take one run, and set its slow steps against its normal ones", 0},
                          XP_ANSWER_FLAGS,
                          {0}},
    .run = run_diff,
};
