/* csv_writer.h: writing the fields of CSV into a buffer. */
#pragma once

#include "base/buffer.h"

/* The text as it is. */
void xp_csv_field(xp_buffer *out, xp_text text, bool quoted);
/* Text from a trace, which stays text in a spreadsheet: what would be run as a formula gets a ' first. It is quoted
 * where it must be, or `always`. */
void xp_csv_text(xp_buffer *out, xp_text text, bool always);
