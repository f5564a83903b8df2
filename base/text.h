/* text.h: borrowed runs of bytes, which need not end in NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} xp_text;

/* For printf: "%.*s". */
#define XP_TEXT_ARG(text) (int)(text).size, (text).data

static inline xp_text xp_text_of(const char *string) { return (xp_text){string, strlen(string)}; }
static inline xp_text xp_text_head(xp_text text, size_t size) { return (xp_text){text.data, size}; }
static inline xp_text xp_text_from(xp_text text, size_t at) { return (xp_text){text.data + at, text.size - at}; }

static inline bool xp_text_equal(xp_text a, xp_text b) {
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}
static inline bool xp_text_is(xp_text text, const char *string) { return xp_text_equal(text, xp_text_of(string)); }

static inline bool xp_text_starts(xp_text text, const char *prefix) {
    return text.size >= strlen(prefix) && xp_text_is(xp_text_head(text, strlen(prefix)), prefix);
}
static inline bool xp_text_ends(xp_text text, const char *suffix) {
    return text.size >= strlen(suffix) && xp_text_is(xp_text_from(text, text.size - strlen(suffix)), suffix);
}
static inline bool xp_text_has(xp_text text, const char *part) {
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

/* Returns what precedes the first `separator` (all of it if there is none) and leaves what follows in `*rest`. */
xp_text xp_text_cut(xp_text *rest, char separator);
/* What follows the last `separator`, or all of it. */
xp_text xp_text_after_last(xp_text text, const char *separator);
/* False unless the whole text is a decimal integer that fits. */
bool xp_text_to_i64(xp_text text, int64_t *out);

uint64_t xp_text_hash(xp_text text);

/* The length of the valid UTF-8 character that `text` starts with; 0 if it is invalid or `text` is empty. */
size_t xp_utf8_character(xp_text text);
/* The length of the longest prefix that is valid UTF-8 and has no NUL. */
size_t xp_utf8_clean_prefix(xp_text text);
/* Writes a code point up to U+10FFFF in at most four bytes, and returns how many. */
size_t xp_utf8_encode(char *out, uint32_t code);
