#include "codec/sqlite/secrets.h"

#include <sqlite3.h>

xp_text sqlite_bytes(const sqlite_rows *rows, int column) {
    const char *bytes = sqlite3_column_blob(rows->statement, column);
    return (xp_text){bytes ? bytes : "", (size_t)sqlite3_column_bytes(rows->statement, column)};
}

typedef struct {
    xp_text name;
    xp_secrecy secrecy;
} heading;

typedef struct {
    sqlite_rows rows;
    heading *headings;
    xp_secrecy of_table;      /* by its name */
    xp_secrecy of_variable;   /* in a table of the environment, by the row's name */
    xp_field_history history; /* from row to row, since a command line may have a row for each word */
} reader;

static xp_secrecy secrecy_of(reader *self, int column, xp_text text) {
    heading *own = &self->headings[column];
    if (!own->name.data) {
        own->name = xp_text_of(sqlite_column_name(&self->rows, column));
        own->secrecy = xp_key_secrecy(own->name);
    }
    xp_secrecy secrecy = xp_implied_secrecy(&self->history, own->name, text);
    if (self->of_table && xp_text_is(own->name, "name")) {
        bool is_variable = text.size && xp_member_secrecy(self->of_table, xp_text_of(""), text) == XP_SECRET;
        self->of_variable = is_variable ? XP_SECRET : self->of_table;
    }
    if (xp_text_is(own->name, "value")) secrecy = XP_MAX(secrecy, XP_MAX(self->of_table, self->of_variable));
    return XP_MAX(secrecy, own->secrecy);
}

static bool visit_rows(reader *self, int count, sqlite_secret_visitor *visit, void *context, xp_error *err) {
    sqlite_rows *rows = &self->rows;
    while (sqlite_next(rows))
        for (int i = 0; i < count; i++) {
            int type = sqlite3_column_type(rows->statement, i);
            bool is_text = type == SQLITE_TEXT || type == SQLITE_BLOB;
            xp_secrecy secrecy = secrecy_of(self, i, is_text ? sqlite_bytes(rows, i) : xp_text_of(""));
            if (!is_text && secrecy != XP_SECRET) continue;
            if (xp_count_secrets(secrecy, sqlite_bytes(rows, i)) && !visit(context, rows, i, secrecy, err))
                return false;
        }
    return true;
}

bool sqlite_visit_secrets(sqlite_database *database, const char *table, sqlite_secret_visitor *visit, void *context,
                          xp_error *err) {
    reader self = {sqlite_select(database, table, NULL), .of_table = xp_key_secrecy(xp_text_of(table))};
    int count = self.rows.statement ? sqlite_column_count(&self.rows) : 0;
    self.headings = calloc((size_t)count + 1, sizeof *self.headings);
    bool ok = self.headings ? visit_rows(&self, count, visit, context, err) : xp_fail_memory(err);
    free(self.headings);
    return sqlite_end(&self.rows, ok ? err : &(xp_error){0}) && ok;
}

static bool count_cell(void *count, const sqlite_rows *rows, int column, xp_secrecy secrecy, xp_error *err) {
    (void)err;
    *(int64_t *)count += (int64_t)xp_count_secrets(secrecy, sqlite_bytes(rows, column));
    return true;
}

/* Damage is for the reader to report. */
int64_t sqlite_count_stored_secrets(sqlite_database *database) {
    int64_t count = 0;
    xp_error ignored;
    sqlite_rows tables = sqlite_query(database, SQL_LIST_TABLES);
    while (sqlite_next(&tables)) {
        const char *table = sqlite_text(&tables, 0);
        if (table && sqlite_has_column(database, table, "name") && sqlite_has_column(database, table, "value") &&
            !sqlite_has_column(database, table, "timestamp"))
            sqlite_visit_secrets(database, table, count_cell, &count, &ignored);
    }
    sqlite_end(&tables, &ignored);
    return count;
}
