/* The `counters` table, and each analysis as a table. */
#include "query/source.h"

#include "analysis/distributed/tables_from_summaries.h"

#include <ctype.h>
#include <stdio.h>

static const xp_column counter_columns[] = {
    {"track_id", XP_INTEGER, "Its track"},
    {"name", XP_TEXT, "What is measured"},
    {"time_ps", XP_INTEGER, "When"},
    {"value", XP_REAL, "The reading"},
    {"unit", XP_TEXT, "percent, bytes or bytes_per_second, if it is known"},
    {0},
};

const xp_analysis xp_counters_table = {"counters", "Values over time, such as CPU use", counter_columns, .run = NULL,
                                       NULL};

const xp_analysis *xp_table_at(size_t index) {
    static const xp_analysis *const long_tables[] = {&xp_events_table, &xp_args_table, &xp_counters_table};
    size_t analyses = 0;
    while (xp_analyses[analyses]) analyses++;
    if (index < analyses) return xp_analyses[index];
    return index - analyses < XP_COUNT(long_tables) ? long_tables[index - analyses] : NULL;
}

static bool is_in_word(char letter) { return isalnum((unsigned char)letter) || letter == '_'; }

bool xp_sql_merges(const char *sql) {
    const xp_analysis *table;
    for (size_t i = 0; (table = xp_table_at(i)); i++)
        for (const char *at = sql; !xp_merges(table, false) && (at = strcasestr(at, table->name)); at++)
            if ((at == sql || !is_in_word(at[-1])) && !is_in_word(at[strlen(table->name)])) return false;
    return true;
}

bool xp_read_table(const xp_run *run, const xp_selection *selection, xp_table_options options, const xp_analysis *table,
                   xp_rows_sink *sink, void *context, xp_error *err) {
    if (!xp_is_analysis(table)) {
        char sql[64];
        snprintf(sql, sizeof sql, "SELECT * FROM %s", table->name);
        return xp_query(run, selection, sql, (xp_query_options){0}, sink, context, err);
    }
    xp_table rows;
    bool ok = xp_analyse_with(table, run, selection, options, &rows, err);
    if (ok) ok = sink(context, &rows, err);
    xp_table_free(&rows);
    return ok;
}

void xp_describe_table(xp_buffer *out, const xp_analysis *table) {
    static const char *const types[] = {
        [XP_NULL] = "", [XP_INTEGER] = "INTEGER", [XP_REAL] = "REAL", [XP_TEXT] = "TEXT", [XP_BOOLEAN] = "INTEGER"};
    xp_buffer_printf(out, "CREATE TABLE %s", table->name);
    for (const xp_column *column = table->columns; column->name; column++)
        xp_buffer_printf(out, "%s\"%s\" %s", column == table->columns ? "(" : ", ", column->name, types[column->type]);
    xp_buffer_putc(out, ')');
}

/* Stays, or moves on to the next selected sample. `outer` is a counter and `inner` a sample of it. */
static bool settle(xp_cursor *cursor) {
    const xp_run *run = cursor->session->run;
    const xp_selection *selection = cursor->session->selection;
    for (; cursor->outer < run->counters.count; cursor->outer++, cursor->inner = 0) {
        const xp_counter *counter = &run->counters.items[cursor->outer];
        const xp_track *track = run->tracks.items[counter->track];
        for (; xp_selects_track(selection, track) && cursor->inner < counter->samples.count; cursor->inner++)
            if (xp_selects_time(selection, run, track->host, counter->samples.items[cursor->inner].time)) return true;
    }
    cursor->ended = true;
    return true;
}

static bool first_sample(xp_cursor *cursor) {
    cursor->outer = cursor->inner = 0;
    return settle(cursor);
}

static bool next_sample(xp_cursor *cursor) {
    cursor->inner++;
    return settle(cursor);
}

static bool sample_cell(xp_cursor *cursor, int column, xp_value *out) {
    const xp_counter *counter = &cursor->session->run->counters.items[cursor->outer];
    xp_sample sample = counter->samples.items[cursor->inner];
    const xp_value row[] = {xp_integer(counter->track), xp_string(counter->name), xp_integer(sample.time),
                            xp_real(sample.value), xp_string(*counter->unit ? counter->unit : NULL)};
    *out = row[column];
    return true;
}

const xp_virtual_table xp_counter_source = {{-1, -1, -1, -1}, first_sample, next_sample, sample_cell};

/* An analysis runs when a query first reads its table, and only once. */
static const xp_table *table_of(xp_query_session *session, const xp_analysis *analysis) {
    for (size_t i = 0; i < session->tables.count; i++)
        if (session->tables.items[i]->columns == analysis->columns) return session->tables.items[i];
    xp_table *table = calloc(1, sizeof *table);
    if (table && xp_vec_push(&session->tables, table))
        return xp_analyse_with(analysis, session->run, session->selection, session->options, table, session->err)
                   ? table
                   : NULL;
    free(table);
    xp_fail_memory(session->err);
    return NULL;
}

static bool first_row(xp_cursor *cursor) {
    cursor->row = 0;
    cursor->table = table_of(cursor->session, cursor->analysis);
    cursor->ended = !cursor->table || !xp_table_rows(cursor->table);
    return cursor->table;
}

static bool next_row(xp_cursor *cursor) {
    cursor->ended = ++cursor->row == xp_table_rows(cursor->table);
    return true;
}

static bool row_cell(xp_cursor *cursor, int column, xp_value *out) {
    *out = xp_table_row(cursor->table, cursor->row)[column];
    return true;
}

const xp_virtual_table xp_analysis_source = {{-1, -1, -1, -1}, first_row, next_row, row_cell};

const xp_analysis *xp_find_table(const char *name, xp_error *err) {
    for (size_t i = 0; xp_table_at(i); i++)
        if (strcmp(xp_table_at(i)->name, name) == 0) return xp_table_at(i);
    xp_error_set(err, XP_INVALID, "there is no table named \"%s\"; `xplainer report --help` lists them", name);
    return NULL;
}
