#include "store/remote/object_store.h"

#include "bridge/python_helper.h"
#include "import/folder_formats.h"
#include "import/needs_converter.h"
#include "store/user_folders.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/file.h>
#include <unistd.h>

/* A listing costs time and money, so it is kept for at least this long, and ten times as long as it took. */
enum { KEPT_S = 15, URGENT_KEPT_S = 3, KEPT_PER_TAKEN = 10 };

struct xp_remote {
    const char *url, *name; /* the second has no credentials, and may borrow from `room` */
    xp_buffer room;
    char *cache;         /* shared by all URLs */
    char *files, *heads; /* this one's root among whole objects, and among the starts of objects */
    int64_t limit;       /* of the cache, in bytes */
    pthread_mutex_t listing, lock;
    xp_tree tree;     /* guarded by `lock`, and the rest by `listing` */
    xp_error failure; /* of the last listing */
    double listed_at, taken;
};

bool xp_is_url(const char *path) {
    const char *end = path;
    while (isalnum((unsigned char)*end) || (*end && strchr("+-._", *end))) end++;
    return isalpha((unsigned char)*path) &&
           (strncmp(end, "://", 3) == 0 || (strncmp(end, "::", 2) == 0 && strstr(end, "://")));
}

static const char *extra_for(const char *url) {
    xp_text text = xp_text_of(url);
    if (xp_text_has(text, "s3://") || xp_text_has(text, "s3a://")) return "s3";
    return xp_text_has(text, "gs://") || xp_text_has(text, "gcs://") ? "gs" : "remote";
}

/* Formats go by a file's or folder's name, so the root keeps its own. */
static xp_text last_name(const char *url) {
    xp_text path = xp_text_of(url);
    if (xp_text_starts(path, "http")) path.size = strcspn(url, "?#");
    while (xp_text_ends(path, "/")) path.size--;
    xp_text name = xp_text_after_last(path, "/");
    return name.size && name.size <= NAME_MAX && *name.data != '.' ? name : xp_text_of("root");
}

static char *cache_folder(xp_error *err) {
    char path[PATH_MAX];
    if (!xp_home_path(XP_CACHE, "remote", path, err)) return NULL;
    char *folder = strdup(path);
    if (!folder) xp_error_set(err, XP_NO_MEMORY, "out of memory");
    return folder;
}

static char *place_of(const xp_remote *remote, const char *kind) {
    char *path = NULL;
    xp_text url = xp_text_of(remote->url);
    while (xp_text_ends(url, "/")) url.size--;
    return asprintf(&path, "%s/%s/%016" PRIx64 "/%.*s", remote->cache, kind, xp_text_hash(url),
                    XP_TEXT_ARG(last_name(remote->name))) > 0
               ? path
               : NULL;
}

/* The URL is filtered before a message can cut it short. A driver's words may quote any part of it. */
static bool fail_at(const char *url, xp_error *err) {
    xp_buffer room = {0};
    xp_mask_secrets(XP_PLAIN, err->message, strlen(err->message));
    xp_mask_secrets_of(xp_text_of(url), err->message);
    xp_error_prefix(err, "%s", xp_without_secrets(url, &room));
    xp_buffer_free(&room);
    return false;
}

bool xp_remote_attach(xp_root *root, xp_error *err) {
    if (!xp_is_url(root->path)) return true;
    xp_remote *remote = root->remote = malloc(sizeof *remote);
    if (!remote) return xp_fail_memory(err);
    *remote = (xp_remote){root->path, .cache = cache_folder(err), .listing = PTHREAD_MUTEX_INITIALIZER,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    remote->name = xp_without_secrets(remote->url, &remote->room);
    if (remote->cache && xp_cache_limit(&remote->limit, err)) {
        remote->tree.root = remote->files = place_of(remote, "files");
        remote->heads = place_of(remote, "heads");
        if (!remote->room.failed && remote->files && remote->heads) return true;
        xp_fail_memory(err);
    }
    xp_remote_detach(root);
    return fail_at(root->path, err);
}

static void free_tree(xp_tree *tree) {
    free(tree->objects.items);
    xp_arena_free(&tree->names);
}

void xp_remote_detach(xp_root *root) {
    xp_remote *remote = root->remote;
    if (!remote) return;
    free_tree(&remote->tree);
    xp_buffer_free(&remote->room);
    free(remote->cache);
    free(remote->files);
    free(remote->heads);
    free(remote);
    root->remote = NULL;
}

const char *xp_remote_name(const xp_root *root) { return root->remote ? root->remote->name : root->path; }

const xp_tree *xp_remote_hold(const xp_root *root) {
    if (!root->remote) return NULL;
    pthread_mutex_lock(&root->remote->lock);
    return &root->remote->tree;
}

void xp_remote_let_go(const xp_root *root) {
    if (root->remote) pthread_mutex_unlock(&root->remote->lock);
}

static cJSON *new_request(const char *action, const char *url) {
    cJSON *request = xp_document_new();
    cJSON_AddStringToObject(request, "action", action);
    cJSON_AddStringToObject(request, "url", url);
    return request;
}

static xp_helper helper_for(const char *url, bool is_quiet) {
    return (xp_helper){"xplainer._remote", extra_for(url), .is_quiet = is_quiet};
}

/* A lease is a locked list of objects, whose files are spared by whoever makes room in the cache. */
static bool take_lease(const xp_remote *remote, const cJSON *objects, xp_lease *lease, xp_error *err) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/leases/XXXXXX", remote->cache);
    int fd = xp_make_parents(path) ? mkostemp(path, O_CLOEXEC) : -1;
    lease->file = fd < 0 ? NULL : fdopen(fd, "w+");
    char *text = cJSON_PrintUnformatted(objects);
    bool ok = xp_document_check(err);
    if (ok && lease->file) {
        flock(fd, LOCK_EX);
        fputs(text, lease->file);
    }
    if (ok && (!lease->file || fflush(lease->file) || ferror(lease->file)))
        ok = xp_fail_errno(err, "cannot write in %s (set $XDG_CACHE_HOME)", remote->cache);
    if (fd >= 0 && !lease->file) close(fd);
    cJSON_free(text);
    return ok;
}

void xp_lease_close(xp_lease *lease) {
    if (lease->file) fclose(lease->file);
    lease->file = NULL;
}

static void ask_for(cJSON *objects, const xp_object *object, const char *path, bool is_whole) {
    cJSON *wanted = xp_append_object(objects);
    cJSON_AddStringToObject(wanted, "name", object->name);
    cJSON_AddStringToObject(wanted, "path", path);
    cJSON_AddNumberToObject(wanted, "size", (double)object->size);
    cJSON_AddNumberToObject(wanted, "version", (double)object->version);
    cJSON_AddBoolToObject(wanted, "is_whole", is_whole);
}

/* Takes over the request, and brings its objects into the cache under a lease. */
static bool fill_cache(const xp_remote *remote, cJSON *request, xp_lease *lease, bool is_quiet, xp_error *err) {
    cJSON_AddStringToObject(request, "cache", remote->cache);
    cJSON_AddNumberToObject(request, "limit", (double)remote->limit);
    xp_helper helper = helper_for(remote->url, is_quiet);
    if (take_lease(remote, cJSON_GetObjectItem(request, "objects"), lease, err))
        return xp_helper_do(&helper, request, err);
    cJSON_Delete(request);
    return false;
}

static int compare_objects(const void *left, const void *right) {
    return strcmp(((const xp_object *)left)->name, ((const xp_object *)right)->name);
}

static bool list_objects(const xp_remote *remote, bool is_quiet, xp_tree *tree, xp_error *err) {
    xp_helper helper = helper_for(remote->url, is_quiet);
    cJSON *listing = xp_helper_run(&helper, new_request("list", remote->url), err);
    bool ok = listing;
    for (const cJSON *item = ok ? listing->child : NULL; ok && item; item = item->next) {
        xp_object object = {.name = xp_arena_text(&tree->names, xp_text_of(xp_member_string(item, "name"))),
                            .size = xp_member_integer(item, "size"),
                            .modified = xp_member_integer(item, "modified"),
                            .version = xp_member_integer(item, "version")};
        if (!object.name || !xp_vec_push(&tree->objects, object)) ok = xp_fail_memory(err);
    }
    cJSON_Delete(listing);
    xp_vec_sort(&tree->objects, compare_objects);
    return ok;
}

/* False unless only its contents can tell whether it is a trace. */
static bool head_path(const xp_remote *remote, const xp_object *object, char path[static PATH_MAX]) {
    const char *name = xp_text_after_last(xp_text_of(object->name), "/").data;
    return !xp_trace_host_length(name) && xp_candidate_stem_length(name) &&
           snprintf(path, PATH_MAX, "%s/%s", remote->heads, object->name) < PATH_MAX;
}

static bool judge_candidates(const xp_remote *remote, bool is_quiet, xp_tree *tree, xp_error *err) {
    char path[PATH_MAX];
    xp_lease lease = {0};
    cJSON *request = new_request("peek", remote->url), *objects = cJSON_AddArrayToObject(request, "objects");
    for (size_t i = 0; i < tree->objects.count; i++)
        if (head_path(remote, &tree->objects.items[i], path)) ask_for(objects, &tree->objects.items[i], path, false);
    if (!cJSON_GetArraySize(objects)) {
        cJSON_Delete(request);
        return xp_document_check(err);
    }
    bool ok = fill_cache(remote, request, &lease, is_quiet, err);
    for (size_t i = 0; ok && i < tree->objects.count; i++)
        if (head_path(remote, &tree->objects.items[i], path))
            tree->objects.items[i].holds_trace = xp_tree_may_hold_trace(NULL, path);
    xp_lease_close(&lease);
    return ok;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void list_again(xp_remote *remote) {
    xp_tree tree = {.root = remote->files};
    xp_error failure = {0};
    double start = seconds_now();
    bool is_quiet = remote->listed_at;
    bool ok = list_objects(remote, is_quiet, &tree, &failure);
    if (ok) ok = judge_candidates(remote, is_quiet, &tree, &failure);
    if (!ok) fail_at(remote->url, &failure);
    pthread_mutex_lock(&remote->lock);
    free_tree(ok ? &remote->tree : &tree);
    if (ok) remote->tree = tree;
    remote->failure = failure;
    remote->listed_at = seconds_now();
    remote->taken = remote->listed_at - start;
    pthread_mutex_unlock(&remote->lock);
}

bool xp_remote_list(const xp_root *root, bool is_urgent, xp_error *err) {
    xp_remote *remote = root->remote;
    if (!remote) return true;
    pthread_mutex_lock(&remote->listing);
    double kept = is_urgent || remote->failure.code ? URGENT_KEPT_S : XP_MAX(KEPT_S, KEPT_PER_TAKEN * remote->taken);
    if (!remote->listed_at || seconds_now() - remote->listed_at > kept) list_again(remote);
    bool ok = !remote->failure.code;
    if (!ok) *err = remote->failure;
    pthread_mutex_unlock(&remote->listing);
    return ok;
}

static void ask_for_path(cJSON *objects, const xp_tree *tree, const char *path) {
    const xp_object *object = xp_tree_object(tree, path);
    /* Of a format that we cannot read, the start is enough to say how to convert it. */
    if (object) ask_for(objects, object, path, !xp_closed_stem_length(xp_text_after_last(xp_text_of(path), "/")));
}

static void ask_for_trace(cJSON *objects, const xp_tree *tree, const xp_trace_file *trace) {
    const xp_folder_format *format = trace->folder_format;
    if (!format) ask_for_path(objects, tree, trace->path);
    for (const xp_trace_file *part = trace->parts; format && part < trace->parts + trace->part_count; part++)
        if (!format->is_unread || !format->is_unread(xp_text_after_last(xp_text_of(trace->path), "/"), part->place))
            ask_for_path(objects, tree, part->path);
}

/* The reader of an XSpace looks beside it for these. */
static void ask_for_programs(cJSON *objects, const xp_tree *tree, const xp_run_listing *run) {
    char folder[PATH_MAX], path[PATH_MAX];
    xp_directory entries;
    snprintf(folder, sizeof folder, "%s%s%s", tree->root, *run->folder ? "/" : "", run->folder);
    if (!xp_directory_open(&entries, tree, folder)) return;
    for (const struct dirent *entry; (entry = xp_directory_next(&entries));)
        if (xp_names_program(entry->d_name) && snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) < PATH_MAX)
            ask_for_path(objects, tree, path);
    xp_directory_close(&entries);
}

void xp_remote_name_traces(const xp_run_listing *run, cJSON *objects) {
    const xp_tree *tree = xp_remote_hold(run->root);
    for (size_t i = 0; tree && i < run->files.count; i++) ask_for_trace(objects, tree, &run->files.items[i]);
    xp_remote_let_go(run->root);
}

void xp_remote_name_programs(const xp_run_listing *run, cJSON *objects) {
    const xp_tree *tree = xp_remote_hold(run->root);
    if (tree) ask_for_programs(objects, tree, run);
    xp_remote_let_go(run->root);
}

bool xp_remote_fetch(const xp_run_listing *run, xp_lease *lease, xp_error *err) {
    const xp_remote *remote = run->root->remote;
    if (!remote) return true;
    cJSON *request = new_request("fetch", remote->url), *objects = cJSON_AddArrayToObject(request, "objects");
    xp_remote_name_traces(run, objects);
    xp_remote_name_programs(run, objects);
    return fill_cache(remote, request, lease, false, err) || fail_at(remote->url, err);
}

static int64_t stored_size(const xp_tree *tree, const xp_trace_file *file) {
    const xp_object *object = xp_tree_object(tree, file->path);
    int64_t size = object ? object->size : 0;
    for (size_t i = 0; i < file->part_count; i++) size += stored_size(tree, &file->parts[i]);
    return size;
}

size_t xp_remote_turn(const xp_run_listing *parts, size_t count) {
    const xp_tree *tree = xp_remote_hold(parts->root);
    if (!tree) return count;
    size_t taken = 0;
    for (int64_t size = 0; taken < count; taken++) {
        for (size_t i = 0; i < parts[taken].files.count; i++) size += stored_size(tree, &parts[taken].files.items[i]);
        if (taken && size > parts->root->remote->limit / 2) break;
    }
    xp_remote_let_go(parts->root);
    return taken;
}

static bool ask_about_folder(const char *action, const char *url, const char *folder, xp_error *err) {
    xp_helper helper = helper_for(url, false);
    cJSON *request = new_request(action, url);
    cJSON_AddStringToObject(request, "folder", folder);
    return xp_helper_do(&helper, request, err) || fail_at(url, err);
}

bool xp_staging_folder_make(const char *url, char folder[static PATH_MAX], xp_error *err) {
    char *cache = ask_about_folder("reach", url, "", err) ? cache_folder(err) : NULL;
    if (!cache) return false;
    snprintf(folder, PATH_MAX, "%s/outbox/XXXXXX", cache);
    bool ok = (xp_make_parents(folder) && mkdtemp(folder)) ||
              xp_fail_errno(err, "cannot write in %s (set $XDG_CACHE_HOME)", cache);
    free(cache);
    return ok;
}

bool xp_staging_folder_send(const char *url, const char *folder, xp_error *err) {
    return ask_about_folder("upload", url, folder, err);
}
