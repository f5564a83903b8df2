/* protobuf_secrets.h: masking the secrets in a message whose schema we do not know, such as a compiled program. No
 * length changes, so the message stays valid. */
#pragma once

#include "codec/byte_edits.h"
#include "proto/wire.h"

/* Like xp_wire_next, but of a field that is cut off it gives what is there. */
bool xp_wire_next_or_cut(xp_wire *wire, xp_field *field);

/* `message` stands at `offset`, and may be cut off. */
void xp_edit_message(xp_edits *edits, uint64_t offset, xp_wire message);
/* The same for a field's bytes, which may be a message, a text or neither. */
void xp_edit_bytes(xp_edits *edits, uint64_t offset, xp_wire bytes);
/* In place, for the message that fills the buffer from `start` on. */
void xp_mask_message(xp_buffer *message, size_t start);
/* For a file that is one message. */
bool xp_find_message_edits(const xp_input *input, xp_edits *edits, xp_error *err);
