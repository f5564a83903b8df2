/* logdir.h: runs by name, each loaded once and shared, within one memory budget. Any thread may use it.
 * A name is only ever looked up among the runs that a scan found, so no request can name another path. */
#pragma once

#include "logdir/drops.h"
#include "model/timeline.h"

typedef struct xp_logdir xp_logdir;
typedef struct xp_loaded xp_loaded;

/* What `roots` point to must outlive it. Dropped files are listed with their runs. NULL when out of memory. */
xp_logdir *xp_logdir_new(const xp_root *roots, size_t count);
void xp_logdir_free(xp_logdir *logdir); /* Accepts NULL. All runs must have been released. */
const xp_root *xp_logdir_roots(const xp_logdir *logdir, size_t *count);
xp_drops *xp_logdir_drops(xp_logdir *logdir);

/* These fill an empty catalog, for the caller to free either way: with all runs as they are now, or with one.
 * A store that cannot be reached fails them only if no run is left to give. */
bool xp_logdir_list(xp_logdir *logdir, xp_catalog *out, xp_error *err);
bool xp_logdir_find(xp_logdir *logdir, const char *name, xp_catalog *out, xp_error *err);

/* The run as its files are now, to be released; NULL on failure. Requests that come while it loads wait for it. */
xp_loaded *xp_logdir_acquire(xp_logdir *logdir, const char *name, xp_error *err);
/* The same, but a large run comes as summaries (see summaries.h), or with `hosts`, "a,b", as just those hosts. */
xp_loaded *xp_logdir_acquire_light(xp_logdir *logdir, const char *name, const char *hosts, xp_error *err);
/* As that, but only if it is loaded or loading, and without counting as a use. Otherwise NULL. */
xp_loaded *xp_logdir_borrow(xp_logdir *logdir, const xp_listing *listing);
void xp_loaded_release(xp_loaded *loaded); /* Accepts NULL. */

const xp_run *xp_loaded_run(const xp_loaded *loaded);
/* Changes with the run's files. Ids are the same in every load of one version. */
uint64_t xp_loaded_version(const xp_loaded *loaded);
/* Made on first use; NULL on failure. */
xp_timeline *xp_loaded_timeline(xp_loaded *loaded, xp_error *err);
