/* shelf.h: the runs that are in memory or on their way there, within one budget. Any thread may use it.
 *
 * Each is read by a thread of its own, so those who ask for it need not wait, and it can be cancelled. */
#pragma once

#include "logdir/catalog.h"
#include "model/timeline.h"

typedef struct xp_loaded xp_loaded;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed; /* a run has been read, released or cancelled */
    XP_VEC(xp_loaded *) loaded;
    uint64_t uses;
} xp_shelf;

void xp_shelf_init(xp_shelf *shelf);
void xp_shelf_free(xp_shelf *shelf); /* All runs must have been released. */

/* The catalog's one run, to be released; NULL on failure. If it is not there yet, this starts to read it, and empties
 * the catalog. `hosts` is NULL for the whole run, empty for its summaries, or else "a,b" of the summaries `merged`. */
xp_loaded *xp_shelf_take(xp_shelf *shelf, xp_catalog *run, const char *hosts, xp_loaded *merged, xp_error *err);
/* With all its hosts, if it is there, and without counting as a use. Otherwise NULL. */
xp_loaded *xp_shelf_borrow(xp_shelf *shelf, const xp_listing *run);
void xp_shelf_unload_idle(xp_shelf *shelf);
/* Those who wait for the run are refused, and so are those who come in the next moment. NULL stands for all. */
void xp_shelf_cancel(xp_shelf *shelf, const char *name);

/* If it is still being read, its timeline is then made unasked. */
void xp_loaded_expect_page(xp_loaded *loaded);
/* Until it has been read. After `seconds`, which may be INFINITY, it fails with XP_NOT_YET and says how far that is. */
bool xp_loaded_wait(xp_loaded *loaded, double seconds, xp_error *err);
void xp_loaded_release(xp_loaded *loaded); /* Accepts NULL. */

/* The rest are for a run that has been read. */
const xp_run *xp_loaded_run(const xp_loaded *loaded);
/* Changes with the run's files. Ids are the same in every load of one version. */
uint64_t xp_loaded_version(const xp_loaded *loaded);
/* Made on first use; NULL on failure. */
xp_timeline *xp_loaded_timeline(xp_loaded *loaded, xp_error *err);
