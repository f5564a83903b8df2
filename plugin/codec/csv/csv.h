/* csv.h: reading a table that a tool wrote as CSV, whatever a spreadsheet has done to it since.
 *
 *     csv_table *table = csv_open(input, CSV_NAMES("Name", "Start Time|Task Start Time"), err);
 *     int name = csv_column(table, "Name");
 *     csv_rows rows = csv_select(table);
 *     while (ok && csv_next(&rows)) ok = add(rows.offset, csv_text(&rows, name));
 *     ok = csv_finish(&rows, run, file->name, err) && ok;
 *
 * It takes UTF-8 or UTF-16, any line ends, commas, semicolons, tabs or bars between cells, quotes and line breaks
 * inside them, titles above the header, empty rows, and numbers with decimal commas, grouped digits or exponents.
 * An open table does not change, so any thread may read its rows. */
#pragma once

#include "codec/input_file.h"
#include "codec/json/numbers.h"
#include "model/build.h"

typedef enum { CSV_UTF8, CSV_UTF16_LITTLE, CSV_UTF16_BIG } csv_encoding;

typedef struct {
    const char *title; /* as it stands in the header */
    const char *key;   /* its letters and digits in lower case, without the unit */
    const char *unit;  /* from the brackets at its end, in lower case; or empty */
    xp_secrecy secrecy;
    unsigned marks; /* private: the decimal marks that its numbers show */
} csv_heading;

typedef struct {
    xp_input input;
    XP_VEC(csv_heading) columns;

    /* The rest is private. */
    csv_encoding encoding;
    char separator;
    unsigned marks; /* of all columns */
    uint64_t first_row;
    xp_strings strings;
} csv_table;

#define CSV_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Takes over `input`. The header is the first row that has all of the `required` columns. NULL on failure. */
csv_table *csv_open(xp_input *input, const char *const *required, xp_error *err);
void csv_close(csv_table *table); /* Accepts NULL. */
/* For a format's `recognises`: whether csv_open would find a header. */
bool csv_input_has_columns(const xp_input *input, const char *const *required);

enum { CSV_ABSENT = -1 };

/* Ignores case, spacing, punctuation and the unit. "a|b" is the first of those that exists. Else CSV_ABSENT. */
int csv_column(const csv_table *table, const char *names);

/* One thread's place in a table. A failure looks like the end of the rows until csv_finish, so check once. */
typedef struct {
    uint64_t offset; /* of the current row, to keep as an event's source */

    /* The rest is private. */
    const csv_table *table;
    xp_window window;
    uint64_t next;
    xp_buffer bytes;     /* the cells, each with a NUL after it */
    XP_VEC(size_t) ends; /* of each in `bytes` */
    bool unended;
    int64_t misshapen, not_numbers, ambiguous, rounded, dates, exact_dates, secrets;
    xp_error failure;
} csv_rows;

csv_rows csv_select(const csv_table *table);
bool csv_next(csv_rows *rows);
/* Frees the rows. What was left out, guessed or rounded by a spreadsheet becomes problems. */
bool csv_finish(csv_rows *rows, xp_run *run, const char *file_name, xp_error *err);

/* Of the current row. A column that is absent, an empty cell and N/A are all unknown. */
xp_text csv_text(const csv_rows *rows, int column); /* trimmed, with a NUL after it; lasts until the next row */
double csv_real(csv_rows *rows, int column);        /* or NaN. "5%" is 0.05, unless the column's unit is % */
int64_t csv_integer(csv_rows *rows, int column);    /* or XP_UNKNOWN */
/* These two convert from the unit in the header, or from `usual_unit` ("us", "kb") if it has none. */
int64_t csv_bytes(csv_rows *rows, int column, const char *usual_unit); /* or XP_UNKNOWN */
bool csv_microseconds(csv_rows *rows, int column, const char *usual_unit, json_decimal *out);

/* Visits the cells of the row at `offset` as an event's arguments. */
bool csv_visit_row(const csv_table *table, uint64_t offset, xp_arg_visitor *visit, void *context, xp_error *err);
