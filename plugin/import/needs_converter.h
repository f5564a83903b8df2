/* needs_converter.h: files that only a vendor's own tool can read, and the command that converts each. */
#pragma once

#include "import/formats.h"

/* If a file of this name is closed, the length of its stem; else 0. */
size_t xp_closed_stem_length(xp_text file_name);
/* If the file is closed, by its name or by its first bytes, sets `err` to what to do about it. */
bool xp_explain_closed(const xp_trace_file *file, xp_text head, xp_error *err);
/* Whether the file is closed, and the run holds what was made of it. */
bool xp_was_converted(const xp_run *run, const xp_trace_file *file);
