/* user_folders.h: the user's own folders, and the small files that we keep in them. */
#pragma once

#include "base/buffer.h"

#include <limits.h>

/* What is in the cache can always be deleted. */
typedef enum { XP_CACHE, XP_DATA } xp_home;

/* The path of `below` in our part of that XDG folder. It need not exist. */
bool xp_home_path(xp_home home, const char *below, char path[static PATH_MAX], xp_error *err);
/* XPLAINER_CACHE_MB, or its default. */
bool xp_cache_limit(int64_t *bytes, xp_error *err);

/* These three set errno when they fail. */

/* Only this user may enter the folders that it makes. It changes `path` only while it runs. */
bool xp_make_parents(char *path);
/* Appends a plain file of at most `most` bytes. `path` is relative to the open `folder`, or AT_FDCWD, and no link. */
bool xp_read_small_file(int folder, const char *path, size_t max, xp_buffer *out);
/* A reader sees the old contents or the new; outside the cache, even after a power cut. */
bool xp_replace_file(xp_home home, const char *path, xp_text contents);
