#include "query/query.h"
#include "server/page/page.h"

enum { MAX_ROWS = 100000, MAX_BYTES = 64 << 20, SECONDS = 30, MEMORY_BYTES = 1 << 30 };

typedef struct {
    const xp_request *request;
    xp_buffer *out;
    size_t rows;
    bool has_begun, is_cut;
} result;

static bool add_part(void *context, const xp_table *part, xp_error *err) {
    result *self = context;
    if (!self->has_begun) {
        xp_json_member(self->out, "columns", open, '[');
        for (const xp_column *column = part->columns; column->name; column++) xp_json_string(self->out, column->name);
        xp_buffer_putc(self->out, ']');
        xp_json_member(self->out, "rows", open, '[');
        self->has_begun = true;
    }
    for (size_t row = 0; row < xp_table_rows(part); row++, self->rows++) {
        if ((self->is_cut = self->rows == MAX_ROWS || self->out->size > MAX_BYTES))
            return xp_fail(err, XP_LIMIT, "cut");
        xp_json_open(self->out, '[');
        for (size_t c = 0; c < part->column_count; c++) xp_json_value(self->out, xp_table_row(part, row)[c]);
        xp_buffer_putc(self->out, ']');
    }
    return true;
}

static bool is_abandoned(void *self) { return xp_has_hung_up(((result *)self)->request); }

bool xp_answer_query(xp_request *request, xp_error *err) {
    const char *sql;
    result self = {request, .out = &request->body};
    xp_json_open(self.out, '{');
    if (!xp_required(request, "sql", &sql, err)) return false;
    if (!xp_page_open(request, err)) return false;
    if (!xp_query(request->run, &request->selection, sql,
                  (xp_query_options){SECONDS, MEMORY_BYTES, is_abandoned, request->table_options}, add_part, &self,
                  err) &&
        !self.is_cut)
        return err->code == XP_LIMIT ? xp_context(err, "this needs `xplainer query`") : false;
    xp_buffer_putc(self.out, ']');
    xp_json_member(self.out, "is_cut", bool, self.is_cut);
    xp_buffer_putc(self.out, '}');
    return true;
}

bool xp_answer_schema(xp_request *request, xp_error *err) {
    (void)err;
    xp_buffer *out = &request->body;
    xp_json_open(out, '[');
    const xp_analysis *table;
    for (size_t i = 0; (table = xp_table_at(i)); i++) {
        xp_json_open(out, '{');
        xp_json_member(out, "name", string, table->name);
        xp_json_member(out, "help", string, table->help);
        xp_page_write_columns(out, table->columns);
        xp_buffer_putc(out, '}');
    }
    xp_buffer_putc(out, ']');
    return true;
}
