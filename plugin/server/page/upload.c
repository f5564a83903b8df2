/* Opening files that the browser has. They come in pieces, so that no request is large and proxies need hold little. */
#include "server/page/page.h"

bool xp_answer_upload_begin(xp_request *request, xp_error *err) {
    char id[XP_UPLOAD_ID_SIZE];
    int64_t size = 0;
    if (!xp_integer_parameter(request, "size", &size, err)) return false;
    if (!xp_upload_begin(request->uploads, size, id, err)) return false;
    xp_json_string(&request->body, id);
    return true;
}

bool xp_answer_upload_piece(xp_request *request, xp_error *err) {
    const char *id, *file;
    int64_t offset = 0;
    xp_json_raw(&request->body, "{}");
    if (!xp_required(request, "id", &id, err)) return false;
    if (!xp_required(request, "file", &file, err)) return false;
    if (!xp_integer_parameter(request, "offset", &offset, err)) return false;
    return xp_upload_write(request->uploads, id, file, offset, request->upload, err);
}

bool xp_answer_upload_abandon(xp_request *request, xp_error *err) {
    const char *id;
    xp_json_raw(&request->body, "{}");
    if (!xp_required(request, "id", &id, err)) return false;
    return xp_upload_abandon(request->uploads, id, err);
}

/* Replies with the newest of the drop's runs that can be read. */
static bool open_drop(xp_request *request, const char *folder, xp_error *err) {
    xp_catalog catalog = {0};
    bool is_listed = xp_logdir_list(request->logdir, &catalog, err);
    if (is_listed) xp_error_set(err, XP_INVALID, "no trace was found in it");
    for (size_t i = 0; is_listed && !request->loaded && i < catalog.runs.count; i++) {
        const xp_run_listing *run = &catalog.runs.items[i];
        if (xp_upload_holds(folder, run) &&
            (request->loaded =
                 xp_logdir_acquire(request->logdir, run->name, (xp_load_options){INFINITY, .is_for_page = true}, err)))
            xp_json_string(&request->body, run->name);
    }
    xp_catalog_free(&catalog);
    return request->loaded;
}

bool xp_answer_upload_finish(xp_request *request, xp_error *err) {
    xp_uploads *uploads = request->uploads;
    const char *id, *title;
    char folder[PATH_MAX];
    if (!xp_required(request, "id", &id, err)) return false;
    if (!xp_required(request, "title", &title, err)) return false;
    if (!xp_upload_finish(uploads, id, title, folder, err)) {
        xp_upload_abandon(uploads, id, &(xp_error){0});
        return false;
    }
    return open_drop(request, folder, err) || (xp_upload_remove(uploads, folder, &(xp_error){0}), false);
}
