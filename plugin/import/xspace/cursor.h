/* cursor.h: reading a message from its file, a field at a time. */
#pragma once

#include "import/xspace/layout.h"

/* Walks the fields of a message that is too large to hold, passing over their contents. */
typedef struct {
    xp_window *window;
    uint64_t at, end;
    bool faulty; /* a field was malformed, or ran past the end */
    bool failed; /* the file could not be read; `err` says why */
    xp_error *err;
} xspace_cursor;

typedef struct {
    uint64_t tag, value;
    xspace_extent bytes;
    bool cut; /* `bytes` is only the part that is there */
} xspace_field;

static inline xspace_cursor xspace_cursor_over(xp_window *window, xspace_extent extent, xp_error *err) {
    return (xspace_cursor){window, extent.offset, extent.offset + extent.size, .err = err};
}

static inline bool xspace_next_field(xspace_cursor *self, xspace_field *out) {
    if (self->at == self->end || self->faulty || self->failed) return false;
    size_t size = XP_MIN(XP_WIRE_MAX_HEADER, self->end - self->at);
    const uint8_t *bytes = xp_window_at(self->window, self->at, size, self->err);
    if ((self->failed = !bytes)) return false;
    xp_wire wire = xp_wire_of(bytes, size);
    xp_field header;
    if ((self->faulty = !xp_wire_header(&wire, &header))) return false;
    uint64_t offset = self->at + (uint64_t)(wire.at - bytes),
             length = (header.tag & 7) == XP_WIRE_BYTES ? header.value : 0;
    self->faulty = length > self->end - offset;
    *out = (xspace_field){header.tag, header.value, {offset, XP_MIN(length, self->end - offset)}, self->faulty};
    self->at = offset + out->bytes.size;
    return true;
}
