/* scanner.h: what the two halves of the search for runs share: find_runs.c finds files, and folder_traces.c folders. */
#pragma once

#include "import/folder_formats.h"
#include "store/discovery/find_runs.h"
#include "store/discovery/tree.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

typedef struct {
    const char *path; /* below the root */
    bool through_link;
} folder;

typedef struct {
    xp_catalog *catalog;
    const xp_root *root;
    const xp_tree *tree;
    char real_root[PATH_MAX];
    XP_VEC(folder) pending;
    bool failed;
} scanner;

/* Which folder's run is being listed. */
typedef enum { XP_IN_PARENT, XP_IN_ITSELF } xp_placement;

/* If the folder at `name` below the root is a trace that belongs there, adds it to `run`. In itself, the result is the
 * format that claims it, wherever it belongs. */
const xp_folder_format *xp_add_folder_trace(scanner *self, xp_run_listing *run, const char *name,
                                            xp_placement placement);
/* Whether `place`, below the folder at `path`, would be part of such a trace. */
bool xp_is_part(const xp_folder_format *format, const char *path, const char *place);
/* If the root is part of a folder's trace, makes that folder the root. */
bool xp_widen_root(scanner *self);

static inline const char *keep(scanner *self, xp_text text) {
    const char *copy = xp_arena_text(&self->catalog->arena, text);
    self->failed |= !copy;
    return copy ? copy : "";
}

/* Either part may be empty. False if the result is too long. */
static inline bool join(char path[static PATH_MAX], const char *head, const char *tail) {
    const char *separator = *head && *tail && !xp_text_ends(xp_text_of(head), "/") ? "/" : "";
    return snprintf(path, PATH_MAX, "%s%s%s", head, separator, tail) < PATH_MAX;
}

static inline bool is_within(const char *path, const char *ancestor) {
    size_t length = strlen(ancestor);
    return strncmp(path, ancestor, length) == 0 && (!path[length] || path[length] == '/' || length == 1);
}

/* Why a link must not be followed, or NULL. `target` is NULL if it has none. */
static inline const char *refuse_link(const scanner *self, const char *target) {
    if (!target) return "is a link to a file that does not exist";
    return is_within(target, self->real_root)
               ? NULL
               : "is a link to outside the logdir; open its target itself, or copy it in";
}

/* A running capture's file changes several times a second, and loading it each time would leave nothing to look at. */
static inline void steady_if_live(const char *name, struct stat *status) {
    enum { LIVE_S = 2, RELOAD_S = 30 };
    time_t now = time(NULL);
    if (!xp_text_ends(xp_text_of(name), ".partial") || now - status->st_mtim.tv_sec > LIVE_S) return;
    status->st_size = status->st_size > 0;
    status->st_mtim = status->st_ctim = (struct timespec){.tv_sec = now / RELOAD_S};
}

static inline void count_file(xp_run_listing *run, const char *name, const struct stat *actual) {
    struct stat steadied = *actual, *status = &steadied;
    steady_if_live(name, status);
    const int64_t facts[] = {(int64_t)status->st_ino, status->st_size,        status->st_mtim.tv_sec,
                             status->st_mtim.tv_nsec, status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    run->signature +=
        xp_hash_pair(xp_text_hash(xp_text_of(name)), xp_text_hash((xp_text){(const char *)facts, sizeof facts}));
    run->size += (uint64_t)actual->st_size;
    run->modified = XP_MAX(run->modified, actual->st_mtim.tv_sec);
}

static inline int compare_files(const void *left, const void *right) {
    return strverscmp(((const xp_trace_file *)left)->name, ((const xp_trace_file *)right)->name);
}
