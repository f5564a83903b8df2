#include "logdir/logdir.h"

#include "logdir/budget.h"
#include "logdir/remote.h"
#include "logdir/summaries.h"
#include "model/selection.h"

struct xp_loaded {
    xp_logdir *logdir;
    char *name;
    char *hosts; /* NULL for the whole run, and empty for its summaries */
    uint64_t signature;
    size_t users, bytes; /* these and the next are guarded by the logdir's lock */
    uint64_t last_use;   /* 0 once it is out of date */
    pthread_mutex_t making, making_timeline;
    xp_lease lease;
    xp_run *run;
    xp_error failure;
    xp_timeline *timeline;
};

struct xp_logdir {
    size_t root_count, budget;
    pthread_mutex_t catalog_lock, lock;
    xp_catalog catalog; /* where runs were last seen */
    XP_VEC(xp_loaded *) loaded;
    uint64_t uses;
    xp_drops drops;
    xp_root roots[]; /* the user's, and then one more for the drops */
};

xp_logdir *xp_logdir_new(const xp_root *roots, size_t count) {
    xp_logdir *logdir = malloc(sizeof *logdir + (count + 1) * sizeof *roots);
    if (!logdir) return NULL;
    *logdir = (xp_logdir){count, xp_memory_budget(), PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < count; i++) logdir->roots[i] = roots[i];
    logdir->roots[count] = xp_drops_init(&logdir->drops, roots, count);
    return logdir;
}

static void unload(xp_logdir *logdir, size_t index) {
    xp_loaded *loaded = logdir->loaded.items[index];
    logdir->loaded.items[index] = logdir->loaded.items[--logdir->loaded.count];
    xp_timeline_free(loaded->timeline);
    xp_run_free(loaded->run);
    xp_lease_close(&loaded->lease);
    free(loaded->name);
    free(loaded->hosts);
    free(loaded);
}

void xp_logdir_free(xp_logdir *logdir) {
    if (!logdir) return;
    while (logdir->loaded.count) unload(logdir, 0);
    free((void *)logdir->loaded.items);
    xp_catalog_free(&logdir->catalog);
    free(logdir);
}

const xp_root *xp_logdir_roots(const xp_logdir *logdir, size_t *count) {
    *count = logdir->root_count;
    return logdir->roots;
}

xp_drops *xp_logdir_drops(xp_logdir *logdir) { return &logdir->drops; }

static bool scan(const xp_logdir *logdir, xp_catalog *out) {
    return xp_catalog_scan(out, logdir->roots, logdir->root_count + 1);
}

static void list_stores(const xp_logdir *logdir, bool is_urgent, xp_catalog *out) {
    for (size_t i = 0; i < logdir->root_count; i++) xp_remote_list(&logdir->roots[i], is_urgent, &out->unreachable);
}

static bool check_reached(const xp_catalog *catalog, xp_error *err) {
    if (catalog->runs.count || !catalog->unreachable.code) return true;
    return xp_fail(err, XP_IO, "%s", catalog->unreachable.message);
}

bool xp_logdir_list(xp_logdir *logdir, xp_catalog *out, xp_error *err) {
    list_stores(logdir, false, out);
    return (scan(logdir, out) || xp_fail_memory(err)) && check_reached(out, err);
}

static bool refresh(const xp_logdir *logdir, const char *name, xp_catalog *out) {
    const xp_listing *known = xp_catalog_find(&logdir->catalog, name);
    return !known || xp_catalog_refresh(out, known);
}

static bool find_listed(xp_logdir *logdir, const char *name, xp_catalog *out) {
    pthread_mutex_lock(&logdir->catalog_lock);
    bool ok = refresh(logdir, name, out);
    if (ok && !out->runs.count) {
        xp_catalog_free(&logdir->catalog);
        ok = scan(logdir, &logdir->catalog) && refresh(logdir, name, out);
    }
    pthread_mutex_unlock(&logdir->catalog_lock);
    return ok;
}

static bool has_store(const xp_logdir *logdir) {
    for (size_t i = 0; i < logdir->root_count; i++)
        if (logdir->roots[i].remote) return true;
    return false;
}

bool xp_logdir_find(xp_logdir *logdir, const char *name, xp_catalog *out, xp_error *err) {
    bool ok = find_listed(logdir, name, out);
    if (ok && !out->runs.count && has_store(logdir)) {
        list_stores(logdir, true, out);
        ok = find_listed(logdir, name, out);
    }
    if (!ok) return xp_fail_memory(err);
    return check_reached(out, err) &&
           (out->runs.count || xp_fail(err, XP_NOT_FOUND, "there is no run named \"%s\"", name));
}

/* Unloads idle runs: those that are out of date, then the least recently used until the rest fit. The latest stays. */
static void evict(xp_logdir *logdir) {
    for (;;) {
        size_t bytes = 0, victim = SIZE_MAX;
        for (size_t i = 0; i < logdir->loaded.count; i++) {
            const xp_loaded *loaded = logdir->loaded.items[i];
            bytes += loaded->bytes;
            if (loaded->users || loaded->last_use == logdir->uses) continue;
            if (victim == SIZE_MAX || loaded->last_use < logdir->loaded.items[victim]->last_use) victim = i;
        }
        if (victim == SIZE_MAX || (logdir->loaded.items[victim]->last_use && bytes <= logdir->budget)) return;
        unload(logdir, victim);
    }
}

static xp_loaded *add_entry(xp_logdir *logdir, const xp_listing *listing, const char *hosts) {
    xp_loaded *loaded = malloc(sizeof *loaded);
    char *name = strdup(listing->name), *own_hosts = hosts ? strdup(hosts) : NULL;
    if (loaded && name && (own_hosts || !hosts) && xp_vec_push(&logdir->loaded, loaded)) {
        /* Until it is loaded, a guess at its size makes room for it. */
        *loaded = (xp_loaded){logdir,
                              name,
                              own_hosts,
                              listing->signature,
                              .bytes = hosts ? 0 : 2 * listing->size,
                              .making = PTHREAD_MUTEX_INITIALIZER,
                              .making_timeline = PTHREAD_MUTEX_INITIALIZER};
        return loaded;
    }
    free(own_hosts);
    free(name);
    free(loaded);
    return NULL;
}

/* One that is out of date is never found again, and goes once it is idle. */
static void retire(xp_loaded *loaded) { loaded->last_use = 0; }

static xp_loaded *use_entry(xp_logdir *logdir, const xp_listing *listing, const char *hosts) {
    pthread_mutex_lock(&logdir->lock);
    xp_loaded *found = NULL;
    for (size_t i = 0; i < logdir->loaded.count; i++) {
        xp_loaded *loaded = logdir->loaded.items[i];
        if (!loaded->last_use || strcmp(loaded->name, listing->name) != 0) continue;
        if (loaded->signature != listing->signature) retire(loaded);
        else if (hosts && loaded->hosts ? strcmp(hosts, loaded->hosts) == 0 : hosts == loaded->hosts) found = loaded;
    }
    if (found || (found = add_entry(logdir, listing, hosts))) {
        found->users++;
        found->last_use = ++logdir->uses;
    }
    evict(logdir);
    pthread_mutex_unlock(&logdir->lock);
    return found;
}

static xp_run *read_entry(const xp_listing *listing, const char *hosts, const xp_run *merged, xp_lease *lease,
                          xp_error *err) {
    if (!hosts) return xp_read_whole(listing, lease, err);
    if (!merged) return xp_read_summaries(listing, NULL, err);
    xp_selection chosen;
    bool ok = xp_selection_parse(&chosen, merged, &(xp_selection_text){.hosts = hosts}, err);
    xp_run *run = ok ? xp_read_chosen(listing, merged, chosen.hosts, lease, err) : NULL;
    xp_selection_free(&chosen);
    return run;
}

static bool load(xp_loaded *loaded, const xp_listing *listing, const xp_run *merged, xp_error *err) {
    pthread_mutex_lock(&loaded->making);
    if (!loaded->run && !loaded->failure.code) {
        loaded->run = read_entry(listing, loaded->hosts, merged, &loaded->lease, &loaded->failure);
        size_t bytes = loaded->run ? xp_run_bytes(loaded->run) : 0;
        pthread_mutex_lock(&loaded->logdir->lock);
        loaded->bytes = bytes;
        if (!loaded->run) retire(loaded); /* the cause may pass, so a later request tries again */
        pthread_mutex_unlock(&loaded->logdir->lock);
    }
    pthread_mutex_unlock(&loaded->making);
    if (!loaded->run) *err = loaded->failure;
    return loaded->run;
}

static xp_loaded *acquire(xp_logdir *logdir, const xp_listing *listing, const char *hosts, const xp_run *merged,
                          xp_error *err) {
    xp_loaded *loaded = use_entry(logdir, listing, hosts);
    if (loaded ? load(loaded, listing, merged, err) : xp_fail_memory(err)) return loaded;
    xp_loaded_release(loaded);
    return NULL;
}

xp_loaded *xp_logdir_acquire(xp_logdir *logdir, const char *name, xp_error *err) {
    xp_catalog current = {0};
    xp_loaded *loaded =
        xp_logdir_find(logdir, name, &current, err) ? acquire(logdir, current.runs.items, NULL, NULL, err) : NULL;
    xp_catalog_free(&current);
    return loaded;
}

xp_loaded *xp_logdir_acquire_light(xp_logdir *logdir, const char *name, const char *hosts, xp_error *err) {
    xp_catalog current = {0};
    xp_loaded *loaded = NULL;
    if (xp_logdir_find(logdir, name, &current, err))
        loaded = acquire(logdir, current.runs.items, xp_is_large(current.runs.items) ? "" : NULL, NULL, err);
    if (loaded && loaded->hosts && hosts) {
        xp_loaded *merged = loaded;
        loaded = acquire(logdir, current.runs.items, hosts, merged->run, err);
        xp_loaded_release(merged);
    }
    xp_catalog_free(&current);
    return loaded;
}

xp_loaded *xp_logdir_borrow(xp_logdir *logdir, const xp_listing *listing) {
    pthread_mutex_lock(&logdir->lock);
    xp_loaded *found = NULL;
    for (size_t i = 0; i < logdir->loaded.count; i++) {
        xp_loaded *loaded = logdir->loaded.items[i];
        bool has_all_hosts = !loaded->hosts || !*loaded->hosts;
        if (has_all_hosts && loaded->signature == listing->signature && strcmp(loaded->name, listing->name) == 0)
            found = loaded;
    }
    if (found) found->users++;
    pthread_mutex_unlock(&logdir->lock);
    if (!found || load(found, listing, NULL, &(xp_error){0})) return found;
    xp_loaded_release(found);
    return NULL;
}

void xp_loaded_release(xp_loaded *loaded) {
    if (!loaded) return;
    xp_logdir *logdir = loaded->logdir;
    pthread_mutex_lock(&logdir->lock);
    loaded->users--;
    evict(logdir);
    pthread_mutex_unlock(&logdir->lock);
}

const xp_run *xp_loaded_run(const xp_loaded *loaded) { return loaded->run; }

uint64_t xp_loaded_version(const xp_loaded *loaded) { return loaded->signature; }

xp_timeline *xp_loaded_timeline(xp_loaded *loaded, xp_error *err) {
    pthread_mutex_lock(&loaded->making_timeline);
    if (!loaded->timeline) loaded->timeline = xp_timeline_new(loaded->run, err);
    xp_timeline *timeline = loaded->timeline;
    pthread_mutex_unlock(&loaded->making_timeline);
    return timeline;
}
