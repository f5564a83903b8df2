#include "base/text.h"

#include "base/map.h"

xp_text xp_text_cut(xp_text *rest, char separator) {
    const char *found = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    xp_text head = xp_text_head(*rest, found ? (size_t)(found - rest->data) : rest->size);
    if (rest->size) *rest = xp_text_from(*rest, head.size + (found != NULL));
    return head;
}

xp_text xp_text_after_last(xp_text text, const char *separator) {
    for (size_t end = text.size; end; end--)
        if (xp_text_ends(xp_text_head(text, end), separator)) return xp_text_from(text, end);
    return text;
}

bool xp_text_to_i64(xp_text text, int64_t *out) {
    bool negative = xp_text_starts(text, "-");
    int64_t value = 0;
    for (size_t i = negative; i < text.size; i++) {
        int digit = text.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(value, 10, &value)) return false;
        if (__builtin_add_overflow(value, negative ? -digit : digit, &value)) return false;
    }
    *out = value;
    return text.size > negative;
}

uint64_t xp_text_hash(xp_text text) {
    uint64_t hash = text.size, word;
    for (; text.size >= sizeof word; text = xp_text_from(text, sizeof word)) {
        memcpy(&word, text.data, sizeof word);
        hash = xp_hash_pair(hash, word);
    }
    word = 0;
    for (size_t i = 0; i < text.size; i++) word = word << 8 | (unsigned char)text.data[i];
    return xp_hash_pair(hash, word);
}

size_t xp_utf8_character(xp_text text) {
    if (!text.size) return 0;
    const unsigned char *bytes = (const unsigned char *)text.data;
    if (bytes[0] < 0x80) return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > text.size) return 0;
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[length] || point > 0x10ffff || surrogate ? 0 : length;
}

size_t xp_utf8_clean_prefix(xp_text text) {
    size_t at = 0;
    /* Plain ASCII, a word at a time: a byte that is NUL, or has its high bit, sets that bit in one of the two. */
    for (uint64_t word; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        if ((word | (word - 0x0101010101010101U)) & 0x8080808080808080U) break;
    }
    while (at < text.size) {
        size_t length = (signed char)text.data[at] > 0 ? 1
                        : text.data[at]                ? xp_utf8_character(xp_text_from(text, at))
                                                       : 0;
        if (!length) break;
        at += length;
    }
    return at;
}

size_t xp_utf8_encode(char *out, uint32_t code) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out[0] = (char)(leads[more] | code >> 6 * more);
    for (size_t i = 1; i <= more; i++) out[i] = (char)(0x80 | (code >> 6 * (more - i) & 0x3f));
    return more + 1;
}
