/* packing.h: the values in a summary, as bytes that mean the same on every machine. */
#pragma once

#include "model/value.h"

void xp_pack_integer(xp_buffer *out, int64_t value);
void xp_pack_bytes(xp_buffer *out, xp_text bytes);
void xp_pack_string(xp_buffer *out, const char *string); /* Accepts NULL. */
void xp_pack_value(xp_buffer *out, xp_value value);

/* It remembers running into bad bytes, and yields zeros from then on. What it yields is borrowed from those bytes. */
typedef struct {
    xp_text rest;
    bool failed;
} xp_unpacker;

int64_t xp_unpack_integer(xp_unpacker *in);
/* From 0 up to `limit`, without that. */
size_t xp_unpack_below(xp_unpacker *in, size_t limit);
/* Of things that follow. */
static inline size_t xp_unpack_count(xp_unpacker *in) { return xp_unpack_below(in, in->rest.size); }
xp_text xp_unpack_bytes(xp_unpacker *in);
const char *xp_unpack_string(xp_unpacker *in);
xp_value xp_unpack_value(xp_unpacker *in);
