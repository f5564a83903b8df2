/* repeats.h: passing over arrays that come again and again, such as tensors' shapes, without parsing each. */
#pragma once

#include "codec/json/bytes.h"

enum { JSON_REPEATS = 1 << 13 };

/* One thread's, and all zeros at first: hashes of arrays that were parsed, needed no repair and held no secret. */
typedef struct {
    uint64_t seen[JSON_REPEATS];
} json_repeats;

static inline uint64_t json_mix(uint64_t a, uint64_t b) {
    __extension__ unsigned __int128 product = (unsigned __int128)(a ^ 0x9e3779b97f4a7c15U) * (b ^ 0xbf58476d1ce4e5b9U);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t json_word(const char *at, size_t size) {
    uint64_t word = 0;
    memcpy(&word, at, size);
    return word;
}

/* Several times as fast as xp_text_hash: a text's end is read as words that overlap. An empty text gives 0. */
static inline uint64_t json_hash(uint32_t seed, xp_text text) {
    const char *at = text.data, *end = at + text.size;
    uint64_t hash = ((uint64_t)seed << 32 | text.size) * 0x94d049bb133111ebU;
    if (!text.size) return 0;
    if (text.size < 4)
        return json_mix(hash, json_word(at, 1) | json_word(at + text.size / 2, 1) << 8 | json_word(end - 1, 1) << 16);
    if (text.size < 8) return json_mix(hash, json_word(at, 4) | json_word(end - 4, 4) << 32);
    for (; end - at > 16; at += 16) hash = json_mix(hash ^ json_word(at, 8), json_word(at + 8, 8));
    return json_mix(hash ^ json_word(XP_MIN(at, end - 8), 8), json_word(end - 8, 8));
}

/* json_skip for an array that is a member's value. Different arrays give different results, and equal ones mostly
 * equal. Adds the secrets in it to `*secrets`. */
uint64_t json_skip_repeat(json_scanner *json, json_repeats *repeats, int64_t *secrets);
