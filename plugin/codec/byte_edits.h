/* byte_edits.h: changes to a file's bytes, gathered in any order and then made in a copy. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "codec/input_file.h"
#include "secrets/filter.h"

typedef struct {
    uint64_t offset, size; /* of what is replaced */
    size_t start, end;     /* of what replaces it, in `texts` */
} xp_edit;

/* All zeros is none. It remembers a failure in `texts`, so check once. */
typedef struct {
    XP_VEC(xp_edit) all;
    xp_buffer texts;
} xp_edits;

/* Edits must not overlap. */
void xp_edit_replace(xp_edits *edits, uint64_t offset, uint64_t size, xp_text text);
/* Masks the secrets in `text`, which stands at `offset`. */
void xp_edit_mask(xp_edits *edits, uint64_t offset, xp_secrecy secrecy, xp_text text);
/* Appends the edited file to the scratch file `out`. */
bool xp_edits_apply(xp_edits *edits, const xp_input *input, xp_input *out, xp_error *err);
void xp_edits_free(xp_edits *edits);

/* Masks whatever the filter finds in the bytes from `offset` on, taking them for text. */
bool xp_edit_as_text(const xp_input *input, uint64_t offset, xp_edits *edits, xp_error *err);
