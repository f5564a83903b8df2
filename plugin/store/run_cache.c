#include "store/run_cache.h"

#include "base/stopwatch.h"
#include "bridge/python_helper.h"
#include "model/selection.h"
#include "store/memory_budget.h"
#include "store/remote/object_store.h"
#include "store/summaries/summaries.h"

#include <malloc.h>

/* Requests that were sent before a cancel must not start the reading again. */
#define CANCEL_SECONDS 1.0
/* The page lets go of a run between one request and the next. */
#define POLL_SECONDS 0.5
/* Two runs may each be waiting for the other's memory. */
#define ROOM_SECONDS 30.0

struct xp_cached_run {
    xp_loading loading; /* first, so that its hook leads back here */
    xp_run_cache *cache;
    xp_catalog catalog;
    char *hosts;
    pthread_t reader;
    xp_cached_run *merged; /* this and the next three are the reader's, until it is done */
    xp_lease lease;
    xp_run *run;
    xp_error failure;

    /* Guarded by the cache's lock: */
    size_t users, bytes;
    uint64_t last_use; /* 0 once it is out of date: it is never found again, and goes when it is idle */
    double cancelled_at, polled_at;
    bool is_done, wants_timeline;
    bool has_reader; /* which goes on to the timeline after it is done */

    pthread_mutex_t making_timeline;
    xp_timeline *timeline;
};

static const xp_run_listing *listing_of(const xp_cached_run *loaded) { return loaded->catalog.runs.items; }

void xp_run_cache_init(xp_run_cache *cache) {
    *cache = (xp_run_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&cache->changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* False once the deadline has passed. */
static bool await_change(xp_run_cache *cache, double deadline) {
    if (isinf(deadline)) return pthread_cond_wait(&cache->changed, &cache->lock) == 0;
    struct timespec until = {(time_t)deadline, (long)(fmod(deadline, 1) * 1e9)};
    return pthread_cond_timedwait(&cache->changed, &cache->lock, &until) == 0;
}

static void unload(xp_run_cache *cache, size_t index) {
    xp_cached_run *loaded = cache->loaded.items[index];
    cache->loaded.items[index] = cache->loaded.items[--cache->loaded.count];
    pthread_join(loaded->reader, NULL);
    xp_timeline_free(loaded->timeline);
    xp_run_free(loaded->run);
    xp_lease_close(&loaded->lease);
    xp_catalog_free(&loaded->catalog);
    free(loaded->hosts);
    free(loaded);
    malloc_trim(0);
}

void xp_run_cache_free(xp_run_cache *cache) {
    xp_run_cache_cancel(cache, NULL);
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < cache->loaded.count;)
        if (cache->loaded.items[i++]->has_reader) {
            await_change(cache, INFINITY);
            i = 0;
        }
    pthread_mutex_unlock(&cache->lock);
    while (cache->loaded.count) unload(cache, 0);
    free((void *)cache->loaded.items);
    pthread_cond_destroy(&cache->changed);
}

static bool is_idle(const xp_cached_run *loaded) {
    return !loaded->users && !loaded->has_reader &&
           (!loaded->last_use || xp_seconds() > loaded->polled_at + POLL_SECONDS);
}

/* Unloads idle runs: those that are out of date, then the least recently used until the rest fit, if they can. */
static bool fit_into(xp_run_cache *cache, size_t budget) {
    for (;;) {
        size_t bytes = 0, victim = SIZE_MAX;
        for (size_t i = 0; i < cache->loaded.count; i++) {
            const xp_cached_run *loaded = cache->loaded.items[i];
            bytes += loaded->bytes;
            if (!is_idle(loaded)) continue;
            if (victim == SIZE_MAX || loaded->last_use < cache->loaded.items[victim]->last_use) victim = i;
        }
        if (victim == SIZE_MAX || (cache->loaded.items[victim]->last_use && bytes <= budget)) return bytes <= budget;
        unload(cache, victim);
    }
}

static bool make_room(xp_loading *loading, xp_error *err) {
    xp_cached_run *loaded = (xp_cached_run *)loading;
    xp_run_cache *cache = loaded->cache;
    if (!xp_check_budget(loading, err)) return false;
    double deadline = xp_seconds() + ROOM_SECONDS;
    bool fits;
    pthread_mutex_lock(&cache->lock);
    size_t more = loading->reserved - loaded->bytes;
    while (!(fits = fit_into(cache, xp_memory_budget() - more)) && !loading->is_cancelled && xp_seconds() < deadline) {
        xp_loading_begin_stage("waiting for the memory of other runs", 0);
        await_change(cache, xp_seconds() + POLL_SECONDS);
    }
    if (fits) loaded->bytes = loading->reserved;
    pthread_mutex_unlock(&cache->lock);
    return fits || xp_fail(err, XP_OVER_BUDGET,
                           "the run needs about %zu MB of memory, which other runs in use leave no room for",
                           loading->reserved / 1000000);
}

static xp_run *read_run(xp_cached_run *loaded, xp_error *err) {
    const xp_run_listing *listing = listing_of(loaded);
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
static void prepare_timeline(xp_cached_run *loaded) {
    pthread_mutex_unlock(&loaded->cache->lock);
    xp_cached_run_timeline(loaded, &(xp_error){0});
    malloc_trim(0);
    pthread_mutex_lock(&loaded->cache->lock);
}

static void *load(void *argument) {
    xp_cached_run *loaded = argument;
    xp_run_cache *cache = loaded->cache;
    xp_loading_adopt(&loaded->loading);
    loaded->run = read_run(loaded, &loaded->failure);
    size_t bytes = loaded->run ? xp_run_bytes(loaded->run) : 0;
    /* A reader that cannot tell its need beforehand gets more room the next time. */
    bool ran_out = !loaded->run && loaded->failure.code == XP_NO_MEMORY;
    if (ran_out) xp_explain_shortage(&loaded->failure);
    pthread_mutex_lock(&cache->lock);
    loaded->bytes = bytes;
    if (loaded->merged) loaded->merged->users--;
    fit_into(cache, ran_out ? 0 : xp_memory_budget());
    loaded->is_done = true;
    pthread_cond_broadcast(&cache->changed);
    if (loaded->run && loaded->wants_timeline && !loaded->loading.is_cancelled) prepare_timeline(loaded);
    loaded->has_reader = false;
    pthread_cond_broadcast(&cache->changed);
    pthread_mutex_unlock(&cache->lock);
    return NULL;
}

static xp_cached_run *start(xp_run_cache *cache, xp_catalog *run, const char *hosts, xp_cached_run *merged) {
    xp_cached_run *loaded = malloc(sizeof *loaded);
    char *own_hosts = hosts ? strdup(hosts) : NULL;
    if (loaded && (own_hosts || !hosts) && xp_vec_reserve(&cache->loaded, cache->loaded.count + 1)) {
        *loaded = (xp_cached_run){{.make_room = make_room},
                                  cache,
                                  *run,
                                  own_hosts,
                                  .merged = merged,
                                  .has_reader = true,
                                  .making_timeline = PTHREAD_MUTEX_INITIALIZER};
        if (pthread_create(&loaded->reader, NULL, load, loaded) == 0) {
            if (merged) merged->users++;
            *run = (xp_catalog){0};
            return cache->loaded.items[cache->loaded.count++] = loaded;
        }
    }
    free(own_hosts);
    free(loaded);
    return NULL;
}

/* Marks what it finds to be out of date. */
static bool is_current(xp_cached_run *loaded, const xp_run_listing *run) {
    if (!loaded->last_use || strcmp(listing_of(loaded)->name, run->name) != 0) return false;
    if (listing_of(loaded)->signature != run->signature ||
        (loaded->loading.is_cancelled && xp_seconds() > loaded->cancelled_at + CANCEL_SECONDS))
        loaded->last_use = 0;
    return loaded->last_use;
}

xp_cached_run *xp_run_cache_acquire(xp_run_cache *cache, xp_catalog *run, const char *hosts, xp_cached_run *merged,
                                    xp_error *err) {
    pthread_mutex_lock(&cache->lock);
    xp_cached_run *found = NULL;
    for (size_t i = 0; i < cache->loaded.count; i++) {
        xp_cached_run *loaded = cache->loaded.items[i];
        if (!is_current(loaded, run->runs.items)) continue;
        if (hosts && loaded->hosts ? strcmp(hosts, loaded->hosts) == 0 : hosts == loaded->hosts) found = loaded;
    }
    if (found || (found = start(cache, run, hosts, merged))) {
        found->users++;
        found->last_use = ++cache->uses;
    }
    fit_into(cache, SIZE_MAX);
    pthread_mutex_unlock(&cache->lock);
    return found ? found : (xp_fail_memory(err), NULL);
}

xp_cached_run *xp_run_cache_borrow(xp_run_cache *cache, const xp_run_listing *run) {
    pthread_mutex_lock(&cache->lock);
    xp_cached_run *found = NULL;
    for (size_t i = 0; i < cache->loaded.count; i++) {
        xp_cached_run *loaded = cache->loaded.items[i];
        bool has_all_hosts = !loaded->hosts || !*loaded->hosts;
        if (has_all_hosts && is_current(loaded, run) && !loaded->loading.is_cancelled) found = loaded;
    }
    if (found) found->users++;
    pthread_mutex_unlock(&cache->lock);
    return found;
}

void xp_run_cache_unload_idle(xp_run_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    fit_into(cache, 0);
    pthread_mutex_unlock(&cache->lock);
}

void xp_run_cache_cancel(xp_run_cache *cache, const char *name) {
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < cache->loaded.count; i++) {
        xp_cached_run *loaded = cache->loaded.items[i];
        if (loaded->is_done || (name && strcmp(listing_of(loaded)->name, name) != 0)) continue;
        loaded->cancelled_at = xp_seconds();
        loaded->loading.is_cancelled = true;
    }
    pthread_cond_broadcast(&cache->changed);
    pthread_mutex_unlock(&cache->lock);
}

void xp_cached_run_expect_page(xp_cached_run *loaded) {
    pthread_mutex_lock(&loaded->cache->lock);
    loaded->wants_timeline = true;
    pthread_mutex_unlock(&loaded->cache->lock);
}

static bool tell_progress(const xp_cached_run *loaded, xp_error *err) {
    xp_buffer text = {0};
    if (!loaded->loading.total) xp_helper_progress(&text);
    if (!text.size) xp_loading_describe(&loaded->loading, &text);
    xp_error_set(err, XP_NOT_YET, "%s", xp_buffer_string(&text));
    xp_buffer_free(&text);
    return false;
}

bool xp_cached_run_wait(xp_cached_run *loaded, double seconds, xp_error *err) {
    xp_run_cache *cache = loaded->cache;
    double deadline = xp_seconds() + seconds;
    pthread_mutex_lock(&cache->lock);
    while (!loaded->is_done && !loaded->loading.is_cancelled && await_change(cache, deadline)) continue;
    if (isfinite(seconds)) loaded->polled_at = xp_seconds();
    bool is_cancelled = loaded->loading.is_cancelled, is_done = loaded->is_done;
    if (!is_cancelled && is_done && !loaded->run) loaded->last_use = 0; /* the cause may pass */
    pthread_mutex_unlock(&cache->lock);
    if (is_cancelled) return xp_fail(err, XP_CANCELLED, "Reading it was cancelled.");
    if (!is_done) return tell_progress(loaded, err);
    if (!loaded->run) *err = loaded->failure;
    return loaded->run;
}

void xp_cached_run_release(xp_cached_run *loaded) {
    if (!loaded) return;
    xp_run_cache *cache = loaded->cache;
    pthread_mutex_lock(&cache->lock);
    if (!--loaded->users) pthread_cond_broadcast(&cache->changed);
    fit_into(cache, SIZE_MAX);
    pthread_mutex_unlock(&cache->lock);
}

const xp_run *xp_cached_run_model(const xp_cached_run *loaded) { return loaded->run; }

uint64_t xp_cached_run_version(const xp_cached_run *loaded) { return listing_of(loaded)->signature; }

xp_timeline *xp_cached_run_timeline(xp_cached_run *loaded, xp_error *err) {
    pthread_mutex_lock(&loaded->making_timeline);
    if (!loaded->timeline) loaded->timeline = xp_timeline_new(loaded->run, err);
    xp_timeline *timeline = loaded->timeline;
    pthread_mutex_unlock(&loaded->making_timeline);
    return timeline;
}
