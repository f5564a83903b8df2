/* A SQLite database. Cells are changed in a copy, which is then rebuilt, so that no old value stays in a free page. */
#include "codec/sqlite/secrets.h"

#include "export/redact/formats.h"
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <unistd.h>

typedef struct {
    const xp_input *input;
    sqlite_database *source;
    xp_input *out;
    sqlite3 *copy; /* NULL until something must change */
    xp_buffer room;
} cleaner;

static bool check(const cleaner *self, int status, xp_error *err) {
    if (status == SQLITE_OK || status == SQLITE_DONE) return true;
    if (status == SQLITE_NOMEM) return xp_fail_memory(err);
    bool is_ours = status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
    return xp_fail(err, is_ours ? XP_IO : XP_CORRUPT, "cannot be rewritten: %s", sqlite3_errmsg(self->copy));
}

static bool execute(const cleaner *self, const char *sql, xp_error *err) {
    return check(self, sqlite3_exec(self->copy, sql, NULL, NULL, NULL), err);
}

/* SQLite opens a file only by name, so the copy has one until then. */
static bool open_copy(cleaner *self, xp_error *err) {
    enum { JOURNAL_MODE_AT = 18 };
    static const int distrusted[] = {SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_TRIGGER,
                                     SQLITE_DBCONFIG_ENABLE_FKEY};
    if (self->copy) return true;
    char path[PATH_MAX];
    *self->out = (xp_input){.fd = xp_open_named_scratch(path)};
    if (self->out->fd < 0) return xp_fail_errno(err, "no temporary file can be made (set $TMPDIR)");
    int status = sqlite3_open_v2(path, &self->copy, SQLITE_OPEN_READWRITE, "unix-none");
    unlink(path);
    if (!check(self, status, err)) return false;

    xp_edits edits = {0};
    xp_edit_replace(&edits, JOURNAL_MODE_AT, 2, xp_text_of("\1\1")); /* no write-ahead log, which needs a file too */
    bool ok = edits.texts.failed ? xp_fail_memory(err) : xp_edits_apply(&edits, self->input, self->out, err);
    xp_edits_free(&edits);
    for (size_t i = 0; i < XP_COUNT(distrusted); i++) sqlite3_db_config(self->copy, distrusted[i], 0, NULL);
    sqlite3_drop_modules(self->copy, NULL);
    return ok && execute(self,
                         "pragma journal_mode = off; pragma synchronous = off; pragma cell_size_check = on;"
                         "pragma ignore_check_constraints = on; begin",
                         err);
}

/* A table without row ids is searched by the old value. */
static bool set_cell(cleaner *self, const sqlite_rows *rows, int column, xp_text value, bool is_blob, xp_error *err) {
    if (self->room.failed) return xp_fail_memory(err);
    if (!open_copy(self, err)) return false;
    const char *name = sqlite_column_name(rows, column);
    bool has_id = sqlite_rowid(rows) != XP_UNKNOWN;
    char *sql = sqlite3_mprintf("update or abort \"%w\" set \"%w\" = ?1 where \"%w\" = ?2", rows->subject, name,
                                has_id ? "rowid" : name);
    if (!sql) return xp_fail_memory(err);
    sqlite3_stmt *update = NULL;
    int status = sqlite3_prepare_v2(self->copy, sql, -1, &update, NULL);
    sqlite3_free(sql);
    if (!status && is_blob) status = sqlite3_bind_blob(update, 1, value.data, (int)value.size, SQLITE_STATIC);
    if (!status && !is_blob) status = sqlite3_bind_text(update, 1, value.data, (int)value.size, SQLITE_STATIC);
    if (!status)
        status = sqlite3_bind_value(update, 2,
                                    sqlite3_column_value(rows->statement, has_id ? sqlite_column_count(rows) : column));
    if (!status) status = sqlite3_step(update);
    bool ok = check(self, status, err);
    sqlite3_finalize(update);
    return ok;
}

static bool hide_cell(void *context, const sqlite_rows *rows, int column, xp_secrecy secrecy, xp_error *err) {
    cleaner *self = context;
    bool is_blob = sqlite3_column_type(rows->statement, column) == SQLITE_BLOB;
    xp_text value = sqlite_bytes(rows, column);
    if (is_blob) {
        self->room.size = 0;
        xp_buffer_append(&self->room, value.data, value.size);
        xp_mask_secrets(secrecy, self->room.data, self->room.size);
        value = xp_buffer_text(&self->room);
    } else {
        bool is_object = xp_text_starts(value, "{");
        xp_hide_secrets(secrecy, &value, &self->room);
        if (is_object && xp_text_is(value, XP_HIDDEN)) value = xp_text_of("{}"); /* the vendor's tools parse it */
    }
    return set_cell(self, rows, column, value, is_blob, err);
}

static bool clean_tables(cleaner *self, xp_error *err) {
    sqlite_rows tables = sqlite_query(self->source, SQL_LIST_TABLES);
    bool ok = true;
    while (ok && sqlite_next(&tables)) {
        const char *table = sqlite_text(&tables, 0);
        if (!table || strchr(table, '"') || !sqlite_has_table(self->source, table))
            ok = xp_fail(err, XP_INVALID, "has a table that cannot be read");
        else ok = sqlite_visit_secrets(self->source, table, hide_cell, self, err);
    }
    return sqlite_end(&tables, ok ? err : &(xp_error){0}) && ok;
}

/* Appends the conditions under which a string names no event. */
static bool spare_names(const cleaner *self, xp_buffer *sql, xp_error *err) {
    static const char *const columns[] = {"textId", "nameId", "shortName", "demangledName", "mangledName"};
    sqlite_rows tables = sqlite_query(self->source, SQL_LIST_TABLES);
    while (sqlite_next(&tables))
        for (size_t i = 0; i < XP_COUNT(columns); i++)
            if (sqlite_has_column(self->source, sqlite_text(&tables, 0), columns[i]))
                xp_buffer_printf(sql, " and id not in (select ifnull(%s, -1) from \"%s\")", columns[i],
                                 sqlite_text(&tables, 0));
    if (!sqlite_end(&tables, err)) return false;
    xp_buffer_string(sql);
    return !sql->failed || xp_fail_memory(err);
}

/* Nsight Systems also keeps each variable as NAME=value among its strings. */
static bool clean_loose_variables(cleaner *self, xp_error *err) {
    if (!sqlite_has_column(self->source, "StringIds", "value")) return true;
    xp_buffer sql = {0};
    xp_buffer_puts(&sql, "select value, rowid from StringIds where value glob '[A-Za-z_]*=?*'"
                         " and substr(value, 1, instr(value, '=') - 1) not glob '*[^A-Za-z0-9_]*'"
                         " and substr(value, instr(value, '=') + 1) != '" XP_HIDDEN "'");
    bool ok = spare_names(self, &sql, err);
    sqlite_rows rows = sqlite_query(self->source, xp_buffer_string(&sql));
    rows.subject = "StringIds";
    while (ok && sqlite_next(&rows)) {
        xp_text rest = sqlite_bytes(&rows, 0), name = xp_text_cut(&rest, '=');
        self->room.size = 0;
        xp_buffer_printf(&self->room, "%.*s=" XP_HIDDEN, XP_TEXT_ARG(name));
        ok = set_cell(self, &rows, 0, xp_buffer_text(&self->room), false, err);
    }
    xp_buffer_free(&sql);
    return sqlite_end(&rows, ok ? err : &(xp_error){0}) && ok;
}

/* Rows that were deleted stay in the file: in free pages, or between the live rows of a page. */
static bool check_deleted_rows(cleaner *self, xp_error *err) {
    enum { FREE_PAGES_AT = 36 };
    uint32_t free_pages;
    xp_edits found = {0};
    bool ok = xp_input_read(self->input, FREE_PAGES_AT, &free_pages, sizeof free_pages, err);
    if (ok && !free_pages) ok = xp_edit_as_text(self->input, 0, &found, err);
    if (ok && (free_pages || found.all.count || found.texts.failed)) ok = open_copy(self, err);
    xp_edits_free(&found);
    return ok;
}

bool sqlite_write_redacted(const xp_input *input, xp_input *out, xp_error *err) {
    xp_input own = *input;
    own.fd = fcntl(input->fd, F_DUPFD_CLOEXEC, 0);
    if (own.fd < 0) return xp_fail_errno(err, "cannot be opened");
    cleaner self = {input, sqlite_connect(&own, err), .out = out};
    if (!self.source) return false;
    bool ok = clean_tables(&self, err);
    if (ok) ok = clean_loose_variables(&self, err);
    if (ok && !self.copy) ok = check_deleted_rows(&self, err);
    if (ok && self.copy) ok = execute(&self, "commit; vacuum", err);
    sqlite3_close(self.copy);
    sqlite_close(self.source);
    xp_buffer_free(&self.room);
    return ok;
}
