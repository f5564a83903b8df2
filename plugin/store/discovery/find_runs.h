/* find_runs.h: finding runs. A run is a folder with trace files in it, at any depth, or a trace file given by itself.
 * A folder that a format claims counts as one trace file: see import/folder_formats.h. */
#pragma once

#include "import/formats.h"

#include <stdio.h>

typedef struct xp_remote xp_remote;

/* Keeps a store's files in the cache until it is closed, or the process ends. All zeros is none. */
typedef struct {
    FILE *file;
} xp_lease;

typedef struct {
    const char *name;      /* put before its runs' names, or NULL */
    const char *path;      /* need not exist yet */
    xp_remote *remote;     /* if the path is a URL: see object_store.h */
    const char *scheduler; /* the address of a Dask cluster that summarises its runs, or NULL */
    bool is_dropped;       /* see uploads.h */
} xp_root;

typedef struct {
    const char *name;
    const xp_root *root;
    const char *folder; /* below the root; empty for the root itself */
    XP_VEC(xp_trace_file) files;
    size_t closed_count;      /* of those: the ones that a vendor's tool must convert first */
    uint64_t size, signature; /* the signature changes when any file does */
    int64_t modified;         /* Unix seconds */
    const char *place;        /* its real path or URL; the same whichever root it is found from */
} xp_run_listing;

/* All zeros is an empty one. */
typedef struct {
    XP_VEC(xp_run_listing) runs;  /* newest first; then those with only closed files, and dropped ones */
    XP_VEC(const char *) outside; /* links to folders outside the root, which are not followed */
    xp_error unreachable;         /* why a store was not listed, if its code is set */
    xp_lease lease;               /* for a caller that fetches one of its runs */
    xp_arena arena;
} xp_catalog;

/* Each adds to the catalog, and is false when out of memory. What cannot be listed is passed over. */
bool xp_catalog_scan(xp_catalog *catalog, const xp_root *roots, size_t count);
/* Lists one known run again, if it is still there. */
bool xp_catalog_refresh(xp_catalog *catalog, const xp_run_listing *known);
void xp_catalog_free(xp_catalog *catalog);

const xp_run_listing *xp_catalog_find(const xp_catalog *catalog, const char *name);
