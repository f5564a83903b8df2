/* message.h: whole protobuf messages, packed and unpacked by protobuf-c. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "proto/wire.h"

#include <protobuf-c/protobuf-c.h>

/* Owns the messages that it has unpacked. All zeros is an empty one; release it with xp_arena_free(&it.arena). */
typedef struct {
    xp_arena arena;
    bool damaged; /* a field was left out */
    bool failed;  /* out of memory */
} xp_unpacker;

/* Never NULL. A field that is cut off, malformed or nested beyond reason is left out, and the rest are kept. */
const void *xp_unpack(xp_unpacker *unpacker, const ProtobufCMessageDescriptor *type, xp_wire bytes);

/* An array of pointers to `count` empty messages, for a repeated field. NULL when out of memory. */
void *xp_new_messages(xp_arena *arena, const ProtobufCMessageDescriptor *type, size_t count);
/* Appends the message. */
void xp_pack(xp_buffer *out, const ProtobufCMessage *message);

/* In protobuf an absent message reads as one with no fields; in protobuf-c it is NULL. */
extern const uint64_t xp_empty_message[128];
#define XP_OR_EMPTY(message) ((message) ? (message) : (const __typeof__(*(message)) *)xp_empty_message)

static inline xp_text xp_bytes_text(ProtobufCBinaryData bytes) {
    return (xp_text){bytes.len ? (const char *)bytes.data : "", bytes.len};
}
static inline xp_wire xp_bytes_wire(ProtobufCBinaryData bytes) {
    return xp_wire_of(xp_bytes_text(bytes).data, bytes.len);
}
/* Borrows the text, for packing. */
static inline ProtobufCBinaryData xp_text_bytes(xp_text text) {
    return (ProtobufCBinaryData){text.size, (uint8_t *)text.data};
}
