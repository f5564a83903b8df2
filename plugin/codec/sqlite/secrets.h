/* secrets.h: going through a database's cells with the filter of secrets/filter.h. */
#pragma once

#include "codec/sqlite/database.h"
#include "secrets/filter.h"

/* Gets each cell that holds a secret. `rows` is a selection of all columns, and is at the cell's row. */
typedef bool sqlite_secret_visitor(void *context, const sqlite_rows *rows, int column, xp_secrecy secrecy,
                                   xp_error *err);

bool sqlite_visit_secrets(sqlite_database *database, const char *table, sqlite_secret_visitor *visit, void *context,
                          xp_error *err);
/* A text's or a blob's bytes, or a number's digits. */
xp_text sqlite_bytes(const sqlite_rows *rows, int column);

/* Counts the secrets in the tables of names and values, where profilers keep the job's environment and command line. */
int64_t sqlite_count_stored_secrets(sqlite_database *database);
