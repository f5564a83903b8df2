/* A table, or any other text. A row with a secret is written again, and the others stay as they are. */
#include "codec/csv/cells.h"

#include "base/csv_writer.h"
#include "export/redact/formats.h"
#include <iconv.h>

static bool encode(const xp_buffer *row, csv_encoding encoding, xp_buffer *out, xp_error *err) {
    iconv_t converter = iconv_open(encoding == CSV_UTF16_BIG ? "UTF-16BE" : "UTF-16LE", "UTF-8");
    if ((intptr_t)converter == -1) return xp_fail_errno(err, "cannot be written as UTF-16");
    size_t left = row->size, room = 2 * left;
    out->size = 0;
    char *from = row->data, *to = xp_buffer_extend(out, room);
    if (to) iconv(converter, &from, &left, &to, &room);
    if (to) out->size -= room;
    iconv_close(converter);
    return to || xp_fail_memory(err);
}

/* Writes the row as it should be, and returns how many secrets it had. */
static size_t hide_row(const csv_rows *rows, xp_buffer *row, xp_buffer *room) {
    const csv_table *table = rows->table;
    xp_field_history history = {0};
    size_t count = 0;
    row->size = 0;
    for (size_t i = 0; i < rows->ends.count; i++) {
        xp_text cell = csv_cell(rows, i);
        xp_secrecy secrecy = XP_PLAIN;
        if (rows->offset >= table->first_row && i < table->columns.count) {
            const csv_heading *column = &table->columns.items[i];
            secrecy = xp_implied_secrecy(&history, xp_text_of(column->title), cell);
            secrecy = XP_MAX(secrecy, column->secrecy);
        }
        count += xp_hide_secrets(secrecy, &cell, room);
        if (i) xp_buffer_putc(row, table->separator);
        xp_csv_field(row, cell, strpbrk(cell.data, (const char[]){table->separator, '"', '\n', '\r', '\0'}));
    }
    if (!rows->unended) xp_buffer_putc(row, '\n');
    return count;
}

bool csv_find_edits(const xp_input *input, xp_edits *edits, xp_error *err) {
    csv_table table = {.input = *input};
    uint64_t start;
    bool ok = csv_guess_header(&table, &start, err);
    csv_rows rows = csv_select(&table);
    xp_buffer row = {0}, room = {0};
    rows.next = start;
    while (ok && csv_split(&rows)) {
        if (!hide_row(&rows, &row, &room)) continue;
        bool is_utf8 = table.encoding == CSV_UTF8;
        if (!is_utf8) ok = encode(&row, table.encoding, &room, err);
        xp_edit_replace(edits, rows.offset, rows.next - rows.offset, xp_buffer_text(is_utf8 ? &row : &room));
    }
    edits->texts.failed |= row.failed || room.failed;
    xp_buffer_free(&row);
    xp_buffer_free(&room);
    csv_free_header(&table);
    return csv_end(&rows, err) && ok;
}
