/* bytes.h: the scanner's own view of its buffer, a byte or sixteen at a time. */
#pragma once

#include "codec/json/scanner.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* So many zeros follow the buffer. They stop every fast path, which may therefore read ahead without a bound. */
enum { JSON_PADDING = 64, JSON_EOF = -1 };

/* How far a repair searches for the place where the document goes on. */
enum { JSON_LOOK_AHEAD = 1 << 14 };

/* Reads on until the byte `ahead` of the cursor is in the buffer. False at the end of the file. */
bool json_refill(json_scanner *self, size_t ahead);

/* It may move the buffer, so slow paths hold distances from the cursor and no pointers. */
static inline int json_peek(json_scanner *self, size_t ahead) {
    return ahead < (size_t)(self->end - self->at) || json_refill(self, ahead) ? (uint8_t)self->at[ahead] : JSON_EOF;
}

static inline bool json_is_space(int byte) { return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; }
static inline bool json_is_digit(int byte) { return byte >= '0' && byte <= '9'; }

/* The distance of the first byte from `ahead` on that is not white space. */
static inline size_t json_after_space(json_scanner *self, size_t ahead) {
    while (json_is_space(json_peek(self, ahead))) ahead++;
    return ahead;
}

/* Signed, so that the bytes of longer UTF-8 characters compare below all others. */
typedef signed char json_block __attribute__((vector_size(16)));

static inline json_block json_load(const char *at) {
    json_block block;
    memcpy(&block, at, sizeof block);
    return block;
}

/* A bit for each byte that a comparison found true. */
static inline uint32_t json_bits_portably(json_block found) {
    uint64_t half[2];
    memcpy(half, &found, sizeof half);
    for (size_t i = 0; i < 2; i++) half[i] = (half[i] & 0x8080808080808080U) * 0x0002040810204081U >> 56;
    return (uint32_t)(half[0] | half[1] << 8);
}

static inline uint32_t json_bits(json_block found) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)found);
#else
    return json_bits_portably(found);
#endif
}

/* The first quote, backslash, control byte or byte beyond ASCII. */
static inline const char *json_plain_end(const char *at) {
    for (;; at += sizeof(json_block)) {
        json_block block = json_load(at);
        uint32_t found = json_bits((block == '"') | (block == '\\') | (block < ' '));
        if (found) return at + __builtin_ctz(found);
    }
}

static inline const char *json_digits_end(const char *at) {
    for (;; at += sizeof(json_block)) {
        json_block block = json_load(at);
        uint32_t found = json_bits((block < '0') | (block > '9'));
        if (found) return at + __builtin_ctz(found);
    }
}

/* The end of a number with no exponent that punctuation follows at once; NULL for anything else. */
static inline const char *json_number_end(const char *at) {
    at += *at == '-';
    if (!json_is_digit(*at)) return NULL;
    at = json_digits_end(at);
    if (*at == '.' && json_is_digit(at[1])) at = json_digits_end(at + 1);
    return *at == ',' || *at == '\n' || *at == '}' || *at == ']' ? at : NULL;
}

/* Reads any string, with the cursor on its opening quote. */
xp_text json_read_string(json_scanner *self, bool is_key);
