#include "collectors/core/pairs.h"

#include <stdlib.h>

void xp_pairs_add(xp_pairs *pairs, const char *name, const char *value) {
    xp_buffer_append(&pairs->bytes, name, strlen(name) + 1);
    xp_buffer_append(&pairs->bytes, value, strlen(value) + 1);
}

bool xp_pairs_index(xp_pairs *pairs) {
    size_t count = 0;
    for (size_t i = 0; i < pairs->bytes.size; i++) count += !pairs->bytes.data[i];
    count -= count % 2;
    free((void *)pairs->list);
    pairs->list = (const char **)calloc(count + 1, sizeof *pairs->list);
    if (!pairs->list || pairs->bytes.failed) return false;
    const char *at = pairs->bytes.data;
    for (size_t i = 0; i < count; i++, at += strlen(at) + 1) pairs->list[i] = at;
    return true;
}

void xp_pairs_free(xp_pairs *pairs) {
    xp_buffer_free(&pairs->bytes);
    free((void *)pairs->list);
    pairs->list = NULL;
}
