#include "base/csv_writer.h"

/* With a `guard`, which may be empty, the text is not trusted. */
static void append_field(xp_buffer *out, const char *guard, xp_text text, bool quoted) {
    if (quoted) xp_buffer_putc(out, '"');
    if (guard) xp_buffer_puts(out, guard);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"') xp_buffer_putc(out, '"');
        if (text.data[i] == '\x1b' && guard) xp_buffer_puts(out, "\\x1b"); /* a terminal would obey it */
        else xp_buffer_putc(out, text.data[i]);
    }
    if (quoted) xp_buffer_putc(out, '"');
}

void xp_csv_field(xp_buffer *out, xp_text text, bool quoted) { append_field(out, NULL, text, quoted); }

static bool is_one_of(char byte, const char *set) { return byte && strchr(set, byte); }

/* A spreadsheet may trim white space before it looks. The page's lib/csv.ts has the same rule. */
static bool is_formula(xp_text text) {
    size_t first = 0;
    while (first < text.size && is_one_of(text.data[first], " \n")) first++;
    return first < text.size && is_one_of(text.data[first], "=+-@\t\r");
}

void xp_csv_text(xp_buffer *out, xp_text text, bool always) {
    bool needs_guard = is_formula(text);
    bool quoted = always || needs_guard || !text.size;
    for (size_t i = 0; !quoted && i < text.size; i++) quoted = is_one_of(text.data[i], "\",;\r\n");
    append_field(out, needs_guard ? "'" : "", text, quoted);
}
