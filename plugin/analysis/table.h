/* table.h: the one kind of answer. A table remembers a failed append, so its maker checks once. */
#pragma once

#include "base/arena.h"
#include "model/events.h"
#include "model/source_location.h"
#include "model/value.h"

/* The name's suffix is the unit. A list of columns ends with a NULL name. */
typedef struct {
    const char *name;
    xp_type type; /* XP_NULL if its cells vary */
    const char *help;
} xp_column;

/* Its texts may borrow from the run. */
typedef struct {
    const xp_column *columns;
    size_t column_count;
    XP_VEC(xp_value) cells;
    const char *note; /* why it is empty, and how to capture what is missing */
    xp_arena arena;
    bool failed;
} xp_table;

xp_table xp_table_new(const xp_column *columns);
void xp_table_free(xp_table *table);

void xp_table_append(xp_table *table, const xp_value *cells, size_t count);
/* Takes one value for each column. */
#define xp_table_add(table, ...)                                                                                       \
    xp_table_append(table, (const xp_value[]){__VA_ARGS__}, XP_COUNT(((const xp_value[]){__VA_ARGS__})))
/* Fails if an append has. */
static inline bool xp_table_finish(const xp_table *table, xp_error *err) {
    return !table->failed || xp_fail_memory(err);
}
/* A copy that the table owns. */
xp_value xp_table_text(xp_table *table, xp_text text);

/* A place in the user's code, as path:line. Unknown if `source` is NULL or names no line. */
xp_value xp_user_line(xp_table *table, const char *source);
xp_value xp_line_cell(xp_table *table, xp_location at);

/* Largest first, with unknowns last; ties go by the cells from the left. */
void xp_table_sort(xp_table *table, const char *column);

/* The column must exist. */
size_t xp_table_column(const xp_table *table, const char *name);

static inline size_t xp_table_rows(const xp_table *table) { return table->cells.count / table->column_count; }
static inline xp_value *xp_table_row(const xp_table *table, size_t row) {
    return &table->cells.items[row * table->column_count];
}
static inline xp_value xp_table_cell(const xp_table *table, size_t row, const char *column) {
    return xp_table_row(table, row)[xp_table_column(table, column)];
}
static inline double xp_table_number(const xp_table *table, size_t row, const char *column) {
    return xp_value_number(xp_table_cell(table, row, column));
}

static inline xp_value xp_microseconds(xp_sum picoseconds) { return xp_real((double)picoseconds / 1e6); }
/* Unknown if the whole is zero. */
static inline xp_value xp_percent(double part, double whole) {
    return whole > 0 ? xp_real(100 * part / whole) : xp_null();
}
