/* formats.h: how each kind of file loses its secrets. */
#pragma once

#include "codec/byte_edits.h"

/* Each format's way to find the edits that hide its secrets. */
typedef bool xp_edit_finder(const xp_input *input, xp_edits *edits, xp_error *err);
xp_edit_finder xspace_find_edits, csv_find_edits, pickle_find_edits;

/* Formats that are not edited as bytes write a whole copy, or leave `out` closed if there is nothing to hide. */
typedef bool xp_copy_writer(const xp_input *input, xp_input *out, xp_error *err);
xp_copy_writer sqlite_write_redacted, xp_write_redacted_parquet;
