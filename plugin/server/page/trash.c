/* Deleting runs, and restoring them. */
#include "workspace/trash.h"
#include "server/page/page.h"
#include "workspace/run_keys.h"

#define DROPPED "dropped/"

typedef struct {
    char text[NAME_MAX + 32];
} trash_id;

static trash_id id_of(const xp_request *request, const xp_root *root, const char *entry) {
    trash_id id;
    if (root->is_dropped) snprintf(id.text, sizeof id.text, DROPPED "%s", entry);
    else snprintf(id.text, sizeof id.text, "%td/%s", root - xp_logdir_roots(request->logdir, &(size_t){0}), entry);
    return id;
}

static bool check_deleting(xp_request *request, xp_error *err) {
    if (request->options->allows_delete) return true;
    request->status = 403;
    if (request->is_guest) return xp_fail(err, XP_INVALID, "only the user who started TensorBoard may use the trash");
    return xp_fail(
        err, XP_INVALID,
        "deleting is off; `xplainer view --allow-delete` or `tensorboard --xplainer_allow_delete` allows it");
}

/* A dropped run is only our copy, so it needs no flag. */
static bool put_in_trash(xp_request *request, const xp_run_listing *run, xp_trash_receipt *receipt, xp_error *err) {
    if (run->root->is_dropped) return xp_upload_trash(request->uploads, run, receipt, err);
    if (!check_deleting(request, err)) return false;
    return xp_trash_put(run, receipt, err);
}

/* Settings that cannot be read or written are no reason to keep a run. */
static bool delete_run(xp_request *request, const xp_run_keys *keys, xp_error *err) {
    const xp_run_listing *run = keys->all.items->run;
    xp_error ignored;
    xp_settings settings;
    xp_settings_read(XP_SETTINGS, &settings, &ignored);
    xp_run_keys_record_used(keys, &settings);
    xp_settings_free(&settings);
    xp_trash_receipt receipt;
    if (!put_in_trash(request, run, &receipt, err)) return false;
    xp_run_key_record_trashed(keys->all.items, receipt.file, &ignored);
    trash_id id = id_of(request, run->root, receipt.entry);
    xp_json_string(&request->body, id.text);
    return true;
}

bool xp_answer_delete(xp_request *request, xp_error *err) {
    xp_catalog catalog = {0};
    xp_run_keys keys = {0};
    bool ok = xp_page_find(request, &catalog, err);
    if (ok) ok = xp_run_keys_find(&keys, &catalog, err);
    if (ok) ok = delete_run(request, &keys, err);
    xp_run_keys_free(&keys);
    xp_catalog_free(&catalog);
    return ok;
}

static bool list_trash(xp_request *request, bool only_dropped, xp_trash *trash, xp_error *err) {
    if (!only_dropped) {
        size_t count;
        const xp_root *roots = xp_logdir_roots(request->logdir, &count);
        if (!check_deleting(request, err)) return false;
        if (!xp_trash_list(trash, roots, count, err)) return false;
    }
    return request->is_guest || xp_trash_list(trash, &request->uploads->root, 1, err);
}

bool xp_answer_trash(xp_request *request, xp_error *err) {
    xp_buffer *out = &request->body;
    xp_trash trash = {0};
    bool ok = list_trash(request, xp_parameter(request, "dropped"), &trash, err);
    xp_json_open(out, '[');
    for (size_t i = 0; i < trash.runs.count; i++) {
        const xp_trashed *run = &trash.runs.items[i];
        trash_id id = id_of(request, run->root, run->entry);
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
static bool restore(const xp_request *request, const xp_trash *trash, const char *wanted, xp_error *err) {
    for (size_t i = 0; i < trash->runs.count; i++) {
        const xp_trashed *run = &trash->runs.items[i];
        trash_id id = id_of(request, run->root, run->entry);
        if (strcmp(id.text, wanted) == 0) return xp_trash_restore(run, err);
    }
    return xp_fail(err, XP_NOT_FOUND, "that is no longer in the trash");
}

bool xp_answer_restore(xp_request *request, xp_error *err) {
    const char *id;
    if (!xp_required(request, "id", &id, err)) return false;
    xp_trash trash = {0};
    bool ok = list_trash(request, xp_text_starts(xp_text_of(id), DROPPED), &trash, err);
    if (ok) ok = restore(request, &trash, id, err);
    xp_json_raw(&request->body, "{}");
    xp_trash_free(&trash);
    return ok;
}
