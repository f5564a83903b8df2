/* run_cache.h: the runs that are in memory or on their way there, within one budget. Any thread may use it.
 *
 * Each is read by a thread of its own, so those who ask for it need not wait, and it can be cancelled. */
#pragma once

#include "store/discovery/find_runs.h"
#include "timeline/timeline.h"

typedef struct xp_cached_run xp_cached_run;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed; /* a run has been read, released or cancelled */
    XP_VEC(xp_cached_run *) loaded;
    uint64_t uses;
} xp_run_cache;

void xp_run_cache_init(xp_run_cache *cache);
void xp_run_cache_free(xp_run_cache *cache); /* All runs must have been released. */

/* The catalog's one run, to be released; NULL on failure. If it is not there yet, this starts to read it, and empties
 * the catalog. `hosts` is NULL for the whole run, empty for its summaries, or else "a,b" of the summaries `merged`. */
xp_cached_run *xp_run_cache_acquire(xp_run_cache *cache, xp_catalog *run, const char *hosts, xp_cached_run *merged,
                                    xp_error *err);
/* With all its hosts, if it is there, and without counting as a use. Otherwise NULL. */
xp_cached_run *xp_run_cache_borrow(xp_run_cache *cache, const xp_run_listing *run);
void xp_run_cache_unload_idle(xp_run_cache *cache);
/* Those who wait for the run are refused, and so are those who come in the next moment. NULL stands for all. */
void xp_run_cache_cancel(xp_run_cache *cache, const char *name);

/* If it is still being read, its timeline is then made unasked. */
void xp_cached_run_expect_page(xp_cached_run *loaded);
/* Until it has been read. After `seconds`, which may be INFINITY, it fails with XP_NOT_YET and says how far that is. */
bool xp_cached_run_wait(xp_cached_run *loaded, double seconds, xp_error *err);
void xp_cached_run_release(xp_cached_run *loaded); /* Accepts NULL. */

/* The rest are for a run that has been read. */
const xp_run *xp_cached_run_model(const xp_cached_run *loaded);
/* Changes with the run's files. Ids are the same in every load of one version. */
uint64_t xp_cached_run_version(const xp_cached_run *loaded);
/* Made on first use; NULL on failure. */
xp_timeline *xp_cached_run_timeline(xp_cached_run *loaded, xp_error *err);
