#include "store/logdir.h"

#include "store/remote/object_store.h"
#include "store/summaries/summaries.h"

struct xp_logdir {
    xp_logdir *whole; /* itself, or the one whose cache and roots it uses */
    size_t root_count;
    pthread_mutex_t catalog_lock;
    xp_catalog catalog; /* where runs were last seen */
    xp_run_cache cache;
    xp_root roots[]; /* the user's, and then room for that of the uploads */
};

xp_logdir *xp_logdir_new(const xp_root *roots, size_t count) {
    xp_logdir *logdir = malloc(sizeof *logdir + (count + 1) * sizeof *roots);
    if (!logdir) return NULL;
    *logdir = (xp_logdir){logdir, count, .catalog_lock = PTHREAD_MUTEX_INITIALIZER};
    xp_run_cache_init(&logdir->cache);
    for (size_t i = 0; i < count; i++) logdir->roots[i] = roots[i];
    return logdir;
}

xp_logdir *xp_logdir_with_uploads(xp_logdir *whole, xp_root uploads) {
    whole->roots[whole->root_count] = uploads;
    xp_logdir *logdir = malloc(sizeof *logdir);
    if (logdir) *logdir = (xp_logdir){whole, whole->root_count, .catalog_lock = PTHREAD_MUTEX_INITIALIZER};
    return logdir;
}

void xp_logdir_free(xp_logdir *logdir) {
    if (!logdir) return;
    if (logdir == logdir->whole) xp_run_cache_free(&logdir->cache);
    xp_catalog_free(&logdir->catalog);
    free(logdir);
}

xp_run_cache *xp_logdir_run_cache(xp_logdir *logdir) { return &logdir->whole->cache; }

const xp_root *xp_logdir_roots(const xp_logdir *logdir, size_t *count) {
    *count = logdir->root_count;
    return logdir->whole->roots;
}

static bool scan(const xp_logdir *logdir, xp_catalog *out) {
    bool has_uploads = logdir != logdir->whole;
    return xp_catalog_scan(out, logdir->whole->roots, logdir->root_count + has_uploads);
}

static void list_stores(const xp_logdir *logdir, bool is_urgent, xp_catalog *out) {
    for (size_t i = 0; i < logdir->root_count; i++)
        xp_remote_list(&logdir->whole->roots[i], is_urgent, &out->unreachable);
}

static bool check_reached(const xp_catalog *catalog, xp_error *err) {
    if (catalog->runs.count || !catalog->unreachable.code) return true;
    return xp_fail(err, XP_IO, "%s", catalog->unreachable.message);
}

bool xp_logdir_list(xp_logdir *logdir, xp_catalog *out, xp_error *err) {
    list_stores(logdir, false, out);
    if (!scan(logdir, out)) return xp_fail_memory(err);
    return check_reached(out, err);
}

static bool refresh(const xp_logdir *logdir, const char *name, xp_catalog *out) {
    const xp_run_listing *known = xp_catalog_find(&logdir->catalog, name);
    return !known || xp_catalog_refresh(out, known);
}

static bool find_listed(xp_logdir *logdir, const char *name, xp_catalog *out) {
    pthread_mutex_lock(&logdir->catalog_lock);
    bool ok = refresh(logdir, name, out);
    if (ok && !out->runs.count) {
        xp_catalog_free(&logdir->catalog);
        ok = scan(logdir, &logdir->catalog);
        if (ok) ok = refresh(logdir, name, out);
    }
    pthread_mutex_unlock(&logdir->catalog_lock);
    return ok;
}

static bool has_store(const xp_logdir *logdir) {
    for (size_t i = 0; i < logdir->root_count; i++)
        if (logdir->whole->roots[i].remote) return true;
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

static xp_cached_run *acquire(xp_logdir *logdir, const char *name, xp_load_options options, xp_cached_run *merged,
                              xp_error *err) {
    xp_catalog current = {0};
    xp_cached_run *loaded = NULL;
    if (xp_logdir_find(logdir, name, &current, err)) {
        if (merged && xp_cached_run_version(merged) != current.runs.items->signature) merged = NULL;
        const char *hosts = merged ? options.hosts : options.is_for_page && xp_is_large(current.runs.items) ? "" : NULL;
        loaded = xp_run_cache_acquire(xp_logdir_run_cache(logdir), &current, hosts, merged, err);
    }
    xp_catalog_free(&current);
    if (loaded && options.is_for_page) xp_cached_run_expect_page(loaded);
    if (!loaded || xp_cached_run_wait(loaded, options.timeout_seconds, err)) return loaded;
    xp_cached_run_release(loaded);
    return NULL;
}

xp_cached_run *xp_logdir_acquire(xp_logdir *logdir, const char *name, xp_load_options options, xp_error *err) {
    xp_cached_run *loaded = acquire(logdir, name, options, NULL, err);
    while (loaded && options.hosts && xp_cached_run_model(loaded)->summaries) {
        xp_cached_run *merged = loaded;
        loaded = acquire(logdir, name, options, merged, err);
        xp_cached_run_release(merged);
    }
    return loaded;
}
