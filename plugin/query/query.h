/* query.h: read-only SQL over a run's events and tables. Nothing is copied: the tables are views of the model. */
#pragma once

#include "analysis/analysis.h"

/* Gets the result a part at a time, and at least once. Returning false ends the query with `err`. */
typedef bool xp_rows_sink(void *context, const xp_table *part, xp_error *err);

typedef struct {
    double seconds;                      /* not counting the sink's time; 0 for no limit */
    int64_t memory_bytes;                /* for sorting and grouping; shared by all queries of the process */
    bool (*is_abandoned)(void *context); /* asked now and then, with the sink's context; may be NULL */
    xp_table_options tables;
} xp_query_options;

/* Runs one SELECT. */
bool xp_query(const xp_run *run, const xp_selection *selection, const char *sql, xp_query_options options,
              xp_rows_sink *sink, void *context, xp_error *err);

/* All tables in turn, then NULL: the analyses, then those too long to hold, which have no function to run. */
const xp_analysis *xp_table_at(size_t index);
static inline bool xp_is_analysis(const xp_analysis *table) { return table->run || table->run_with; }
/* NULL if there is none. */
const xp_analysis *xp_find_table(const char *name, xp_error *err);
/* Sends any of them to the sink. */
bool xp_read_table(const xp_run *run, const xp_selection *selection, xp_table_options options, const xp_analysis *table,
                   xp_rows_sink *sink, void *context, xp_error *err);
/* Whether the text names no table that needs events, so that a run of summaries can answer it. */
bool xp_sql_merges(const char *sql);
/* Appends its CREATE TABLE statement. */
void xp_describe_table(xp_buffer *out, const xp_analysis *table);

/* Copies all tables into a new or empty SQLite file. */
bool xp_write_database(const xp_run *run, const xp_selection *selection, const char *path, xp_error *err);
