#include "codec/json/numbers.h"

#include "codec/json/bytes.h"

enum { MILLION = 1000000, PLACES = 6, SAFE_DIGITS = 18 };

/* Reads eight digits at once, if that is what comes next. */
static inline bool take_eight(const char *at, uint64_t *number) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word ^= 0x3030303030303030U;
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || (word | (word + 0x0606060606060606U)) & 0xf0f0f0f0f0f0f0f0U)
        return false;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    *number = *number * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
    return true;
}

/* Digits, and at most six more after a point: nearly every number in a trace. */
static inline bool parse_plain(xp_text text, json_decimal *out) {
    static const uint32_t scales[] = {MILLION, 100000, 10000, 1000, 100, 10, 1};
    const char *at = text.data, *end = at + text.size;
    uint64_t whole = 0;
    uint32_t fraction = 0;
    while (end - at >= 8 && take_eight(at, &whole)) at += 8;
    for (; at < end && json_is_digit(*at); at++) whole = whole * 10 + (uint64_t)(*at - '0');
    if (at == text.data || at - text.data > SAFE_DIGITS || (at < end && *at++ != '.') || end - at > PLACES)
        return false;
    uint32_t scale = scales[end - at];
    for (; at < end && json_is_digit(*at); at++) fraction = fraction * 10 + (uint32_t)(*at - '0');
    *out = (json_decimal){(int64_t)whole, fraction * scale};
    return at == end;
}

/* Takes the sign and the exponent off the text. */
static bool split(xp_text *text, bool *negative, int64_t *exponent) {
    while (text->size && json_is_space(text->data[text->size - 1])) text->size--;
    *negative = xp_text_starts(*text, "-");
    *text = xp_text_from(*text, *negative);
    *exponent = 0;
    for (size_t i = 0; i < text->size; i++) {
        if ((text->data[i] | ' ') != 'e') continue;
        xp_text digits = xp_text_from(*text, i + 1);
        text->size = i;
        return xp_text_to_i64(xp_text_from(digits, xp_text_starts(digits, "+")), exponent) && *exponent > -1000 &&
               *exponent < 1000;
    }
    return true;
}

static bool parse_any(xp_text text, json_decimal *out) {
    const xp_sum limit = (xp_sum)9000000000000000000 * MILLION;
    bool negative;
    int64_t places; /* how many more digits count */
    if (!split(&text, &negative, &places) || !text.size || !json_is_digit(*text.data)) return false;
    const char *point = memchr(text.data, '.', text.size);
    places += PLACES + (point ? point - text.data : (int64_t)text.size);
    xp_sum number = 0;
    for (const char *at = text.data; at < text.data + text.size; at++) {
        if (at == point) continue;
        if (!json_is_digit(*at) || number > limit) return false;
        if (places > 0) number = number * 10 + (*at - '0');
        else if (!places) number += *at >= '5';
        places--;
    }
    for (; places > 0 && number <= limit; places--) number *= 10;
    if (number > limit) return false;
    xp_sum whole = negative ? -((number + MILLION - 1) / MILLION) : number / MILLION;
    *out = (json_decimal){(int64_t)whole, (uint32_t)((negative ? -number : number) - whole * MILLION)};
    return true;
}

bool json_to_decimal(xp_text text, json_decimal *out) {
    return text.size && (parse_plain(text, out) || parse_any(text, out));
}

int64_t json_to_integer(xp_text text) {
    json_decimal number;
    return json_to_decimal(text, &number) ? number.whole : XP_UNKNOWN;
}

double json_to_real(xp_text text) {
    char digits[400], *end;
    if (!text.size || text.size >= sizeof digits) return NAN;
    memcpy(digits, text.data, text.size);
    digits[text.size] = '\0';
    double number = strtod(digits, &end);
    return end == digits + text.size && isfinite(number) ? number : NAN;
}
