/* secrets.h: reading a JSON value through the filter of secrets/filter.h.
 *
 * `secrecy` is what the value's key says of it. Like json_skip, these pass over the contents of the value just read. */
#pragma once

#include "codec/byte_edits.h"
#include "codec/secret_tally.h"

/* Appends the value as valid JSON, with its secrets hidden. */
void json_print(json_scanner *self, json_value value, xp_secrecy secrecy, xp_buffer *out);

int64_t json_count_secrets(json_scanner *self, json_value value, xp_secrecy secrecy);
/* The same for the value at `offset`, which may be of any size. */
bool json_count_secrets_at(const xp_input *input, uint64_t offset, xp_secrecy secrecy, int64_t *count, xp_error *err);

/* For the millions of an event's arguments. */
static inline void json_tally(json_scanner *self, json_value value, xp_secrecy secrecy, xp_tally *tally) {
    if (value.type == JSON_STRING) xp_tally_text(tally, secrecy, value.text);
    else if (secrecy || value.type >= JSON_ARRAY) tally->count += json_count_secrets(self, value, secrecy);
}

/* The edits that hide the secrets of a whole file. */
bool json_find_edits(const xp_input *input, xp_edits *edits, xp_error *err);
