/* object_store.h: roots that are URLs. fsspec lists the store and fills the cache (python/xplainer/_remote), and the
 * rest of the program sees local files. These accept local roots too, and do nothing for them. Any thread may use a
 * root. */
#pragma once

#include "codec/json/document.h"
#include "store/discovery/find_runs.h"
#include "store/discovery/tree.h"

bool xp_is_url(const char *path);

/* Sets `root->remote`, without yet reaching the store. */
bool xp_remote_attach(xp_root *root, xp_error *err);
void xp_remote_detach(xp_root *root);

/* The root's path as it may be shown or saved: a URL without its credentials. */
const char *xp_remote_name(const xp_root *root);

/* Lists the store, unless that was done a short while ago; `is_urgent` makes that while shorter. After a failure,
 * which is repeated for as long, scans still see the last good listing. */
bool xp_remote_list(const xp_root *root, bool is_urgent, xp_error *err);

/* The listing, which stays as it is until it is let go. NULL for a local root. */
const xp_tree *xp_remote_hold(const xp_root *root);
void xp_remote_let_go(const xp_root *root);

/* Brings a run's files to their paths. Close the lease either way. */
bool xp_remote_fetch(const xp_run_listing *run, xp_lease *lease, xp_error *err);
void xp_lease_close(xp_lease *lease);
/* How many of these parts of a run to fetch at once: the first, and as many more as fit in half the cache. */
size_t xp_remote_turn(const xp_run_listing *parts, size_t count);
/* For fetching on another machine: these add the objects of a run's traces, and the programs beside them, to an array
 * in a helper's request. */
void xp_remote_name_traces(const xp_run_listing *run, cJSON *objects);
void xp_remote_name_programs(const xp_run_listing *run, cJSON *objects);

/* Makes an empty local folder for files that are to go below a URL, once the store has answered. */
bool xp_staging_folder_make(const char *url, char folder[static PATH_MAX], xp_error *err);
/* Uploads the files and deletes the folder. After a failure they are all still there. */
bool xp_staging_folder_send(const char *url, const char *folder, xp_error *err);
