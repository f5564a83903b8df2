/* progress_line.h: a line on stderr that counts the seconds of slow work. Only a terminal gets it, and none of it
 * stays. */
#pragma once

#include <stdint.h>

/* One at a time. The texts and the thread's loading are borrowed until its end; the size may be XP_UNKNOWN. */
void xp_progress_begin(const char *doing, const char *name, int64_t bytes);
/* Does nothing if none has begun. */
void xp_progress_end(void);
/* To make way for a message: call it, and print that, with stderr locked. */
void xp_progress_erase(void);
