/* recent_ranges.h: which NVTX ranges each thread was in lately. CUPTI tells of a launch some time after it was made.
 *
 * A path is the names of a thread's open ranges, the outermost first, each ended by a newline. Any thread may call. */
#pragma once

#include "base/buffer.h"

#include <stdatomic.h>
#include <stdint.h>

extern atomic_bool xp_history_is_kept;

/* With false, forgets it all. */
void xp_history_keep(bool keep);
void xp_history_reset_in_child(void);

/* Says that the thread has this path from now on. */
void xp_history_add(int32_t thread, xp_text path);
bool xp_history_is_empty(void);

/* Stands for a path. */
typedef uint64_t xp_path_key;
enum { XP_NO_PATH, XP_FORGOTTEN_PATH };

xp_path_key xp_history_at(int32_t thread, int64_t time_ns);
/* Appends the path. False if it is forgotten. */
bool xp_history_path(xp_path_key key, xp_buffer *out);
