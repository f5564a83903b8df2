#include "codec/protobuf_secrets.h"

enum { MAX_DEPTH = 64, MIN_SECRET = 6 };

typedef struct {
    xp_edits *edits;
    const uint8_t *first;
    uint64_t offset; /* of that byte */
} walker;

bool xp_wire_next_or_cut(xp_wire *wire, xp_field *field) {
    if (xp_wire_next(wire, field)) return true;
    xp_wire rest = *wire;
    if (!xp_wire_header(&rest, field)) return false;
    field->bytes = rest;
    wire->at = wire->end;
    return true;
}

static void mask(const walker *self, xp_secrecy secrecy, xp_wire bytes) {
    xp_edit_mask(self->edits, self->offset + (uint64_t)(bytes.at - self->first), secrecy, xp_wire_text(bytes));
}

/* Text can parse as fields by chance. A message all but always has a control byte, or else a single field. */
static bool is_message(xp_wire bytes) {
    size_t count = 0;
    xp_wire rest = bytes;
    for (xp_field f; xp_wire_next(&rest, &f);) count++;
    if (!xp_wire_done(rest)) return false;
    if (*bytes.at < ' ' || (count == 1 && (*bytes.at & 7) == XP_WIRE_BYTES)) return true;
    for (const uint8_t *at = bytes.at; at < bytes.end; at++)
        if (*at < '\t' || (*at > '\r' && *at < ' ')) return true;
    return xp_utf8_clean_prefix(xp_wire_text(bytes)) < xp_wire_size(bytes);
}

/* An entry of a map from text to text, as XLA's front-end attributes are, whose key names a secret. */
static bool mask_entry(const walker *self, xp_wire entry) {
    xp_field key, value;
    if (!xp_wire_next(&entry, &key) || key.tag != XP_TAG(1, BYTES)) return false;
    if (!xp_wire_next(&entry, &value)) return false;
    if (value.tag != XP_TAG(2, BYTES) || !xp_wire_done(entry)) return false;
    xp_secrecy secrecy = xp_key_secrecy(xp_wire_text(key.bytes));
    if (!secrecy || *key.bytes.at < ' ') return false;
    mask(self, secrecy, value.bytes);
    return true;
}

static void walk_message(const walker *self, xp_wire message, unsigned depth);

static void walk_bytes(const walker *self, xp_wire bytes, unsigned depth) {
    if (xp_wire_size(bytes) < MIN_SECRET) return;
    if (depth < MAX_DEPTH && is_message(bytes)) walk_message(self, bytes, depth + 1);
    else mask(self, XP_PLAIN, bytes);
}

static void walk_message(const walker *self, xp_wire message, unsigned depth) {
    for (xp_field f; xp_wire_next_or_cut(&message, &f);) {
        if ((f.tag & 7) != XP_WIRE_BYTES) continue;
        bool is_cut = f.value > xp_wire_size(f.bytes);
        if (is_cut && depth < MAX_DEPTH && !xp_wire_done(f.bytes) && *f.bytes.at < ' ')
            walk_message(self, f.bytes, depth + 1);
        else if (f.tag != XP_TAG(1, BYTES) || !mask_entry(self, f.bytes)) walk_bytes(self, f.bytes, depth);
    }
    mask(self, XP_PLAIN, message); /* what is left after damage */
}

void xp_edit_message(xp_edits *edits, uint64_t offset, xp_wire message) {
    walk_message(&(walker){edits, message.at, offset}, message, 0);
}

void xp_edit_bytes(xp_edits *edits, uint64_t offset, xp_wire bytes) {
    walk_bytes(&(walker){edits, bytes.at, offset}, bytes, 0);
}

void xp_mask_message(xp_buffer *message, size_t start) {
    if (message->size == start) return;
    xp_edits edits = {0};
    xp_edit_message(&edits, start, xp_wire_of(message->data + start, message->size - start));
    message->failed |= edits.texts.failed;
    for (size_t i = 0; !message->failed && i < edits.all.count; i++) {
        const xp_edit *edit = &edits.all.items[i];
        memcpy(message->data + edit->offset, edits.texts.data + edit->start, edit->size);
    }
    xp_edits_free(&edits);
}

bool xp_find_message_edits(const xp_input *input, xp_edits *edits, xp_error *err) {
    xp_window window = {.input = input};
    const uint8_t *bytes = xp_window_at(&window, 0, input->size, err);
    if (bytes) xp_edit_message(edits, 0, xp_wire_of(bytes, input->size));
    free(window.bytes);
    return bytes != NULL;
}
