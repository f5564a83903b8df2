#include "render/terminal_table.h"

enum {
    GAP = 2,
    WIDEST = 100,  /* off a terminal, longer cells are shown whole, and push their own row only */
    NARROWEST = 24 /* on one, no cell is cut to less, even if its row must then wrap */
};

typedef struct {
    size_t width;
    bool has_text;
} column_shape;

typedef struct {
    xp_renderer *renderer;
    const xp_table *table;
    column_shape *columns;
    xp_buffer cell;
    bool hides_units; /* in the header, to save room: the cells have them too */
} layout;

/* Row 0 is the header. */
static xp_value value_at(const xp_table *table, size_t row, size_t column) {
    return row ? xp_table_row(table, row - 1)[column] : xp_string(table->columns[column].name);
}

static size_t print_cell(layout *self, size_t row, size_t column, size_t max_width) {
    static const char *const units[] = {"_ps", "_us", "_bytes", "_percent"};
    xp_value value = value_at(self->table, row, column);
    self->cell.size = 0;
    if (row && value.type == XP_TEXT)
        self->renderer->has_cut_cells |= xp_render_shortened(&self->cell, value.text, max_width);
    else xp_render_cell(&self->cell, self->table->columns[column].name, value);
    for (size_t i = 0; !row && self->hides_units && i < XP_COUNT(units); i++)
        if (xp_text_ends(xp_buffer_text(&self->cell), units[i])) self->cell.size -= strlen(units[i]);
    return xp_text_width(xp_buffer_text(&self->cell));
}

static void measure(layout *self) {
    size_t max = self->renderer->terminal.columns ? self->renderer->terminal.columns : WIDEST;
    for (size_t row = 0; row <= xp_table_rows(self->table); row++)
        for (size_t c = 0; c < self->table->column_count; c++) {
            size_t width = print_cell(self, row, c, SIZE_MAX);
            self->columns[c].width = XP_MAX(row ? self->columns[c].width : 0, XP_MIN(width, max));
            self->columns[c].has_text |= row && value_at(self->table, row, c).type == XP_TEXT;
        }
}

/* Takes from the widest columns first, and returns whether that was enough. */
static bool fit(layout *self, size_t room) {
    for (size_t max = room; max >= NARROWEST; max--) {
        size_t total = 0;
        for (column_shape *column = self->columns; column < self->columns + self->table->column_count; column++) {
            if (column->has_text) column->width = XP_MIN(column->width, max);
            total += column->width + GAP;
        }
        if (total <= room + GAP) return true;
    }
    return !room;
}

static void print_row(layout *self, size_t row, xp_buffer *out) {
    size_t pending_spaces = 0; /* spaces are written only when something follows them */
    for (size_t c = 0; c < self->table->column_count; c++) {
        column_shape column = self->columns[c];
        size_t width = print_cell(self, row, c, self->renderer->terminal.columns ? column.width : SIZE_MAX);
        size_t padding = column.width - XP_MIN(width, column.width);
        if (!column.has_text) pending_spaces += padding;
        for (; self->cell.size && pending_spaces; pending_spaces--) xp_buffer_putc(out, ' ');
        xp_print_styled(out, self->renderer->terminal, row ? XP_UNSTYLED : XP_FAINT, xp_buffer_string(&self->cell));
        pending_spaces += GAP + (column.has_text ? padding : 0);
    }
    xp_buffer_putc(out, '\n');
}

void xp_render_aligned(xp_renderer *renderer, const xp_table *table, xp_buffer *out) {
    layout self = {renderer, table, .columns = calloc(table->column_count, sizeof *self.columns)};
    if (self.columns) {
        measure(&self);
        self.hides_units = !fit(&self, renderer->terminal.columns);
        if (self.hides_units) {
            measure(&self);
            fit(&self, renderer->terminal.columns);
        }
        for (size_t row = renderer->started; row <= xp_table_rows(table); row++) print_row(&self, row, out);
    }
    out->failed |= !self.columns || self.cell.failed;
    xp_buffer_free(&self.cell);
    free(self.columns);
}
