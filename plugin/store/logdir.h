/* logdir.h: runs by name, each loaded once and shared. Any thread may use it.
 * A name is only ever looked up among the runs that a scan found, so no request can name another path. */
#pragma once

#include "store/run_cache.h"

typedef struct xp_logdir xp_logdir;

/* What `roots` point to must outlive it. NULL when out of memory. */
xp_logdir *xp_logdir_new(const xp_root *roots, size_t count);
/* The same runs and the uploaded ones too, loaded once for both. Free it before `whole`. NULL when out of memory. */
xp_logdir *xp_logdir_with_uploads(xp_logdir *whole, xp_root uploads);
void xp_logdir_free(xp_logdir *logdir); /* Accepts NULL. All runs must have been released. */
const xp_root *xp_logdir_roots(const xp_logdir *logdir, size_t *count);
xp_run_cache *xp_logdir_run_cache(xp_logdir *logdir);

/* These fill an empty catalog, for the caller to free either way: with all runs as they are now, or with one.
 * A store that cannot be reached fails them only if no run is left to give. */
bool xp_logdir_list(xp_logdir *logdir, xp_catalog *out, xp_error *err);
bool xp_logdir_find(xp_logdir *logdir, const char *name, xp_catalog *out, xp_error *err);

typedef struct {
    double timeout_seconds; /* see xp_cached_run_wait */
    bool is_for_page;       /* which draws a timeline, and of a large run takes summaries: see summaries.h */
    const char *hosts;      /* or in their place just these hosts, "a,b" */
} xp_load_options;

/* The run as its files are now, to be released; NULL on failure. */
xp_cached_run *xp_logdir_acquire(xp_logdir *logdir, const char *name, xp_load_options options, xp_error *err);
