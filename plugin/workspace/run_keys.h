/* run_keys.h: the keys under which the settings hold a run's label, note and baseline.
 *
 * The first run at a place has that place as its key, and later ones "PLACE//2", "PLACE//3" and so on. runs.json,
 * beside the settings, records each key's fingerprint. Nothing is moved or erased when a run goes, so it finds its
 * settings again however it comes back. A key with no fingerprint yet belongs to the run that is at its place. */
#pragma once

#include "store/discovery/find_runs.h"
#include "workspace/settings.h"

typedef struct {
    const char *key;
    const xp_run_listing *run;
    bool is_recorded; /* with a fingerprint that is up to date */
} xp_run_key;

/* All zeros is none. */
typedef struct {
    XP_VEC(xp_run_key) all; /* in the catalog's order */
    XP_VEC(xp_run_key *) by_key;
    xp_settings records;
} xp_run_keys;

/* Borrows from the catalog. Free the keys either way. */
bool xp_run_keys_find(xp_run_keys *keys, const xp_catalog *catalog, xp_error *err);
void xp_run_keys_free(xp_run_keys *keys);
/* NULL if no run of the catalog has it. */
xp_run_key *xp_run_keys_lookup(const xp_run_keys *keys, const char *key);

/* Ties the key to its run. Do so before saving anything under it. */
bool xp_run_key_record(const xp_run_keys *keys, xp_run_key *key, xp_error *err);
/* The same for each key that the settings use, as far as that can be done. */
void xp_run_keys_record_used(const xp_run_keys *keys, const xp_settings *settings);
/* While there is a file at `path`, in the trash, not even a copy of the run gets its key. */
bool xp_run_key_record_trashed(const xp_run_key *key, const char *path, xp_error *err);
/* Ties keys that have no fingerprint to the runs in the roots' trash that had them, before newer runs can take them. */
void xp_run_keys_record_trash(const xp_root *roots, size_t count);
