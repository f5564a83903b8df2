/* line_table.c: decodes a code object's co_linetable. */
#include "collectors/python/frames.h"

/* Pairs of bytes: how many bytes of code the entry covers, and the change of line, where -128 is no line. */
static int line_in_pairs(const py_code *code, int offset) {
    const xp_buffer *table = &code->line_table;
    int line = code->first_line;
    for (size_t at = 0; at + 1 < table->size && offset >= 0; at += 2) {
        int change = (int8_t)table->data[at + 1]; // NOLINT(bugprone-signed-char-misuse,cert-str34-c): it is signed
        line += change == INT8_MIN ? 0 : change;
        offset -= (uint8_t)table->data[at];
    }
    return line;
}

/* Six bits a byte, the lowest first; the number's own lowest bit is its sign. */
static int signed_varint(const uint8_t *at, const uint8_t *end) {
    unsigned value = 0;
    for (unsigned shift = 0; at < end && shift < 24; shift += 6) {
        value |= (*at & 63U) << shift;
        if (!(*at++ & 64)) break;
    }
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* Only an entry's first byte has its top bit set. It holds the entry's form, and how many code units it covers. */
static int line_in_locations(const py_code *code, int offset) {
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
    const uint8_t *at = (const uint8_t *)code->line_table.data, *end = at + code->line_table.size;
    int line = code->first_line;
    for (; at < end && offset >= 0; at++) {
        if (!(*at & 128)) continue;
        int form = *at >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG_FORM) line += signed_varint(at + 1, end);
        else if (form > SAME_LINE && form < NO_COLUMNS) line += form - SAME_LINE;
        offset -= 2 * ((*at & 7) + 1);
    }
    return line;
}

int py_line_at(const py_code *code, int offset, bool is_3_10) {
    if (!code->line_table.size) return code->first_line;
    return (is_3_10 ? line_in_pairs : line_in_locations)(code, offset);
}
