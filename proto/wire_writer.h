/* wire_writer.h: appending protobuf fields to a buffer, which remembers a failure. */
#pragma once

#include "base/buffer.h"

/* Returns how many bytes it took: at most 10. */
static inline size_t xp_store_varint(uint8_t *to, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7) to[size++] = (uint8_t)(value | 0x80);
    to[size++] = (uint8_t)value;
    return size;
}

void xp_put_varint(xp_buffer *out, unsigned field, uint64_t value);
void xp_put_double(xp_buffer *out, unsigned field, double value);
void xp_put_bytes(xp_buffer *out, unsigned field, xp_text bytes);
/* Replaces what is not UTF-8, since one such byte makes protobuf's own parsers refuse the whole file. */
void xp_put_string(xp_buffer *out, unsigned field, xp_text text);

/* Starts a nested message, and returns the mark that xp_put_end needs to give it its length. */
size_t xp_put_begin(xp_buffer *out, unsigned field);
void xp_put_end(xp_buffer *out, size_t mark);
