/* Working out a file's encoding, separator, header and decimal mark. */
#include "codec/csv/cells.h"

#include <ctype.h>

enum { LONGEST_KEY = 128, MAX_TITLE_ROWS = 50, SAMPLED_ROWS = 1000, LONGEST_PREAMBLE = 1 << 20 };

#define SEPARATORS ",;\t|"

/* Takes "(us)" off the end of a title, in square or full-width brackets too. */
static xp_text cut_unit(xp_text *title) {
    static const char *const brackets[][2] = {{"(", ")"}, {"[", "]"}, {"\uff08", "\uff09"}};
    for (size_t i = 0; i < XP_COUNT(brackets); i++) {
        if (!xp_text_ends(*title, brackets[i][1]) || !xp_text_has(*title, brackets[i][0])) continue;
        xp_text unit = xp_text_after_last(*title, brackets[i][0]);
        title->size -= unit.size + strlen(brackets[i][0]);
        return xp_text_head(unit, unit.size - strlen(brackets[i][1]));
    }
    return xp_text_of("");
}

static xp_text simplify(xp_text text, char out[static LONGEST_KEY]) {
    size_t size = 0;
    for (size_t i = 0; i < text.size && size < LONGEST_KEY; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (isalnum(byte) || byte == '%') out[size++] = (char)tolower(byte);
        else if (xp_text_starts(xp_text_from(text, i), "\u00b5") || xp_text_starts(xp_text_from(text, i), "\u03bc"))
            out[size++] = 'u'; /* either letter for "micro" */
    }
    return (xp_text){out, size};
}

static bool take_header(csv_table *self, const csv_rows *rows) {
    self->columns.count = 0;
    for (size_t i = 0; i < rows->ends.count; i++) {
        char key[LONGEST_KEY], simple_unit[LONGEST_KEY];
        xp_text name = csv_cell(rows, i), unit = cut_unit(&name);
        csv_heading heading = {
            xp_strings_add(&self->strings, csv_cell(rows, i)), xp_strings_add(&self->strings, simplify(name, key)),
            xp_strings_add(&self->strings, simplify(unit, simple_unit)), xp_key_secrecy(csv_cell(rows, i)), .marks = 0};
        if (!heading.title || !heading.key || !heading.unit || !xp_vec_push(&self->columns, heading)) return false;
    }
    return true;
}

int csv_column(const csv_table *table, const char *names) {
    for (xp_text rest = xp_text_of(names); rest.size;) {
        char letters[LONGEST_KEY];
        xp_text key = simplify(xp_text_cut(&rest, '|'), letters);
        for (size_t i = 0; i < table->columns.count; i++)
            if (xp_text_is(key, table->columns.items[i].key)) return (int)i;
    }
    return CSV_ABSENT;
}

static bool find_encoding(csv_table *self, xp_error *err) {
    char bytes[3] = {1, 1, 1};
    if (!xp_input_read(&self->input, 0, bytes, XP_MIN(sizeof bytes, self->input.size), err)) return false;
    xp_text head = {bytes, sizeof bytes};
    bool little = xp_text_starts(head, "\xff\xfe"), big = xp_text_starts(head, "\xfe\xff");
    self->encoding = little || !bytes[1] ? CSV_UTF16_LITTLE : big || !bytes[0] ? CSV_UTF16_BIG : CSV_UTF8;
    self->first_row = little || big ? 2 : xp_text_is(head, "\xef\xbb\xbf") ? 3 : 0;
    return true;
}

/* Raises `*best` to the most required columns that a row has, in their order. All of them make it the header. */
static bool try_separator(csv_table *self, const char *const *required, size_t *best, xp_error *err) {
    /* A file of another kind may have no line ends at all. */
    csv_table start = *self;
    start.input.size = XP_MIN(start.input.size, LONGEST_PREAMBLE);
    csv_rows rows = csv_select(&start);
    bool ok = true;
    for (size_t row = 0; ok && required[*best] && row < MAX_TITLE_ROWS && csv_split(&rows); row++) {
        ok = take_header(self, &rows);
        size_t found = 0;
        while (required[found] && csv_column(self, required[found]) != CSV_ABSENT) found++;
        *best = XP_MAX(*best, found);
    }
    if (!required[*best]) self->first_row = rows.next;
    return csv_end(&rows, err) && (ok || xp_fail_memory(err));
}

static bool find_header(csv_table *self, const char *const *required, xp_error *err) {
    size_t best = 0;
    if (!find_encoding(self, err)) return false;
    for (const char *separator = SEPARATORS; *separator && required[best]; separator++) {
        self->separator = *separator;
        if (!try_separator(self, required, &best, err)) return false;
    }
    if (!required[best]) return true;
    xp_text rest = xp_text_of(required[best]), name = xp_text_cut(&rest, '|'), other = xp_text_cut(&rest, '|');
    return xp_fail(err, XP_CORRUPT, "has no column \"%.*s%s%.*s\"", XP_TEXT_ARG(name), other.size ? "\" or \"" : "",
                   XP_TEXT_ARG(other));
}

static size_t count_titles(const csv_rows *rows) {
    size_t count = 0;
    for (size_t i = 0; i < rows->ends.count; i++) {
        xp_text cell = csv_cell(rows, i);
        count += cell.size && !isdigit((unsigned char)*cell.data) && !xp_text_has(cell, "=");
    }
    return count;
}

/* With the table's separator, the first of the rows with most titles, and how many rows from it on are as wide. */
static bool guess_with_separator(csv_table *self, uint64_t start, size_t *alike, xp_error *err) {
    csv_table trial = {
        .input = self->input, .encoding = self->encoding, .separator = self->separator, .first_row = start};
    trial.input.size = XP_MIN(trial.input.size, LONGEST_PREAMBLE);
    csv_rows rows = csv_select(&trial);
    bool ok = true;
    *alike = self->columns.count = 0;
    for (size_t row = 0, max = 1; ok && row < MAX_TITLE_ROWS && csv_split(&rows); row++) {
        if (count_titles(&rows) > max) {
            max = count_titles(&rows);
            *alike = 0;
            self->first_row = rows.next;
            ok = take_header(self, &rows);
        }
        *alike += rows.ends.count == self->columns.count;
    }
    return csv_end(&rows, err) && (ok || xp_fail_memory(err));
}

/* Cells may be full of another separator, as lists of shapes are, but that does not part the header alike. */
bool csv_guess_header(csv_table *self, uint64_t *start, xp_error *err) {
    bool ok = find_encoding(self, err);
    char best = *SEPARATORS;
    size_t max = 0, alike = 0;
    *start = self->first_row;
    for (const char *separator = SEPARATORS; ok && *separator; separator++) {
        self->separator = *separator;
        ok = guess_with_separator(self, *start, &alike, err);
        if (alike > max) best = *separator;
        max = XP_MAX(max, alike);
    }
    self->separator = best;
    return ok && guess_with_separator(self, *start, &alike, err);
}

/* 1,234 and 1.234 can each be read two ways, so the numbers that cannot are noted. They are noted by column, since a
 * spreadsheet respells only those that it took for numbers. */
static bool find_decimal_marks(csv_table *self, xp_error *err) {
    csv_rows rows = csv_select(self);
    for (size_t row = 0; row < SAMPLED_ROWS && csv_next(&rows); row++)
        for (size_t i = 0; i < rows.ends.count && i < self->columns.count; i++)
            self->marks |= self->columns.items[i].marks |= csv_decimal_mark_of(csv_cell(&rows, i));
    return csv_end(&rows, err);
}

void csv_free_header(csv_table *self) {
    free(self->columns.items);
    xp_strings_free(&self->strings);
}

bool csv_input_has_columns(const xp_input *input, const char *const *required) {
    csv_table table = {.input = *input};
    xp_error err;
    bool found = find_header(&table, required, &err);
    csv_free_header(&table);
    return found;
}

csv_table *csv_open(xp_input *input, const char *const *required, xp_error *err) {
    csv_table *self = calloc(1, sizeof *self);
    if (!self) {
        xp_input_close(input);
        xp_fail_memory(err);
        return NULL;
    }
    self->input = *input;
    if (find_header(self, required, err) && find_decimal_marks(self, err)) return self;
    csv_close(self);
    return NULL;
}

void csv_close(csv_table *table) {
    if (!table) return;
    xp_input_close(&table->input);
    csv_free_header(table);
    free(table);
}
