/* A row's values, and the texts that its ids stand for. */
#include "codec/json/numbers.h"
#include "codec/sqlite/database.h"

#include <sqlite3.h>
#include <strings.h>

/* The row's id is selected after its columns. */
int sqlite_column_count(const sqlite_rows *rows) { return sqlite3_column_count(rows->statement) - 1; }

int64_t sqlite_rowid(const sqlite_rows *rows) { return sqlite_integer(rows, sqlite_column_count(rows)); }

const char *sqlite_column_name(const sqlite_rows *rows, int column) {
    const char *name = sqlite3_column_name(rows->statement, column);
    return name ? name : "";
}

const char *sqlite_text(const sqlite_rows *rows, int column) {
    return (const char *)sqlite3_column_text(rows->statement, column);
}

xp_value sqlite_value(const sqlite_rows *rows, int column) {
    switch (sqlite3_column_type(rows->statement, column)) {
    case SQLITE_INTEGER: return xp_integer(sqlite3_column_int64(rows->statement, column));
    case SQLITE_FLOAT: return xp_real(sqlite3_column_double(rows->statement, column));
    case SQLITE_TEXT: return xp_string(sqlite_text(rows, column));
    default: return xp_null();
    }
}

int64_t sqlite_integer(const sqlite_rows *rows, int column) {
    xp_value value = sqlite_value(rows, column);
    if (value.type == XP_TEXT) return json_to_integer(xp_text_of(value.text));
    if (value.type == XP_REAL) return fabs(value.real) < 0x1p63 ? llround(value.real) : XP_UNKNOWN;
    return value.type == XP_INTEGER ? value.integer : XP_UNKNOWN;
}

double sqlite_real(const sqlite_rows *rows, int column) {
    xp_value value = sqlite_value(rows, column);
    return value.type == XP_TEXT ? json_to_real(xp_text_of(value.text)) : xp_value_number(value);
}

bool sqlite_names_load(sqlite_names *names, sqlite_rows *rows) {
    while (sqlite_next(rows)) {
        int64_t id = sqlite_integer(rows, 0);
        const char *text = sqlite_text(rows, 1);
        if (id == XP_UNKNOWN || !text) continue;
        text = xp_strings_add(&names->pool, xp_text_of(text));
        if (!text || !xp_vec_push(&names->texts, text)) return false;
        if (!xp_map_put(&names->indexes, (uint64_t)id, (uint32_t)names->texts.count - 1)) return false;
    }
    return true;
}

const char *sqlite_name(const sqlite_names *names, int64_t id) {
    uint32_t index = xp_map_get(&names->indexes, (uint64_t)id);
    return index == XP_NONE ? NULL : names->texts.items[index];
}

const char *sqlite_name_in(const sqlite_names *names, const sqlite_rows *rows, int column) {
    int64_t id = sqlite_integer(rows, column);
    return id == XP_UNKNOWN ? sqlite_text(rows, column) : sqlite_name(names, id);
}

void sqlite_names_free(sqlite_names *names) {
    xp_map_free(&names->indexes);
    free((void *)names->texts.items);
    xp_strings_free(&names->pool);
}

static bool is_among(const char *const *list, const char *name) {
    while (list && *list && strcasecmp(*list, name) != 0) list++;
    return list && *list;
}

void sqlite_visit_row(const sqlite_rows *rows, const sqlite_names *names, const char *const *named,
                      xp_arg_visitor *visit, void *context) {
    for (int i = 0, count = sqlite_column_count(rows); i < count; i++) {
        const char *key = sqlite_column_name(rows, i);
        xp_value value = is_among(named, key) ? xp_string(sqlite_name_in(names, rows, i)) : sqlite_value(rows, i);
        if (value.type != XP_NULL) visit(context, key, value);
    }
}
