#include "logdir/shelf.h"

#include "base/stopwatch.h"
#include "logdir/budget.h"
#include "logdir/errand.h"
#include "logdir/remote.h"
#include "logdir/summaries.h"
#include "model/selection.h"

#include <malloc.h>

/* Requests that were sent before a cancel must not start the reading again. */
#define CANCEL_SECONDS 1.0
/* The page lets go of a run between one request and the next. */
#define POLL_SECONDS 0.5
/* Two runs may each be waiting for the other's memory. */
#define ROOM_SECONDS 30.0

struct xp_loaded {
    xp_loading loading; /* first, so that its hook leads back here */
    xp_shelf *shelf;
    xp_catalog catalog;
    char *hosts;
    pthread_t reader;
    xp_loaded *merged; /* this and the next three are the reader's, until it is done */
    xp_lease lease;
    xp_run *run;
    xp_error failure;

    /* Guarded by the shelf's lock: */
    size_t users, bytes;
    uint64_t last_use; /* 0 once it is out of date: it is never found again, and goes when it is idle */
    double cancelled_at, polled_at;
    bool is_done, wants_timeline;
    bool has_reader; /* which goes on to the timeline after it is done */

    pthread_mutex_t making_timeline;
    xp_timeline *timeline;
};

static const xp_listing *listing_of(const xp_loaded *loaded) { return loaded->catalog.runs.items; }

void xp_shelf_init(xp_shelf *shelf) {
    *shelf = (xp_shelf){.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&shelf->changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* False once the deadline has passed. */
static bool await_change(xp_shelf *shelf, double deadline) {
    if (isinf(deadline)) return pthread_cond_wait(&shelf->changed, &shelf->lock) == 0;
    struct timespec until = {(time_t)deadline, (long)(fmod(deadline, 1) * 1e9)};
    return pthread_cond_timedwait(&shelf->changed, &shelf->lock, &until) == 0;
}

static void unload(xp_shelf *shelf, size_t index) {
    xp_loaded *loaded = shelf->loaded.items[index];
    shelf->loaded.items[index] = shelf->loaded.items[--shelf->loaded.count];
    pthread_join(loaded->reader, NULL);
    xp_timeline_free(loaded->timeline);
    xp_run_free(loaded->run);
    xp_lease_close(&loaded->lease);
    xp_catalog_free(&loaded->catalog);
    free(loaded->hosts);
    free(loaded);
    malloc_trim(0);
}

void xp_shelf_free(xp_shelf *shelf) {
    xp_shelf_cancel(shelf, NULL);
    pthread_mutex_lock(&shelf->lock);
    for (size_t i = 0; i < shelf->loaded.count;)
        if (shelf->loaded.items[i++]->has_reader) await_change(shelf, INFINITY), i = 0;
    pthread_mutex_unlock(&shelf->lock);
    while (shelf->loaded.count) unload(shelf, 0);
    free((void *)shelf->loaded.items);
    pthread_cond_destroy(&shelf->changed);
}

static bool is_idle(const xp_loaded *loaded) {
    return !loaded->users && !loaded->has_reader &&
           (!loaded->last_use || xp_seconds() > loaded->polled_at + POLL_SECONDS);
}

/* Unloads idle runs: those that are out of date, then the least recently used until the rest fit, if they can. */
static bool fit_into(xp_shelf *shelf, size_t budget) {
    for (;;) {
        size_t bytes = 0, victim = SIZE_MAX;
        for (size_t i = 0; i < shelf->loaded.count; i++) {
            const xp_loaded *loaded = shelf->loaded.items[i];
            bytes += loaded->bytes;
            if (!is_idle(loaded)) continue;
            if (victim == SIZE_MAX || loaded->last_use < shelf->loaded.items[victim]->last_use) victim = i;
        }
        if (victim == SIZE_MAX || (shelf->loaded.items[victim]->last_use && bytes <= budget)) return bytes <= budget;
        unload(shelf, victim);
    }
}

static bool make_room(xp_loading *loading, xp_error *err) {
    xp_loaded *loaded = (xp_loaded *)loading;
    xp_shelf *shelf = loaded->shelf;
    if (!xp_check_budget(loading, err)) return false;
    double deadline = xp_seconds() + ROOM_SECONDS;
    bool fits;
    pthread_mutex_lock(&shelf->lock);
    size_t more = loading->reserved - loaded->bytes;
    while (!(fits = fit_into(shelf, xp_memory_budget() - more)) && !loading->is_cancelled && xp_seconds() < deadline) {
        xp_loading_begin_stage("waiting for the memory of other runs", 0);
        await_change(shelf, xp_seconds() + POLL_SECONDS);
    }
    if (fits) loaded->bytes = loading->reserved;
    pthread_mutex_unlock(&shelf->lock);
    return fits ||
           xp_fail(err, XP_NO_MEMORY, "the run needs about %zu MB of memory, which other runs in use leave no room for",
                   loading->reserved / 1000000);
}

static xp_run *read_run(xp_loaded *loaded, xp_error *err) {
    const xp_listing *listing = listing_of(loaded);
    if (!loaded->hosts) return xp_read_whole(listing, &loaded->lease, err);
    if (!loaded->merged) return xp_read_summaries(listing, NULL, err);
    const xp_run *merged = loaded->merged->run;
    xp_selection chosen;
    bool ok = xp_selection_parse(&chosen, merged, &(xp_selection_text){.hosts = loaded->hosts}, err);
    xp_run *run = ok ? xp_read_chosen(listing, merged, chosen.hosts, &loaded->lease, err) : NULL;
    xp_selection_free(&chosen);
    return run;
}

/* Much of this work is serial, so it is best done beside the first tables. */
static void prepare_timeline(xp_loaded *loaded) {
    pthread_mutex_unlock(&loaded->shelf->lock);
    xp_loaded_timeline(loaded, &(xp_error){0});
    malloc_trim(0);
    pthread_mutex_lock(&loaded->shelf->lock);
}

static void *load(void *argument) {
    xp_loaded *loaded = argument;
    xp_shelf *shelf = loaded->shelf;
    xp_loading_adopt(&loaded->loading);
    loaded->run = read_run(loaded, &loaded->failure);
    size_t bytes = loaded->run ? xp_run_bytes(loaded->run) : 0;
    /* A reader that cannot tell its need beforehand gets more room the next time. */
    bool ran_out = !loaded->run && xp_is_shortage(&loaded->failure);
    if (ran_out) xp_explain_shortage(&loaded->failure);
    pthread_mutex_lock(&shelf->lock);
    loaded->bytes = bytes;
    if (loaded->merged) loaded->merged->users--;
    fit_into(shelf, ran_out ? 0 : xp_memory_budget());
    loaded->is_done = true;
    pthread_cond_broadcast(&shelf->changed);
    if (loaded->run && loaded->wants_timeline && !loaded->loading.is_cancelled) prepare_timeline(loaded);
    loaded->has_reader = false;
    pthread_cond_broadcast(&shelf->changed);
    pthread_mutex_unlock(&shelf->lock);
    return NULL;
}

static xp_loaded *start(xp_shelf *shelf, xp_catalog *run, const char *hosts, xp_loaded *merged) {
    xp_loaded *loaded = malloc(sizeof *loaded);
    char *own_hosts = hosts ? strdup(hosts) : NULL;
    if (loaded && (own_hosts || !hosts) && xp_vec_reserve(&shelf->loaded, shelf->loaded.count + 1)) {
        *loaded = (xp_loaded){{.make_room = make_room},
                              shelf,
                              *run,
                              own_hosts,
                              .merged = merged,
                              .has_reader = true,
                              .making_timeline = PTHREAD_MUTEX_INITIALIZER};
        if (pthread_create(&loaded->reader, NULL, load, loaded) == 0) {
            if (merged) merged->users++;
            *run = (xp_catalog){0};
            return shelf->loaded.items[shelf->loaded.count++] = loaded;
        }
    }
    free(own_hosts);
    free(loaded);
    return NULL;
}

/* Marks what it finds to be out of date. */
static bool is_current(xp_loaded *loaded, const xp_listing *run) {
    if (!loaded->last_use || strcmp(listing_of(loaded)->name, run->name) != 0) return false;
    if (listing_of(loaded)->signature != run->signature ||
        (loaded->loading.is_cancelled && xp_seconds() > loaded->cancelled_at + CANCEL_SECONDS))
        loaded->last_use = 0;
    return loaded->last_use;
}

xp_loaded *xp_shelf_take(xp_shelf *shelf, xp_catalog *run, const char *hosts, xp_loaded *merged, xp_error *err) {
    pthread_mutex_lock(&shelf->lock);
    xp_loaded *found = NULL;
    for (size_t i = 0; i < shelf->loaded.count; i++) {
        xp_loaded *loaded = shelf->loaded.items[i];
        if (!is_current(loaded, run->runs.items)) continue;
        if (hosts && loaded->hosts ? strcmp(hosts, loaded->hosts) == 0 : hosts == loaded->hosts) found = loaded;
    }
    if (found || (found = start(shelf, run, hosts, merged))) {
        found->users++;
        found->last_use = ++shelf->uses;
    }
    fit_into(shelf, SIZE_MAX);
    pthread_mutex_unlock(&shelf->lock);
    return found ? found : (xp_fail_memory(err), NULL);
}

xp_loaded *xp_shelf_borrow(xp_shelf *shelf, const xp_listing *run) {
    pthread_mutex_lock(&shelf->lock);
    xp_loaded *found = NULL;
    for (size_t i = 0; i < shelf->loaded.count; i++) {
        xp_loaded *loaded = shelf->loaded.items[i];
        bool has_all_hosts = !loaded->hosts || !*loaded->hosts;
        if (has_all_hosts && is_current(loaded, run) && !loaded->loading.is_cancelled) found = loaded;
    }
    if (found) found->users++;
    pthread_mutex_unlock(&shelf->lock);
    return found;
}

void xp_shelf_unload_idle(xp_shelf *shelf) {
    pthread_mutex_lock(&shelf->lock);
    fit_into(shelf, 0);
    pthread_mutex_unlock(&shelf->lock);
}

void xp_shelf_cancel(xp_shelf *shelf, const char *name) {
    pthread_mutex_lock(&shelf->lock);
    for (size_t i = 0; i < shelf->loaded.count; i++) {
        xp_loaded *loaded = shelf->loaded.items[i];
        if (loaded->is_done || (name && strcmp(listing_of(loaded)->name, name) != 0)) continue;
        loaded->cancelled_at = xp_seconds();
        loaded->loading.is_cancelled = true;
    }
    pthread_cond_broadcast(&shelf->changed);
    pthread_mutex_unlock(&shelf->lock);
}

void xp_loaded_expect_page(xp_loaded *loaded) {
    pthread_mutex_lock(&loaded->shelf->lock);
    loaded->wants_timeline = true;
    pthread_mutex_unlock(&loaded->shelf->lock);
}

static bool tell_progress(const xp_loaded *loaded, xp_error *err) {
    xp_buffer text = {0};
    if (!loaded->loading.total) xp_errand_progress(&text);
    if (!text.size) xp_loading_describe(&loaded->loading, &text);
    xp_error_set(err, XP_NOT_YET, "%s", xp_buffer_string(&text));
    xp_buffer_free(&text);
    return false;
}

bool xp_loaded_wait(xp_loaded *loaded, double seconds, xp_error *err) {
    xp_shelf *shelf = loaded->shelf;
    double deadline = xp_seconds() + seconds;
    pthread_mutex_lock(&shelf->lock);
    while (!loaded->is_done && !loaded->loading.is_cancelled && await_change(shelf, deadline)) continue;
    if (isfinite(seconds)) loaded->polled_at = xp_seconds();
    bool is_cancelled = loaded->loading.is_cancelled, is_done = loaded->is_done;
    if (!is_cancelled && is_done && !loaded->run) loaded->last_use = 0; /* the cause may pass */
    pthread_mutex_unlock(&shelf->lock);
    if (is_cancelled) return xp_fail(err, XP_CANCELLED, "Reading it was cancelled.");
    if (!is_done) return tell_progress(loaded, err);
    if (!loaded->run) *err = loaded->failure;
    return loaded->run;
}

void xp_loaded_release(xp_loaded *loaded) {
    if (!loaded) return;
    xp_shelf *shelf = loaded->shelf;
    pthread_mutex_lock(&shelf->lock);
    if (!--loaded->users) pthread_cond_broadcast(&shelf->changed);
    fit_into(shelf, SIZE_MAX);
    pthread_mutex_unlock(&shelf->lock);
}

const xp_run *xp_loaded_run(const xp_loaded *loaded) { return loaded->run; }

uint64_t xp_loaded_version(const xp_loaded *loaded) { return listing_of(loaded)->signature; }

xp_timeline *xp_loaded_timeline(xp_loaded *loaded, xp_error *err) {
    pthread_mutex_lock(&loaded->making_timeline);
    if (!loaded->timeline) loaded->timeline = xp_timeline_new(loaded->run, err);
    xp_timeline *timeline = loaded->timeline;
    pthread_mutex_unlock(&loaded->making_timeline);
    return timeline;
}
