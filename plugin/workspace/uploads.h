/* uploads.h: files that were dropped on the page. They are copied into a root of their own in the cache, one for each
 * logdir, and never into the logdir. A drop grows in a hidden folder there, piece by piece, and shows once it is whole.
 * Any thread may use these. */
#pragma once

#include "workspace/trash.h"

#include <limits.h>
#include <stdatomic.h>

typedef struct {
    char path[PATH_MAX];  /* empty if there is no cache */
    xp_root root;         /* at that path */
    _Atomic int64_t room; /* the bytes that may still be written, as of the last drop to begin */
} xp_uploads;

enum { XP_UPLOAD_ID_SIZE = 8 };

/* Returns the root, which borrows from `drops`. Nothing is made until the first drop. */
xp_root xp_uploads_init(xp_uploads *uploads, const xp_root *roots, size_t count);

/* Fails unless `size` more bytes fit in XPLAINER_CACHE_MB. Empties as much of the drops' trash as that takes. */
bool xp_upload_begin(xp_uploads *uploads, int64_t size, char id[static XP_UPLOAD_ID_SIZE], xp_error *err);
/* `file` is a path within the drop. A piece may come twice, but may leave no gap. */
bool xp_upload_write(xp_uploads *uploads, const char *id, const char *file, int64_t offset, xp_text piece,
                     xp_error *err);
/* Gives the drop a folder below the root: `title`, with a number if that is taken. */
bool xp_upload_finish(xp_uploads *uploads, const char *id, const char *title, char folder_name[static PATH_MAX],
                      xp_error *err);
bool xp_upload_abandon(xp_uploads *uploads, const char *id, xp_error *err);

/* Moves one dropped run to the drops' own trash. Files that are part of no run are deleted with their drop's last. */
bool xp_upload_trash(xp_uploads *uploads, const xp_run_listing *run, xp_trash_receipt *receipt, xp_error *err);
/* Whether the run is part of the drop that has this folder. */
bool xp_upload_holds(const char *folder_name, const xp_run_listing *run);
/* Deletes the whole drop that has this folder, which must be one that a scan or xp_upload_finish gave. */
bool xp_upload_remove(xp_uploads *uploads, const char *folder_name, xp_error *err);
