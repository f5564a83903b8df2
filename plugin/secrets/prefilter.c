/* A table of hashed three-letter groups. A false hit only costs time. */
#include "secrets/rules.h"

#include <pthread.h>

/* A piece of each word that keys.c and inside_text.c act on. The shapes and commands add their own. */
static const char *const clues[] = {"oke", "ecr", "pas", "pwd", "key", "cre", "uth", "ook", "env",
                                    "jwt", "pat", "sig", "sas", "://", "bea", "-u ", "--u"};

enum { HASH_BITS = 15, GROUP = 3 };

static bool is_clue[1 << HASH_BITS];
static pthread_once_t filled = PTHREAD_ONCE_INIT;

/* Of the low three bytes, in any case: the multiplier's zeros shift the fourth out. */
static inline uint32_t hash_of(uint32_t bytes) { return (bytes | 0x202020) * 0x9e377b00U >> (32 - HASH_BITS); }

static inline uint32_t load(const char *at, size_t size) {
    uint32_t bytes = 0;
    memcpy(&bytes, at, size);
    return bytes;
}

static void fill(void) {
    for (size_t i = 0; i < XP_COUNT(clues); i++) is_clue[hash_of(load(clues[i], GROUP))] = true;
    for (const xp_token_shape *shape = xp_token_shapes; shape->prefix; shape++)
        is_clue[hash_of(load(shape->prefix, GROUP))] = true;
    for (const xp_secret_command *command = xp_secret_commands; command->programs; command++)
        for (const char *clue = command->clues; *clue; clue += GROUP + 1) is_clue[hash_of(load(clue, GROUP))] = true;
}

size_t xp_next_clue(xp_text text, size_t from) {
    if (from + GROUP > text.size) return text.size;
    pthread_once(&filled, fill);
    size_t last = text.size - GROUP;
#pragma GCC unroll 4
    for (size_t at = from; at < last; at++)
        if (is_clue[hash_of(load(text.data + at, GROUP + 1))]) return at;
    return is_clue[hash_of(load(text.data + last, GROUP))] ? last : text.size;
}
