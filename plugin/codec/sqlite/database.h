/* database.h: reading a SQLite file that a stranger wrote.
 *
 *     enum { START, NAME };
 *     sqlite_rows rows = sqlite_select(database, "TASK", SQL_COLUMNS("start", "name"));
 *     while (ok && sqlite_next(&rows)) ok = add(sqlite_rowid(&rows), sqlite_integer(&rows, START), sqlite_text(&rows,
 * NAME)); ok = sqlite_finish(&rows, run, file->name) && ok;
 *
 * SQLite sees the file only through an xp_input, so it may be gzipped, and nothing is locked or written beside it. Its
 * views, triggers and virtual tables do not run, and a query's time is bounded. Any thread may query at any time. */
#pragma once

#include "codec/input_file.h"
#include "model/build.h"

typedef struct sqlite_database sqlite_database;

bool sqlite_recognises(xp_text head);
/* For a format's `recognises`: whether the file has this table, which its first bytes cannot tell. */
bool sqlite_input_has_table(const xp_input *input, const char *table);

/* Takes over `input`. NULL on failure. Changes that are still in a "-wal" file beside it become one of the problems. */
sqlite_database *sqlite_open(xp_run *run, xp_input *input, const char *name, const char *path, xp_error *err);
/* The same outside any run. */
sqlite_database *sqlite_connect(xp_input *input, xp_error *err);
void sqlite_close(sqlite_database *database); /* Accepts NULL. */
/* Call before reading arguments: fails if the file has been written to since it was opened. */
bool sqlite_check_unchanged(const sqlite_database *database, xp_error *err);

/* Names match in any case. */
bool sqlite_has_table(sqlite_database *database, const char *table);
bool sqlite_has_column(sqlite_database *database, const char *table, const char *column);

/* A query under way. A failure looks like the end of the rows until sqlite_finish or sqlite_end, so check once. */
typedef struct {
    struct sqlite3_stmt *statement;
    const char *subject;
    int64_t deadline;
    int status;
} sqlite_rows;

#define SQL_COLUMNS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A table that is absent has no rows, and a column that is absent is NULL. "a|b" is the first of those that exists.
 * NULL for `columns` is all of them. */
sqlite_rows sqlite_select(sqlite_database *database, const char *table, const char *const *columns);
/* The same, but only where `column` (which may be "rowid") equals `value`. */
sqlite_rows sqlite_select_where(sqlite_database *database, const char *table, const char *const *columns,
                                const char *column, int64_t value);
#define SQL_LIST_TABLES "select name from sqlite_master where type = 'table'"
/* Any other query, for tables and columns that are known to exist. It has no sqlite_rowid. */
sqlite_rows sqlite_query(sqlite_database *database, const char *sql);

bool sqlite_next(sqlite_rows *rows);
/* Each ends the query. While loading, damage becomes a problem, and the result is false only when out of memory. */
bool sqlite_finish(sqlite_rows *rows, xp_run *run, const char *file_name);
bool sqlite_end(sqlite_rows *rows, xp_error *err);

int sqlite_column_count(const sqlite_rows *rows); /* of a selection, without its row id */
const char *sqlite_column_name(const sqlite_rows *rows, int column);

/* Of the current row; texts last until the next. A number stored as text reads like any other. */
int64_t sqlite_rowid(const sqlite_rows *rows);
int64_t sqlite_integer(const sqlite_rows *rows, int column);  /* or XP_UNKNOWN */
double sqlite_real(const sqlite_rows *rows, int column);      /* or NaN */
const char *sqlite_text(const sqlite_rows *rows, int column); /* or NULL */
xp_value sqlite_value(const sqlite_rows *rows, int column);   /* a blob is null */

/* A table of ids and the texts that they stand for, held in memory. All zeros is an empty one. */
typedef struct {
    xp_map indexes;
    XP_VEC(const char *) texts;
    xp_strings pool;
} sqlite_names;

/* Adds the rows of a selection of an id and a text, and leaves it to be finished. False when out of memory. */
bool sqlite_names_load(sqlite_names *names, sqlite_rows *rows);
/* Valid UTF-8, but not in the run's pool. NULL if there is none. */
const char *sqlite_name(const sqlite_names *names, int64_t id);
/* The text in a column that holds either an id or, in other versions, the text itself. */
const char *sqlite_name_in(const sqlite_names *names, const sqlite_rows *rows, int column);
void sqlite_names_free(sqlite_names *names);

/* Visits the columns of the current row, of a selection of all, as an event's arguments. Those among `named` hold ids
 * of `names`. Nulls are left out. */
void sqlite_visit_row(const sqlite_rows *rows, const sqlite_names *names, const char *const *named,
                      xp_arg_visitor *visit, void *context);
