/* All tables, copied into an SQLite file. */
#include "query/query.h"

#include <sqlite3.h>

static bool check(sqlite3 *db, int status, xp_error *err) {
    return status == SQLITE_OK || status == SQLITE_DONE || xp_fail(err, XP_IO, "%s", sqlite3_errmsg(db));
}

static void bind(sqlite3_stmt *insert, int place, xp_value value) {
    if (value.type == XP_TEXT) sqlite3_bind_text(insert, place, value.text, -1, SQLITE_STATIC);
    else if (value.type == XP_REAL) sqlite3_bind_double(insert, place, value.real);
    else if (value.type == XP_NULL) sqlite3_bind_null(insert, place);
    else sqlite3_bind_int64(insert, place, value.integer);
}

static bool insert_rows(void *insert, const xp_table *part, xp_error *err) {
    for (size_t row = 0; row < xp_table_rows(part); row++) {
        for (size_t c = 0; c < part->column_count; c++) bind(insert, (int)c + 1, xp_table_row(part, row)[c]);
        if (!check(sqlite3_db_handle(insert), sqlite3_step(insert), err)) return false;
        sqlite3_reset(insert);
    }
    return true;
}

static bool copy_table(sqlite3 *db, const xp_run *run, const xp_selection *selection, const xp_analysis *table,
                       xp_error *err) {
    xp_buffer create = {0}, values = {0};
    xp_describe_table(&create, table);
    xp_buffer_printf(&values, "INSERT INTO %s VALUES (?", table->name);
    for (const xp_column *column = table->columns + 1; column->name; column++) xp_buffer_puts(&values, ",?");
    xp_buffer_putc(&values, ')');
    sqlite3_stmt *insert = NULL;
    bool ok = !(create.failed || values.failed) || xp_fail_memory(err);
    if (ok) ok = check(db, sqlite3_exec(db, xp_buffer_string(&create), NULL, NULL, NULL), err);
    if (ok) ok = check(db, sqlite3_prepare_v2(db, xp_buffer_string(&values), -1, &insert, NULL), err);
    if (ok) ok = xp_read_table(run, selection, (xp_table_options){0}, table, insert_rows, insert, err);
    sqlite3_finalize(insert);
    xp_buffer_free(&create);
    xp_buffer_free(&values);
    return ok;
}

bool xp_write_database(const xp_run *run, const xp_selection *selection, const char *path, xp_error *err) {
    sqlite3 *db = NULL;
    int status = sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL);
    bool ok = check(db, status, err);
    if (ok) ok = check(db, sqlite3_exec(db, "PRAGMA journal_mode = OFF; BEGIN", NULL, NULL, NULL), err);
    const xp_analysis *table;
    for (size_t i = 0; ok && (table = xp_table_at(i)); i++) ok = copy_table(db, run, selection, table, err);
    ok = ok && check(db,
                     sqlite3_exec(db,
                                  "CREATE UNIQUE INDEX events_by_id ON events(id); "
                                  "CREATE INDEX args_by_event ON args(event_id); COMMIT",
                                  NULL, NULL, NULL),
                     err);
    sqlite3_close(db);
    return ok;
}
