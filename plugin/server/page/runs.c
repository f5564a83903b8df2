/* The list of runs, and what can be done to one. */
#include "logdir/facts.h"
#include "logdir/trash.h"
#include "server/page/page.h"

static int compare_places(const void *left, const void *right) {
    return strcmp(((const xp_listing *)left)->place, ((const xp_listing *)right)->place);
}

typedef struct {
    xp_saved settings;
    xp_listing *by_place;
    size_t count;
} annotations;

static void write_annotations(xp_buffer *out, const xp_listing *run, const annotations *saved) {
    xp_listing wanted = {.place = xp_saved_get(&saved->settings, "baselines", run->place)};
    const xp_listing *baseline =
        wanted.place ? bsearch(&wanted, saved->by_place, saved->count, sizeof wanted, compare_places) : NULL;
    xp_json_member(out, "label", string, xp_saved_get(&saved->settings, "labels", run->place));
    xp_json_member(out, "note", string, xp_saved_get(&saved->settings, "notes", run->place));
    xp_json_member(out, "baseline", string, baseline ? baseline->name : NULL);
    xp_json_member(out, "lacks_baseline", bool, wanted.place && !baseline);
}

static void write_listing(xp_buffer *out, const xp_listing *run, const annotations *saved) {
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
    write_annotations(out, run, saved);
    xp_buffer_putc(out, '}');
}

static void write_runs_and_settings(xp_buffer *out, const xp_catalog *catalog) {
    annotations saved = {.count = catalog->runs.count};
    if (!(saved.by_place = calloc(saved.count + 1, sizeof *saved.by_place))) {
        out->failed = true;
        return;
    }
    for (size_t i = 0; i < saved.count; i++) saved.by_place[i] = catalog->runs.items[i];
    qsort(saved.by_place, saved.count, sizeof *saved.by_place, compare_places);
    xp_error problem;
    bool is_read = xp_saved_read(&saved.settings, &problem);
    xp_json_member(out, "runs", open, '[');
    for (size_t i = 0; i < saved.count; i++) write_listing(out, &catalog->runs.items[i], &saved);
    xp_buffer_putc(out, ']');
    xp_page_write_settings(out, &saved.settings, is_read ? NULL : problem.message);
    xp_saved_free(&saved.settings);
    free(saved.by_place);
}

bool xp_answer_runs(xp_request *request, xp_error *err) {
    xp_buffer *out = &request->body, paths = {0};
    size_t root_count;
    const xp_root *roots = xp_logdir_roots(request->logdir, &root_count);
    for (size_t i = 0; i < root_count; i++) xp_buffer_printf(&paths, "%s%s", i ? ", " : "", roots[i].path);
    xp_catalog catalog = {0};
    bool ok = xp_logdir_list(request->logdir, &catalog, err);
    xp_json_open(out, '{');
    xp_json_member(out, "logdir", text, xp_buffer_text(&paths));
    write_runs_and_settings(out, &catalog);
    xp_json_member(out, "allows_delete", bool, request->options->allows_delete);
    xp_json_member(out, "unreachable", string, catalog.unreachable.code ? catalog.unreachable.message : NULL);
    xp_json_member(out, "outside", open, '[');
    for (size_t i = 0; i < catalog.outside.count; i++) xp_json_string(out, catalog.outside.items[i]);
    xp_buffer_puts(out, "]}");
    xp_catalog_free(&catalog);
    xp_buffer_free(&paths);
    return ok;
}

const xp_listing *xp_page_find(xp_request *request, xp_catalog *catalog, xp_error *err) {
    const char *name;
    return xp_required(request, "run", &name, err) && xp_logdir_find(request->logdir, name, catalog, err)
               ? catalog->runs.items
               : NULL;
}

bool xp_answer_facts(xp_request *request, xp_error *err) {
    xp_catalog catalog = {0};
    const xp_listing *run = xp_page_find(request, &catalog, err);
    bool ok = run && xp_write_facts(&request->body, request->logdir, run, xp_parameter(request, "insist"),
                                    request->patience_seconds, err);
    xp_catalog_free(&catalog);
    return ok;
}

bool xp_answer_cancel(xp_request *request, xp_error *err) {
    const char *name;
    if (!xp_required(request, "run", &name, err)) return false;
    xp_shelf_cancel(xp_logdir_shelf(request->logdir), name);
    xp_json_raw(&request->body, "{}");
    return true;
}

static bool check_deleting(xp_request *request, xp_error *err) {
    if (request->options->allows_delete) return true;
    request->status = 403;
    return xp_fail(
        err, XP_INVALID,
        "deleting is off; `xplainer view --allow-delete` or `tensorboard --xplainer_allow_delete` allows it");
}

/* A dropped run is only our copy, so it needs neither the flag nor the trash. */
bool xp_answer_delete(xp_request *request, xp_error *err) {
    xp_catalog catalog = {0};
    const xp_listing *run = xp_page_find(request, &catalog, err);
    bool ok = run && (run->root->is_dropped ? xp_drop_remove(xp_logdir_drops(request->logdir), run->folder, err)
                                            : check_deleting(request, err) && xp_trash_put(run, err));
    xp_json_raw(&request->body, "{}");
    xp_catalog_free(&catalog);
    return ok;
}

typedef struct {
    char text[NAME_MAX + 32];
} trash_id;

static trash_id id_of(const xp_trashed *run, const xp_root *roots) {
    trash_id id;
    snprintf(id.text, sizeof id.text, "%td/%s", run->root - roots, run->entry);
    return id;
}

bool xp_answer_trash(xp_request *request, xp_error *err) {
    xp_buffer *out = &request->body;
    xp_trash trash = {0};
    size_t count;
    const xp_root *roots = xp_logdir_roots(request->logdir, &count);
    bool ok = check_deleting(request, err) && xp_trash_list(&trash, roots, count, err);
    xp_json_open(out, '[');
    for (size_t i = 0; i < trash.runs.count; i++) {
        const xp_trashed *run = &trash.runs.items[i];
        trash_id id = id_of(run, roots);
        xp_json_open(out, '{');
        xp_json_member(out, "id", string, id.text);
        xp_json_member(out, "name", string, run->name);
        xp_json_member(out, "deleted", integer, run->deleted);
        xp_json_member(out, "size_bytes", integer, (int64_t)run->size);
        xp_buffer_putc(out, '}');
    }
    xp_buffer_putc(out, ']');
    xp_trash_free(&trash);
    return ok;
}

/* As with a run's name, the id is only looked up. */
bool xp_answer_restore(xp_request *request, xp_error *err) {
    xp_trash trash = {0};
    size_t count;
    const xp_root *roots = xp_logdir_roots(request->logdir, &count);
    const char *wanted;
    const xp_trashed *found = NULL;
    bool ok = check_deleting(request, err) && xp_required(request, "id", &wanted, err) &&
              xp_trash_list(&trash, roots, count, err);
    for (size_t i = 0; ok && i < trash.runs.count; i++) {
        trash_id id = id_of(&trash.runs.items[i], roots);
        if (strcmp(id.text, wanted) == 0) found = &trash.runs.items[i];
    }
    ok = ok && (found ? xp_trash_restore(found, err) : xp_fail(err, XP_NOT_FOUND, "that is no longer in the trash"));
    xp_json_raw(&request->body, "{}");
    xp_trash_free(&trash);
    return ok;
}
