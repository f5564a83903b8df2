/* cells.h: what the parts of the CSV reader share. */
#pragma once

#include "codec/csv/csv.h"

/* Reads the next row as it stands, even an empty one. False at the end. */
bool csv_split(csv_rows *rows);
/* Trimmed; `column` is below the row's count. */
xp_text csv_cell(const csv_rows *rows, size_t column);
/* Frees the rows; false if reading them failed. */
bool csv_end(csv_rows *rows, xp_error *err);

/* For a table of unknown columns, whose `input` is set: finds the likeliest separator and header.
 * `*start` is where the text begins. Free the header either way. */
bool csv_guess_header(csv_table *self, uint64_t *start, xp_error *err);
void csv_free_header(csv_table *self);

enum { CSV_POINT = 1, CSV_COMMA = 2 };

/* The one of those that must be the decimal mark of a number with this text; else 0. */
unsigned csv_decimal_mark_of(xp_text text);
