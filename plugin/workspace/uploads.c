#include "workspace/uploads.h"

#include "store/discovery/scanner.h"
#include "store/user_folders.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <unistd.h>

enum { ABANDONED_S = 24 * 60 * 60, MIN_COST = 4096, OPEN_FOLDERS = 16, LONGEST_TITLE = 240 };

xp_root xp_uploads_init(xp_uploads *uploads, const xp_root *roots, size_t count) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        char real[PATH_MAX];
        hash = xp_hash_pair(hash, xp_text_hash(xp_text_of(realpath(roots[i].path, real) ? real : roots[i].path)));
    }
    char below[32];
    snprintf(below, sizeof below, "dropped/%016" PRIx64, hash);
    if (!xp_home_path(XP_CACHE, below, uploads->path, &(xp_error){0})) *uploads->path = '\0';
    atomic_init(&uploads->room, 0);
    uploads->root = (xp_root){.name = "dropped", .path = uploads->path, .is_dropped = true};
    return uploads->root;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static bool remove_tree(const char *path, xp_error *err) {
    return nftw(path, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 ||
           xp_fail_errno(err, "cannot delete %s", path);
}

/* Also deletes the unfinished drops of pages that were closed long ago. */
static int64_t measure(const char *folder_path) {
    xp_directory entries;
    int64_t size = 0;
    if (!xp_directory_open(&entries, NULL, folder_path)) return 0;
    for (const struct dirent *entry; (entry = xp_directory_next(&entries));) {
        char path[PATH_MAX];
        struct stat status;
        const char *name = entry->d_name;
        if (!strcmp(name, ".") || !strcmp(name, "..") || !join(path, folder_path, name) || lstat(path, &status))
            continue;
        bool is_unfinished = *name == '.' && strcmp(name, XP_TRASH) != 0;
        if (is_unfinished && time(NULL) - status.st_mtime > ABANDONED_S) remove_tree(path, &(xp_error){0});
        else size += S_ISDIR(status.st_mode) ? measure(path) : status.st_size;
    }
    xp_directory_close(&entries);
    return size;
}

static bool refuse_for_room(xp_error *err) {
    return xp_fail(err, XP_INVALID,
                   "dropped files would take more than XPLAINER_CACHE_MB allows; remove some under All runs, or open "
                   "these with `xplainer view`");
}

/* Deletes removed runs, the earliest first, until `size` fits; but none unless it then would. */
static void make_room(xp_uploads *uploads, int64_t size) {
    char trash_path[PATH_MAX], path[PATH_MAX];
    if (!join(trash_path, uploads->path, XP_TRASH)) return;
    if (size > uploads->room + measure(trash_path)) return;
    xp_trash trash = {0};
    xp_error ignored;
    xp_trash_list(&trash, &uploads->root, 1, &ignored);
    for (size_t i = trash.runs.count; i > 0 && size > uploads->room; i--) {
        if (!join(path, trash_path, trash.runs.items[i - 1].entry)) continue;
        int64_t freed = measure(path);
        if (remove_tree(path, &ignored)) uploads->room += freed;
    }
    xp_trash_free(&trash);
}

bool xp_upload_begin(xp_uploads *uploads, int64_t size, char id[static XP_UPLOAD_ID_SIZE], xp_error *err) {
    char path[PATH_MAX];
    int64_t limit;
    if (!*uploads->path) return xp_fail(err, XP_INVALID, "dropped files need a cache; set $XDG_CACHE_HOME");
    if (!xp_cache_limit(&limit, err)) return false;
    uploads->room = limit - measure(uploads->path);
    if (size > uploads->room) make_room(uploads, size);
    if (size > uploads->room) return refuse_for_room(err);
    if (!join(path, uploads->path, ".XXXXXX") || !xp_make_parents(path) || !mkdtemp(path))
        return xp_fail_errno(err, "cannot write in %s (set $XDG_CACHE_HOME)", uploads->path);
    snprintf(id, XP_UPLOAD_ID_SIZE, "%s", strrchr(path, '/') + strlen("/."));
    return true;
}

/* Whether it stays below its folder, and in sight of a scan. */
static bool is_plain_path(const char *path) {
    xp_text text = xp_text_of(path);
    return *path && *path != '.' && *path != '/' && !xp_text_has(text, "/.") && !xp_text_ends(text, "/");
}

static bool find_unfinished(const xp_uploads *uploads, const char *id, char path[static PATH_MAX], xp_error *err) {
    return (*uploads->path && is_plain_path(id) && !strchr(id, '/') && strlen(id) < XP_UPLOAD_ID_SIZE &&
            snprintf(path, PATH_MAX, "%s/.%s", uploads->path, id) < PATH_MAX && access(path, F_OK) == 0) ||
           xp_fail(err, XP_NOT_FOUND, "no such drop is under way");
}

static bool write_piece(int file, const char *path, int64_t offset, xp_text piece, xp_error *err) {
    if (offset < 0 || offset > lseek(file, 0, SEEK_END)) return xp_fail(err, XP_INVALID, "a piece is missing");
    for (ssize_t written; piece.size; piece = xp_text_from(piece, (size_t)written), offset += written)
        if ((written = pwrite(file, piece.data, piece.size, offset)) < 0)
            return xp_fail_errno(err, "cannot write %s", path);
    return true;
}

bool xp_upload_write(xp_uploads *uploads, const char *id, const char *file, int64_t offset, xp_text piece,
                     xp_error *err) {
    char drop[PATH_MAX], path[PATH_MAX];
    if (!find_unfinished(uploads, id, drop, err)) return false;
    if (!is_plain_path(file) || !join(path, drop, file))
        return xp_fail(err, XP_INVALID, "a file cannot be named %s", file);
    uploads->room -= (int64_t)XP_MAX(piece.size, MIN_COST);
    if (uploads->room < 0) return refuse_for_room(err);
    int opened = xp_make_parents(path) ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600) : -1;
    if (opened < 0) return xp_fail_errno(err, "cannot write %s", path);
    bool ok = write_piece(opened, path, offset, piece, err);
    return (close(opened) == 0 || !ok || xp_fail_errno(err, "cannot write %s", path)) && ok;
}

bool xp_upload_finish(xp_uploads *uploads, const char *id, const char *title, char folder_name[static PATH_MAX],
                      xp_error *err) {
    char drop[PATH_MAX], path[PATH_MAX];
    if (!find_unfinished(uploads, id, drop, err)) return false;
    if (!is_plain_path(title) || strchr(title, '/') || strlen(title) > LONGEST_TITLE)
        return xp_fail(err, XP_INVALID, "a run cannot be named %s", title);
    size_t length = (size_t)snprintf(folder_name, PATH_MAX, "%s", title);
    for (unsigned number = 2; !join(path, uploads->path, folder_name) || rename(drop, path); number++) {
        if (errno != EEXIST && errno != ENOTEMPTY) return xp_fail_errno(err, "cannot create %s", path);
        snprintf(folder_name + length, PATH_MAX - length, " (%u)", number);
    }
    return true;
}

bool xp_upload_abandon(xp_uploads *uploads, const char *id, xp_error *err) {
    char drop[PATH_MAX];
    if (!find_unfinished(uploads, id, drop, err)) return false;
    return remove_tree(drop, err);
}

bool xp_upload_holds(const char *folder_name, const xp_run_listing *run) {
    xp_text wanted = xp_text_of(folder_name), own = xp_text_of(run->folder);
    return run->root->is_dropped && xp_text_equal(xp_text_cut(&wanted, '/'), xp_text_cut(&own, '/'));
}

bool xp_upload_trash(xp_uploads *uploads, const xp_run_listing *run, xp_trash_receipt *receipt, xp_error *err) {
    if (!xp_trash_put(run, receipt, err)) return false;
    xp_catalog rest = {0};
    bool is_empty = xp_catalog_scan(&rest, &uploads->root, 1);
    for (size_t i = 0; i < rest.runs.count; i++)
        if (xp_upload_holds(run->folder, &rest.runs.items[i])) is_empty = false;
    xp_catalog_free(&rest);
    if (is_empty && *run->folder) xp_upload_remove(uploads, run->folder, &(xp_error){0});
    return true;
}

bool xp_upload_remove(xp_uploads *uploads, const char *folder_name, xp_error *err) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%.*s", uploads->path, (int)strcspn(folder_name, "/"), folder_name) < PATH_MAX
               ? remove_tree(path, err)
               : xp_fail(err, XP_INVALID, "the name is too long");
}
