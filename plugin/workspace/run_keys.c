#include "workspace/run_keys.h"

#include "store/discovery/scanner.h"
#include "workspace/run_fingerprint.h"
#include "workspace/trash.h"

#define RECORDS "runs.json"
#define FINGERPRINTS "fingerprints"
#define TRASHED "trashed"

static bool is_in_trash(const xp_settings *records, const char *key) {
    const char *path = xp_settings_get(records, TRASHED, key);
    return path && lstat(path, &(struct stat){0}) == 0;
}

/* The latest key that matches, or else the first that is free. The result's `key` is NULL when out of memory. */
static xp_run_key key_of(xp_settings *records, const xp_run_listing *run) {
    xp_run_key found = {.run = run};
    for (unsigned number = 1;; number++) {
        char key[PATH_MAX + 16];
        if (number == 1) snprintf(key, sizeof key, "%s", run->place);
        else snprintf(key, sizeof key, "%s//%u", run->place, number);
        const char *fingerprint = xp_settings_get(records, FINGERPRINTS, key);
        if (!fingerprint) {
            if (!found.key) found.key = xp_arena_text(&records->arena, xp_text_of(key));
            return found;
        }
        xp_run_identity match = is_in_trash(records, key) ? XP_OTHER_RUN : xp_fingerprint_match(run, fingerprint);
        if (match == XP_OTHER_RUN) continue;
        found.key = xp_arena_text(&records->arena, xp_text_of(key));
        found.is_recorded = match == XP_SAME_RUN;
        if (!found.key) return found;
    }
}

static int compare_keys(const void *left, const void *right) {
    return strcmp((*(xp_run_key *const *)left)->key, (*(xp_run_key *const *)right)->key);
}

bool xp_run_keys_find(xp_run_keys *keys, const xp_catalog *catalog, xp_error *err) {
    *keys = (xp_run_keys){0};
    /* Without the records, each run has the key of the first at its place. */
    xp_error problem;
    bool is_read = xp_settings_read(RECORDS, &keys->records, &problem);
    if (!is_read && xp_lacks_memory(&problem)) return xp_fail_memory(err);
    for (size_t i = 0; i < catalog->runs.count; i++) {
        xp_run_key key = key_of(&keys->records, &catalog->runs.items[i]);
        if (!key.key || !xp_vec_push(&keys->all, key)) return xp_fail_memory(err);
    }
    for (size_t i = 0; i < keys->all.count; i++)
        if (!xp_vec_push(&keys->by_key, &keys->all.items[i])) return xp_fail_memory(err);
    xp_vec_sort(&keys->by_key, compare_keys);
    return true;
}

void xp_run_keys_free(xp_run_keys *keys) {
    free(keys->all.items);
    free((void *)keys->by_key.items);
    xp_settings_free(&keys->records);
}

xp_run_key *xp_run_keys_lookup(const xp_run_keys *keys, const char *key) {
    if (!keys->by_key.count) return NULL;
    xp_run_key *wanted = &(xp_run_key){.key = key};
    xp_run_key **found = (xp_run_key **)bsearch((void *)&wanted, (void *)keys->by_key.items, keys->by_key.count,
                                                sizeof(xp_run_key *), compare_keys);
    return found ? *found : NULL;
}

bool xp_run_key_record(const xp_run_keys *keys, xp_run_key *key, xp_error *err) {
    if (key->is_recorded) return true;
    xp_buffer fingerprint = {0};
    xp_fingerprint_take(key->run, &fingerprint);
    xp_setting record = {FINGERPRINTS, key->key, xp_buffer_string(&fingerprint)};
    const char *old = xp_settings_get(&keys->records, FINGERPRINTS, key->key);
    bool has_changed = *record.text && (!old || strcmp(old, record.text) != 0);
    if (fingerprint.failed) key->is_recorded = xp_fail_memory(err);
    else key->is_recorded = !has_changed || xp_settings_change(RECORDS, record, NULL, err);
    xp_buffer_free(&fingerprint);
    return key->is_recorded;
}

void xp_run_keys_record_used(const xp_run_keys *keys, const xp_settings *settings) {
    for (size_t i = 0; i < settings->all.count; i++) {
        /* A baseline's text is a key too. */
        const char *texts[] = {settings->all.items[i].key, settings->all.items[i].text};
        for (size_t j = 0; j < XP_COUNT(texts); j++) {
            xp_run_key *key = xp_run_keys_lookup(keys, texts[j]);
            if (key && !xp_run_key_record(keys, key, &(xp_error){0})) return;
        }
    }
}

bool xp_run_key_record_trashed(const xp_run_key *key, const char *path, xp_error *err) {
    return !key->is_recorded || xp_settings_change(RECORDS, (xp_setting){TRASHED, key->key, path}, NULL, err);
}

/* A run that is older than the last change to the settings may have been labelled itself. */
static bool may_belong_to_newer_run(const xp_settings *settings, const xp_root *root, const char *folder_name) {
    xp_catalog newer = {0};
    bool is_listed = xp_catalog_refresh(&newer, &(xp_run_listing){.name = "", .root = root, .folder = folder_name});
    bool may_be = !is_listed || (newer.runs.count && newer.runs.items->modified < settings->modified);
    xp_catalog_free(&newer);
    return may_be;
}

static void record_entry(const xp_settings *settings, const xp_root *root, xp_catalog *trashed) {
    char real_root[PATH_MAX], place[PATH_MAX];
    xp_run_listing *run = trashed->runs.items;
    if (!realpath(root->path, real_root)) return;
    if (!join(place, real_root, run->folder)) return;
    if (may_belong_to_newer_run(settings, root, run->folder)) return;
    run->place = xp_arena_text(&trashed->arena, xp_text_of(place));
    xp_run_keys keys = {0};
    xp_error ignored;
    bool is_found = run->place && xp_run_keys_find(&keys, trashed, &ignored);
    if (is_found && !xp_settings_get(&keys.records, FINGERPRINTS, place)) {
        xp_run_keys_record_used(&keys, settings);
        xp_run_key_record_trashed(keys.all.items, run->files.items->path, &ignored);
    }
    xp_run_keys_free(&keys);
}

void xp_run_keys_record_trash(const xp_root *roots, size_t count) {
    xp_error ignored;
    xp_settings settings;
    xp_trash trash = {0};
    xp_settings_read(XP_SETTINGS, &settings, &ignored);
    if (settings.all.count) xp_trash_list(&trash, roots, count, &ignored);
    for (size_t i = 0; i < trash.runs.count; i++) {
        xp_trash_scan entry;
        bool is_scanned = xp_trash_scan_entry(&trash.runs.items[i], &entry);
        if (is_scanned && entry.catalog.runs.count) record_entry(&settings, trash.runs.items[i].root, &entry.catalog);
        xp_catalog_free(&entry.catalog);
    }
    xp_trash_free(&trash);
    xp_settings_free(&settings);
}
