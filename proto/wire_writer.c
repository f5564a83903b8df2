#include "proto/wire_writer.h"

#include "proto/wire.h"

static void put_header(xp_buffer *out, uint64_t tag, uint64_t value) {
    uint8_t *room = (uint8_t *)xp_buffer_extend(out, XP_WIRE_MAX_HEADER);
    if (!room) return;
    size_t size = xp_store_varint(room, tag);
    size += xp_store_varint(room + size, value);
    out->size -= XP_WIRE_MAX_HEADER - size;
}

void xp_put_varint(xp_buffer *out, unsigned field, uint64_t value) { put_header(out, XP_TAG(field, VARINT), value); }

void xp_put_double(xp_buffer *out, unsigned field, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint8_t bytes[XP_WIRE_MAX_HEADER];
    size_t size = xp_store_varint(bytes, XP_TAG(field, FIXED64));
    for (unsigned shift = 0; shift < 64; shift += 8) bytes[size++] = (uint8_t)(bits >> shift);
    xp_buffer_append(out, bytes, size);
}

void xp_put_bytes(xp_buffer *out, unsigned field, xp_text bytes) {
    put_header(out, XP_TAG(field, BYTES), bytes.size);
    xp_buffer_append(out, bytes.data, bytes.size);
}

void xp_put_string(xp_buffer *out, unsigned field, xp_text text) {
    size_t mark = xp_put_begin(out, field);
    xp_buffer_utf8(out, text);
    xp_put_end(out, mark);
}

/* Leaves one byte for the length. That is enough for nearly every event, and longer messages move to make room. */
size_t xp_put_begin(xp_buffer *out, unsigned field) {
    put_header(out, XP_TAG(field, BYTES), 0);
    return out->size;
}

void xp_put_end(xp_buffer *out, size_t mark) {
    if (out->failed) return;
    size_t size = out->size - mark;
    if (size < 0x80) {
        out->data[mark - 1] = (char)size;
        return;
    }
    uint8_t length[XP_WIRE_MAX_HEADER];
    size_t extra = xp_store_varint(length, size) - 1;
    if (!xp_buffer_extend(out, extra)) return;
    memmove(out->data + mark + extra, out->data + mark, size);
    memcpy(out->data + mark - 1, length, extra + 1);
}
