/* tree.h: the files that the search for runs walks. They are the machine's own where the tree is NULL, and otherwise a
 * store's objects, each at the path that it has, or would have, in the cache. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

#include "base/arena.h"
#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>

typedef struct {
    const char *name; /* below the root; empty if the root is this object */
    int64_t size, modified;
    int64_t version;  /* changes with its contents */
    bool holds_trace; /* known only where the name does not tell */
} xp_object;

typedef struct {
    const char *root;
    XP_VEC(xp_object) objects; /* in strcmp's order */
    xp_arena names;
} xp_tree;

/* NULL unless the path is an object's. */
const xp_object *xp_tree_object(const xp_tree *tree, const char *path);

/* As lstat and realpath, but true for success. */
bool xp_tree_status(const xp_tree *tree, const char *path, struct stat *status);
bool xp_tree_resolve(const xp_tree *tree, const char *path, char real[static PATH_MAX]);
/* For a file whose name does not tell: whether it is a trace, or cannot be read and so may be. */
bool xp_tree_may_hold_trace(const xp_tree *tree, const char *path);

typedef struct {
    DIR *local;
    const xp_tree *tree;
    char prefix[PATH_MAX];
    size_t next;
    struct dirent entry;
} xp_directory;

/* As opendir, readdir and closedir. */
bool xp_directory_open(xp_directory *entries, const xp_tree *tree, const char *path);
const struct dirent *xp_directory_next(xp_directory *entries);
void xp_directory_close(xp_directory *entries);
