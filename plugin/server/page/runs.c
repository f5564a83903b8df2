/* The list of runs. */
#include "server/page/page.h"
#include "store/remote/object_store.h"
#include "store/run_facts.h"
#include "workspace/run_keys.h"

typedef struct {
    xp_settings settings;
    xp_run_keys keys;
} annotations;

static void write_annotations(xp_buffer *out, const char *key, const annotations *saved) {
    const char *baseline_key = xp_settings_get(&saved->settings, "baselines", key);
    const xp_run_key *baseline = baseline_key ? xp_run_keys_lookup(&saved->keys, baseline_key) : NULL;
    xp_json_member(out, "label", string, xp_settings_get(&saved->settings, "labels", key));
    xp_json_member(out, "note", string, xp_settings_get(&saved->settings, "notes", key));
    xp_json_member(out, "baseline", string, baseline ? baseline->run->name : NULL);
    xp_json_member(out, "lacks_baseline", bool, baseline_key && !baseline);
}

static void write_listing(xp_buffer *out, const xp_run_key *key, const annotations *saved) {
    const xp_run_listing *run = key->run;
    xp_json_open(out, '{');
    xp_json_member(out, "name", string, run->name);
    xp_json_member(out, "hosts", open, '[');
    for (size_t i = 0; i < run->files.count; i++)
        if (!i || strcmp(run->files.items[i].host, run->files.items[i - 1].host) != 0)
            xp_json_string(out, run->files.items[i].host);
    xp_buffer_putc(out, ']');
    xp_json_member(out, "size_bytes", integer, (int64_t)run->size);
    xp_json_member(out, "modified", integer, run->modified);
    xp_json_member(out, "origin", string, run->root->remote ? "remote" : run->root->is_dropped ? "dropped" : "local");
    write_annotations(out, key->key, saved);
    xp_buffer_putc(out, '}');
}

static void write_runs_and_settings(xp_request *request, const xp_catalog *catalog) {
    xp_buffer *out = &request->body;
    annotations saved;
    xp_error problem;
    out->failed |= !xp_run_keys_find(&saved.keys, catalog, &problem);
    bool is_read = xp_settings_read(XP_SETTINGS, &saved.settings, &problem);
    xp_run_keys_record_used(&saved.keys, &saved.settings);
    xp_json_member(out, "runs", open, '[');
    for (size_t i = 0; i < saved.keys.all.count; i++) write_listing(out, &saved.keys.all.items[i], &saved);
    xp_buffer_putc(out, ']');
    xp_page_write_settings(request, &saved.settings, is_read ? NULL : problem.message);
    xp_settings_free(&saved.settings);
    xp_run_keys_free(&saved.keys);
}

bool xp_answer_runs(xp_request *request, xp_error *err) {
    xp_buffer *out = &request->body, paths = {0};
    size_t root_count;
    const xp_root *roots = xp_logdir_roots(request->logdir, &root_count);
    for (size_t i = 0; i < root_count; i++) xp_buffer_printf(&paths, "%s%s", i ? ", " : "", xp_remote_name(&roots[i]));
    xp_catalog catalog = {0};
    bool ok = xp_logdir_list(request->logdir, &catalog, err);
    xp_json_open(out, '{');
    xp_json_member(out, "logdir", text, xp_buffer_text(&paths));
    write_runs_and_settings(request, &catalog);
    xp_json_member(out, "is_guest", bool, request->is_guest);
    xp_json_member(out, "allows_delete", bool, request->options->allows_delete);
    xp_json_member(out, "unreachable", string, catalog.unreachable.code ? catalog.unreachable.message : NULL);
    xp_json_member(out, "outside", open, '[');
    for (size_t i = 0; i < catalog.outside.count; i++) xp_json_string(out, catalog.outside.items[i]);
    xp_buffer_puts(out, "]}");
    xp_catalog_free(&catalog);
    xp_buffer_free(&paths);
    return ok;
}

const xp_run_listing *xp_page_find(xp_request *request, xp_catalog *catalog, xp_error *err) {
    const char *name;
    return xp_required(request, "run", &name, err) && xp_logdir_find(request->logdir, name, catalog, err)
               ? catalog->runs.items
               : NULL;
}

bool xp_answer_facts(xp_request *request, xp_error *err) {
    xp_catalog catalog = {0};
    const xp_run_listing *run = xp_page_find(request, &catalog, err);
    bool ok = run && xp_write_facts(&request->body, request->logdir, run, xp_parameter(request, "insist"),
                                    request->timeout_seconds, err);
    xp_catalog_free(&catalog);
    return ok;
}

bool xp_answer_cancel(xp_request *request, xp_error *err) {
    const char *name;
    if (!xp_required(request, "run", &name, err)) return false;
    xp_run_cache_cancel(xp_logdir_run_cache(request->logdir), name);
    xp_json_raw(&request->body, "{}");
    return true;
}
