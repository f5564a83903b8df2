/* trash.h: deleting a run by moving its files to .xplainer-trash in its root, and moving them back.
 *
 * An entry there is a folder that holds the run's `name` and its `files`, each at the path that it had below the root.
 * Every path is walked from the root without following a link, and no file is ever unlinked or replaced. */
#pragma once

#include "store/discovery/find_runs.h"

#include <limits.h>

#define XP_TRASH ".xplainer-trash"

typedef struct {
    const xp_root *root;
    const char *entry; /* its folder's name */
    const char *name;
    int64_t deleted; /* Unix seconds */
    uint64_t size;
} xp_trashed;

/* All zeros is an empty one. */
typedef struct {
    XP_VEC(xp_trashed) runs; /* the latest first */
    xp_arena arena;
} xp_trash;

/* Adds to the list; free it either way. What cannot be read is passed over. */
bool xp_trash_list(xp_trash *trash, const xp_root *roots, size_t count, xp_error *err);
void xp_trash_free(xp_trash *trash);

/* An entry's files, found as a run. Its `folder` is the one that it had in the root. It must not be moved. */
typedef struct {
    char path[PATH_MAX];
    xp_root root;
    xp_catalog catalog;
} xp_trash_scan;

/* False when out of memory. Free the catalog either way. */
bool xp_trash_scan_entry(const xp_trashed *run, xp_trash_scan *out);

/* Where a run went. */
typedef struct {
    char entry[NAME_MAX];
    char file[PATH_MAX]; /* the whole path of one of its files */
} xp_trash_receipt;

/* Each moves all of the files or none. A run is never restored into a folder that holds another. */
bool xp_trash_put(const xp_run_listing *run, xp_trash_receipt *receipt, xp_error *err);
bool xp_trash_restore(const xp_trashed *run, xp_error *err);
