/* The first rows of the main tables. One with no rows, and a column that says nothing, is not shown. */
#include "render/html_report/report.h"

#include "analysis/distributed/tables_from_summaries.h"

#include <ctype.h>
#include <stdio.h>

enum { MAX_COLUMNS = 10 };

typedef bool row_test(const xp_table *table, size_t row);

static bool is_on_device(const xp_table *table, size_t row) {
    return !strcmp(xp_table_cell(table, row, "side").text, "device");
}
static bool is_on_host(const xp_table *table, size_t row) { return !is_on_device(table, row); }
static bool is_of_all_models(const xp_table *table, size_t row) {
    return xp_table_cell(table, row, "model").type == XP_NULL;
}
static bool was_busy(const xp_table *table, size_t row) { return xp_table_number(table, row, "busy_us") > 0; }
static bool has_flops(const xp_table *table, size_t row) { return xp_table_number(table, row, "flops") > 0; }
static bool was_waited_for(const xp_table *table, size_t row) { return xp_table_number(table, row, "wait_us") > 0; }
static bool has_self_time(const xp_table *table, size_t row) { return xp_table_number(table, row, "self_us") > 0; }

typedef struct {
    const char *title;
    const xp_analysis *analysis;
    size_t max_rows;
    const char *columns;
    row_test *keeps;   /* NULL keeps all */
    const char *order; /* the column to sort by, or NULL */
} excerpt;

static const excerpt excerpts[] = {
    {"Request latency", &xp_latency, 10,
     "percentile latency_us queue_us host_us transfer_us device_us first_token_us between_tokens_us", is_of_all_models,
     NULL},
    {"Ranks", &xp_ranks, 16, "rank host straggler step_us wait_us late_us instead instead_us", NULL, "late_us"},
    {"Critical path", &xp_critical_ops, 10, "name side cause path_us path_percent", NULL, NULL},
    {"Ops on the device", &xp_ops, 20, "name type count self_us self_percent total_us flops", is_on_device, NULL},
    {"Kernels", &xp_kernels, 20, "name count total_us mean_us time_percent tensor_cores", NULL, NULL},
    {"Ops on the host", &xp_ops, 20, "name type count self_us self_percent total_us flops", is_on_host, NULL},
    {"Events", &xp_totals, 10, "label kind count self_us total_us", has_self_time, NULL},
    {"Lines of code", &xp_lines, 10, "file line function time_us allocated_bytes code", NULL, NULL},
    {"Sampled functions", &xp_functions, 10, "name language self_us self_percent total_us", has_self_time, NULL},
    {"Input waited for", &xp_input_stages, 10, "host path bottleneck wait_us wait_percent", was_waited_for, "wait_us"},
    {"Devices", &xp_devices, 16, "host name model busy_percent busy_us idle_us compute_us collective_us copy_us",
     was_busy, NULL},
    {"Devices waited for", &xp_idle, 10, "host device cause count idle_us idle_percent meaning", NULL, "idle_us"},
    {"Utilisation", &xp_efficiency, 8, "host device mfu_percent flops precision peak_flops peak_source", has_flops,
     NULL},
    {"Collectives", &xp_bandwidth, 10, "type group_size size_bytes count total_us wait_us bus_bytes_per_second", NULL,
     NULL},
    {"Memory", &xp_memory, 10, "host allocator peak_bytes capacity_bytes fragmentation_percent", NULL, NULL},
    {"Environment", &xp_environment, 30, "host key value", NULL, NULL},
    {"Problems", &xp_problems, 50, "severity file message count", NULL, NULL},
};

static void keep_rows(xp_table *table, row_test *keeps) {
    size_t kept = 0;
    for (size_t row = 0; row < xp_table_rows(table); row++)
        if (keeps(table, row))
            memmove(xp_table_row(table, kept++), xp_table_row(table, row), table->column_count * sizeof(xp_value));
    table->cells.count = kept * table->column_count;
}

/* PyTorch's ops, for one, have their name as their type. */
static bool says_nothing_new(const xp_value *row, size_t column, size_t first_column) {
    xp_value cell = row[column], first = row[first_column];
    if (cell.type == XP_NULL) return true;
    return column != first_column && cell.type == XP_TEXT && first.type == XP_TEXT && !strcmp(cell.text, first.text);
}

/* Returns how many. */
static size_t choose_columns(const xp_html_report_writer *report, const xp_table *table, size_t rows, const char *names,
                             size_t *out) {
    size_t count = 0;
    for (xp_text rest = xp_text_of(names); rest.size && count < MAX_COLUMNS;) {
        char name[32];
        xp_text word = xp_text_cut(&rest, ' ');
        snprintf(name, sizeof name, "%.*s", XP_TEXT_ARG(word));
        size_t row = 0;
        out[count] = xp_table_column(table, name);
        while (row < rows && says_nothing_new(xp_table_row(table, row), out[count], out[0])) row++;
        count += row < rows && (report->run->hosts.count > 1 || strcmp(name, "host") != 0);
    }
    return count;
}

/* "self_us" is "Self", since its cells have the unit. */
static void add_heading(const xp_html_report_writer *report, const xp_column *column) {
    static const char *const endings[][2] = {
        {"mfu_percent", "MFU\u00a0%"}, {"_us", ""}, {"_bytes", ""}, {"_percent", "\u00a0%"}, {"flops", "FLOPs"},
        {"bytes_per_second", "rate"},  {"", ""}};
    xp_text name = xp_text_of(column->name);
    size_t i = 0;
    while (!xp_text_ends(name, endings[i][0])) i++;
    char title[64];
    snprintf(title, sizeof title, "%.*s%s", (int)(name.size - strlen(endings[i][0])), name.data, endings[i][1]);
    for (char *at = title; (at = strchr(at, '_'));) *at = ' ';
    *title = (char)toupper(*title);
    xp_html_column(report->out, title, column->help, column->type == XP_INTEGER || column->type == XP_REAL);
}

static void add_table(const xp_html_report_writer *report, const excerpt *which, const xp_table *table) {
    size_t rows = XP_MIN(xp_table_rows(table), which->max_rows), columns[MAX_COLUMNS];
    size_t count = choose_columns(report, table, rows, which->columns, columns);
    bool is_prose = which->analysis == &xp_problems;
    char hint[64] = "";
    if (rows < xp_table_rows(table)) snprintf(hint, sizeof hint, "The first %zu of %zu", rows, xp_table_rows(table));
    xp_report_section(report, which->title, hint);
    xp_buffer_puts(report->out, is_prose ? "<table id=problems>\n<tr>" : "<table>\n<tr>");
    for (size_t c = 0; c < count; c++) add_heading(report, &table->columns[columns[c]]);
    for (size_t row = 0; row < rows; row++) {
        xp_buffer_puts(report->out, "</tr>\n<tr>");
        for (size_t c = 0; c < count; c++)
            xp_html_cell(report->out, table->columns[columns[c]].name, xp_table_row(table, row)[columns[c]],
                         is_prose ? 3 * XP_REPORT_NAME_WIDTH : XP_REPORT_NAME_WIDTH);
    }
    xp_buffer_puts(report->out, "</tr>\n</table>\n</section>\n");
}

static bool applies(const xp_html_report_writer *report, const xp_analysis *analysis) {
    if (analysis == &xp_ranks && report->run->hosts.count < 2) return false;
    return xp_check_answerable(analysis, report->run, report->selection, &(xp_error){0});
}

bool xp_report_tables(const xp_html_report_writer *report) {
    bool ok = true;
    for (const excerpt *which = excerpts; ok && which < excerpts + XP_COUNT(excerpts); which++) {
        if (!applies(report, which->analysis)) continue;
        xp_table table;
        ok = xp_analyse_with(which->analysis, report->run, report->selection, report->options, &table, report->err);
        if (ok && which->keeps) keep_rows(&table, which->keeps);
        if (ok && which->order) xp_table_sort(&table, which->order);
        if (ok && xp_table_rows(&table)) add_table(report, which, &table);
        xp_table_free(&table);
    }
    return ok;
}
