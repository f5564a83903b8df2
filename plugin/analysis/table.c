#include "analysis/table.h"

#include "model/source_location.h"

#include <inttypes.h>

#include <assert.h>

xp_table xp_table_new(const xp_column *columns) {
    xp_table table = {.columns = columns};
    while (columns[table.column_count].name) table.column_count++;
    return table;
}

void xp_table_free(xp_table *table) {
    free(table->cells.items);
    xp_arena_free(&table->arena);
    *table = (xp_table){.columns = table->columns, .column_count = table->column_count};
}

void xp_table_append(xp_table *table, const xp_value *cells, size_t count) {
    assert(count == table->column_count);
    table->failed |= !xp_vec_reserve(&table->cells, table->cells.count + count);
    if (table->failed) return;
    memcpy(table->cells.items + table->cells.count, cells, count * sizeof *cells);
    table->cells.count += count;
}

xp_value xp_table_text(xp_table *table, xp_text text) {
    char *copy = xp_arena_alloc(&table->arena, text.size + 1, 1);
    if (copy && text.size) memcpy(copy, text.data, text.size);
    table->failed |= !copy;
    return xp_string(copy);
}

size_t xp_table_column(const xp_table *table, const char *name) {
    size_t column = 0;
    while (strcmp(table->columns[column].name, name) != 0) column++;
    return column;
}

static int compare_values(xp_value a, xp_value b) {
    if (a.type != b.type) return XP_ORDER(a.type, b.type);
    if (a.type == XP_TEXT) return a.text == b.text ? 0 : strcmp(a.text, b.text);
    if (a.type == XP_REAL) return XP_ORDER(a.real, b.real);
    return a.type == XP_NULL ? 0 : XP_ORDER(a.integer, b.integer);
}

typedef struct {
    size_t column, column_count;
} sort_order;

static int compare_rows(const void *left, const void *right, void *context) {
    const xp_value *a = left, *b = right;
    const sort_order *by = context;
    int order = compare_values(b[by->column], a[by->column]);
    for (size_t i = 0; !order && i < by->column_count; i++) order = compare_values(a[i], b[i]);
    return order;
}

void xp_table_sort(xp_table *table, const char *column) {
    sort_order by = {xp_table_column(table, column), table->column_count};
    if (table->cells.count)
        qsort_r(table->cells.items, xp_table_rows(table), table->column_count * sizeof(xp_value), compare_rows, &by);
}

xp_value xp_line_cell(xp_table *table, xp_location at) {
    if (!at.line) return xp_null();
    xp_buffer text = {0};
    xp_buffer_printf(&text, "%.*s:%" PRId64, XP_TEXT_ARG(at.file), at.line);
    xp_value cell = xp_table_text(table, xp_buffer_text(&text));
    table->failed |= text.failed;
    xp_buffer_free(&text);
    return cell;
}

xp_value xp_user_line(xp_table *table, const char *source) { return xp_line_cell(table, xp_user_location(source)); }
