/* riegeli.h: Google's record files. Protobuf messages written one after another read as their merge, so a file of
 * XSpaces, unpacked, is one XSpace. */
#pragma once

#include "base/text.h"
#include "codec/input_file.h"

enum { XP_RIEGELI_MAGIC_BYTES = 8 };

bool xp_is_riegeli(xp_text head);
/* Appends the records of every whole chunk to `plain`, and counts the rest in its `skipped_bytes`. */
bool xp_unpack_riegeli(const xp_input *packed, xp_input *plain, xp_error *err);
