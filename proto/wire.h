/* wire.h: reading protobuf's wire format in place, with every access checked. */
#pragma once

#include "base/text.h"

typedef enum { XP_WIRE_VARINT = 0, XP_WIRE_FIXED64 = 1, XP_WIRE_BYTES = 2, XP_WIRE_FIXED32 = 5 } xp_wire_type;

/* A field's number and type as they stand on the wire. Matching on both skips a field of an unexpected type. */
#define XP_TAG(number, type) ((number) << 3 | XP_WIRE_##type)

enum { XP_MAP_KEY = 1, XP_MAP_VALUE = 2 }; /* the fields of any map's entry */
enum { XP_WIRE_MAX_HEADER = 20 };          /* a tag, then a length or scalar */

typedef struct {
    const uint8_t *at, *end;
} xp_wire;

typedef struct {
    uint64_t tag;
    uint64_t value; /* a scalar's bits, or the length of `bytes` */
    xp_wire bytes;
} xp_field;

static inline xp_wire xp_wire_of(const void *bytes, size_t size) {
    return (xp_wire){bytes, (const uint8_t *)bytes + size};
}
static inline size_t xp_wire_size(xp_wire wire) { return (size_t)(wire.end - wire.at); }
static inline xp_text xp_wire_text(xp_wire wire) { return (xp_text){(const char *)wire.at, xp_wire_size(wire)}; }

static inline bool xp_wire_varint(xp_wire *wire, uint64_t *out) {
    if (wire->at < wire->end && *wire->at < 0x80) {
        *out = *wire->at++;
        return true;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && wire->at < wire->end; shift += 7) {
        uint8_t byte = *wire->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *out = value;
            return true;
        }
    }
    return false;
}

static inline bool xp_wire_fixed(xp_wire *wire, size_t size, uint64_t *out) {
    if (xp_wire_size(*wire) < size) return false;
    *out = 0;
    for (size_t i = 0; i < size; i++) *out |= (uint64_t)wire->at[i] << 8 * i;
    wire->at += size;
    return true;
}

/* Reads a field up to where its bytes, if it has any, begin. */
static inline bool xp_wire_header(xp_wire *wire, xp_field *field) {
    if (!xp_wire_varint(wire, &field->tag) || field->tag < 8) return false;
    switch (field->tag & 7) {
    case XP_WIRE_VARINT:
    case XP_WIRE_BYTES: return xp_wire_varint(wire, &field->value);
    case XP_WIRE_FIXED64: return xp_wire_fixed(wire, 8, &field->value);
    case XP_WIRE_FIXED32: return xp_wire_fixed(wire, 4, &field->value);
    default: return false;
    }
}

/* Reads one whole field. False at the end, and at a malformed field, which it does not pass: see xp_wire_done. */
static inline bool xp_wire_next(xp_wire *wire, xp_field *field) {
    xp_wire rest = *wire;
    if (!xp_wire_header(&rest, field)) return false;
    uint64_t size = (field->tag & 7) == XP_WIRE_BYTES ? field->value : 0;
    if (size > xp_wire_size(rest)) return false;
    field->bytes = xp_wire_of(rest.at, size);
    wire->at = field->bytes.end;
    return true;
}

static inline bool xp_wire_done(xp_wire wire) { return wire.at == wire.end; }
