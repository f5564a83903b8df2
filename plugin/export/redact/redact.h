/* redact.h: a trace file without its secrets, for passing on. It stays in its format, and reads as the same tables. */
#pragma once

#include "import/formats.h"

typedef struct {
    xp_input input;   /* an unnamed temporary file; its `fd` is -1 if the file holds nothing to hide */
    bool was_riegeli; /* and is now a plain XSpace */
} xp_redacted_copy;

/* Fails with XP_INVALID or XP_CORRUPT if the file cannot be checked, as when its format is closed. The message follows
 * the file's name. After success, close the copy's input. */
bool xp_redact_file(const xp_trace_file *file, xp_redacted_copy *out, xp_error *err);
