/* From cells to texts, numbers, sizes and times. */
#include "codec/csv/cells.h"

#include <ctype.h>
#include <strings.h>

enum { LONGEST_NUMBER = 64, GROUP = 3, MILLION = 1000000 };

/* A number's digits, signs, exponent, points and commas, without what else a spreadsheet puts in. */
typedef struct {
    char text[LONGEST_NUMBER];
    bool is_percentage;
} numeral;

static bool tidy(xp_text text, numeral *out) {
    /* Spaces and apostrophes group digits. A leading apostrophe, or ="...", keeps a number as text. */
    static const char *const padding[] = {" ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"};
    static const char minus[] = "\xe2\x88\x92";
    if (text.size > 3 && xp_text_starts(text, "=\"") && xp_text_ends(text, "\""))
        text = (xp_text){text.data + 2, text.size - 3};
    text.size -= out->is_percentage = xp_text_ends(text, "%");
    text = xp_text_from(text, xp_text_starts(text, "+"));
    size_t size = 0;
    while (text.size && size + 2 < LONGEST_NUMBER) {
        char byte = *text.data;
        size_t taken = 0;
        if (isdigit((unsigned char)byte) || strchr(".,eE+-", byte)) {
            if ((byte == '.' || byte == ',') && (!size || out->text[size - 1] == '-')) out->text[size++] = '0';
            out->text[size++] = byte;
            taken = 1;
        } else if (xp_text_starts(text, minus)) {
            out->text[size++] = '-';
            taken = strlen(minus);
        }
        for (size_t i = 0; !taken && i < XP_COUNT(padding); i++)
            if (xp_text_starts(text, padding[i])) taken = strlen(padding[i]);
        if (!taken) return false;
        text = xp_text_from(text, taken);
    }
    out->text[size] = '\0';
    return !text.size && size && isdigit((unsigned char)out->text[*out->text == '-']);
}

static size_t digits_at(const char *text) { return strspn(text, "0123456789"); }

/* Whether the numeral makes sense with this decimal mark, the other grouping the digits before it. */
static bool reads_with(const numeral *number, char mark) {
    const char *at = number->text + (*number->text == '-');
    char grouper = mark == '.' ? ',' : '.';
    size_t leading = digits_at(at);
    if (at[leading] == grouper && (leading > GROUP || *at == '0')) return false;
    for (at += leading; *at == grouper; at += 1 + GROUP)
        if (digits_at(at + 1) != GROUP) return false;
    return !strpbrk(at + (*at == mark), ".,");
}

unsigned csv_decimal_mark_of(xp_text text) {
    numeral number;
    if (!tidy(text, &number) || reads_with(&number, '.') == reads_with(&number, ',')) return 0;
    return reads_with(&number, '.') ? CSV_POINT : CSV_COMMA;
}

/* Leaves the numeral as C spells it. One that only makes sense with the other mark is read so. */
static bool respell(numeral *number, char mark) {
    char other = mark == '.' ? ',' : '.', *out = number->text;
    if (!reads_with(number, mark) && !reads_with(number, mark = other)) return false;
    for (const char *at = number->text; *at; at++)
        if (*at == mark) *out++ = '.';
        else if (*at != '.' && *at != ',') *out++ = *at;
    *out = '\0';
    return !isnan(json_to_real(xp_text_of(number->text)));
}

/* As in 1.23E+07, whose last five digits are gone. */
static bool is_rounded(const numeral *number) {
    const char *exponent = strpbrk(number->text, "eE"), *point = strchr(number->text, '.');
    return exponent && strtol(exponent + 1, NULL, 10) > (point ? exponent - point - 1 : 0);
}

xp_text csv_text(const csv_rows *rows, int column) {
    static const char *const nothing[] = {"N/A", "#N/A", "NA", "NaN", "null", "-"};
    if (column == CSV_ABSENT || (size_t)column >= rows->ends.count) return xp_text_of("");
    xp_text text = csv_cell(rows, (size_t)column);
    for (size_t i = 0; text.size <= strlen("#N/A") && i < XP_COUNT(nothing); i++)
        if (strcasecmp(text.data, nothing[i]) == 0) return xp_text_of("");
    return text;
}

/* For a numeral that reads both ways. Unless its column settles that, it is a whole number if it must be one. Else its
 * one mark is taken to be decimal, as no tool groups digits, and that is a guess unless the whole file agrees. */
static char choose_mark(csv_rows *rows, int column, const numeral *number, bool is_whole) {
    const csv_table *table = rows->table;
    unsigned known = table->columns.items[column].marks, own = strchr(number->text, ',') ? CSV_COMMA : CSV_POINT;
    if (known != CSV_POINT && known != CSV_COMMA) {
        known = is_whole ? own ^ (CSV_POINT | CSV_COMMA) : own;
        bool is_plain = own == CSV_POINT && table->separator == ',';
        rows->ambiguous += !is_whole && !is_plain && table->marks != own;
    }
    return known == CSV_POINT ? '.' : ',';
}

static bool read_numeral(csv_rows *rows, int column, bool is_whole, numeral *out) {
    xp_text text = csv_text(rows, column);
    if (!text.size) return false;
    if (!tidy(text, out)) {
        rows->not_numbers++;
        return false;
    }
    bool reads_both_ways = strpbrk(out->text, ".,") && reads_with(out, '.') && reads_with(out, ',');
    if (!respell(out, reads_both_ways ? choose_mark(rows, column, out, is_whole) : '.')) {
        rows->not_numbers++;
        return false;
    }
    rows->rounded += is_rounded(out);
    return true;
}

double csv_real(csv_rows *rows, int column) {
    numeral number;
    if (!read_numeral(rows, column, false, &number)) return NAN;
    bool is_fraction = number.is_percentage && strcmp(rows->table->columns.items[column].unit, "%") != 0;
    return json_to_real(xp_text_of(number.text)) / (is_fraction ? 100 : 1);
}

int64_t csv_integer(csv_rows *rows, int column) {
    numeral number;
    return read_numeral(rows, column, true, &number) ? json_to_integer(xp_text_of(number.text)) : XP_UNKNOWN;
}

typedef struct {
    const char *names;
    int64_t scale;
} unit;

/* 0 for a unit that is none of these, which makes the cell no number of this kind. */
static int64_t scale_of(csv_rows *rows, int column, const char *usual, const unit *units, size_t count) {
    const char *stated = rows->table->columns.items[column].unit;
    for (size_t i = 0; i < count; i++)
        for (xp_text names = xp_text_of(units[i].names); names.size;)
            if (xp_text_is(xp_text_cut(&names, ' '), *stated ? stated : usual)) return units[i].scale;
    rows->not_numbers++;
    return 0;
}

int64_t csv_bytes(csv_rows *rows, int column, const char *usual_unit) {
    static const unit units[] = {{"b byte bytes", 1}, {"kb kib", 1 << 10}, {"mb mib", 1 << 20}, {"gb gib", 1 << 30}};
    double count = csv_real(rows, column);
    double scale = isnan(count) ? 0 : (double)scale_of(rows, column, usual_unit, units, XP_COUNT(units));
    return scale > 0 && fabs(count * scale) < 0x1p61 ? llround(count * scale) : XP_UNKNOWN;
}

bool csv_microseconds(csv_rows *rows, int column, const char *usual_unit, json_decimal *out) {
    static const unit nanoseconds[] = {{"ns nanosecond nanoseconds", 1},
                                       {"us microsecond microseconds", 1000},
                                       {"ms millisecond milliseconds", MILLION},
                                       {"s second seconds", 1000 * MILLION}};
    const int64_t sixteen_digits = INT64_C(1000000000000000);
    numeral number;
    json_decimal value;
    if (!read_numeral(rows, column, false, &number)) return false;
    if (!json_to_decimal(xp_text_of(number.text), &value)) {
        rows->not_numbers++;
        return false;
    }
    rows->dates += value.whole >= sixteen_digits;
    rows->exact_dates += value.whole >= sixteen_digits && (value.millionths || value.whole % 10);
    int64_t scale = scale_of(rows, column, usual_unit, nanoseconds, XP_COUNT(nanoseconds));
    xp_sum picoseconds = ((xp_sum)value.whole * MILLION + value.millionths) * scale / 1000;
    xp_sum whole = picoseconds / MILLION - (picoseconds % MILLION < 0);
    *out = (json_decimal){(int64_t)whole, (uint32_t)(picoseconds - whole * MILLION)};
    return scale && whole == out->whole;
}

/* Only what is plainly a number is shown as one, and only if that loses no digits. */
static xp_value value_of(xp_text text) {
    enum { EXACT_DIGITS = 17 };
    numeral number;
    int64_t integer;
    if (xp_text_to_i64(text, &integer) && integer != XP_UNKNOWN) return xp_integer(integer);
    if (text.size <= EXACT_DIGITS && !strpbrk(text.data, ", %") && tidy(text, &number) && respell(&number, '.'))
        return xp_real(json_to_real(xp_text_of(number.text)));
    return xp_string(text.data);
}

bool csv_visit_row(const csv_table *table, uint64_t offset, xp_arg_visitor *visit, void *context, xp_error *err) {
    enum { TYPICAL_ROW = 1 << 10 };
    if (!xp_input_check_unchanged(&table->input, err)) return false;
    csv_rows rows = csv_select(table);
    rows.next = offset;
    rows.window.read_ahead = TYPICAL_ROW;
    for (size_t i = 0, count = csv_split(&rows) ? table->columns.count : 0; i < count; i++) {
        const char *title = table->columns.items[i].title;
        xp_text text = csv_text(&rows, (int)i);
        if (text.size) visit(context, title, value_of(text));
    }
    return csv_end(&rows, err);
}
