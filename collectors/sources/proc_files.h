/* proc_files.h: reading the kernel's small text files. */
#pragma once

#include "base/buffer.h"

/* Replaces the contents of `scratch` with those of folder/name, and returns them. Empty if it cannot be read. */
xp_text xp_file_read(xp_buffer *scratch, const char *folder, const char *name);

/* What follows `key`, and any blanks and colon, on the first line that starts with that word. Empty if none does. */
xp_text xp_file_line(xp_text text, const char *key);

/* Takes the next word from `*rest`. Returns -1 unless it is a count: a number, and not negative. */
int64_t xp_file_count(xp_text *rest);

/* `proc` is where the proc file system is mounted. */
void xp_visit_threads(const char *proc, void (*visit)(void *context, int32_t id), void *context);
