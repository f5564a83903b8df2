/* source_root.h: the one way in which the user's code is read.
 *
 * A trace may name any path, so only source files are read, only under the root, and none that is hidden or in a hidden
 * folder. A link is followed only to such a file. */
#pragma once

#include "base/buffer.h"
#include "base/string_pool.h"
#include "base/vec.h"

/* Set `path` and zero the rest. With no path it holds no file. */
typedef struct {
    const char *path;
    bool is_listed;
    XP_VEC(const char *) files; /* relative to it; listed only when a match needs that */
    xp_strings strings;
    bool failed; /* out of memory */
} xp_source_root;

/* The root's own copy of a file that a trace names, perhaps from another machine: the one whose path is the longest
 * ending of that name, else the only one that ends in it. Relative to the root; NULL if there is none. */
const char *xp_source_match(xp_source_root *root, xp_text file);
/* Appends a file, by its path relative to the root. */
bool xp_source_read(const xp_source_root *root, const char *path, xp_buffer *out, xp_error *err);
void xp_source_root_free(xp_source_root *root);

/* Fails, saying why, unless the path is NULL or a folder. */
bool xp_check_source_root(const char *path, xp_error *err);
