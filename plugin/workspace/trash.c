#include "workspace/trash.h"

#include "store/discovery/run_files.h"
#include "store/discovery/scanner.h"
#include "store/user_folders.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

enum { STILL_WRITTEN_S = 10 };

static pthread_mutex_t moving = PTHREAD_MUTEX_INITIALIZER;

/* Open folders, each -1 if it is not. */
typedef struct {
    int root, trash, entry, files;
} folders;

static int enter(int parent, const char *name) {
    return parent < 0 ? -1 : openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int make_and_enter(int parent, const char *name, mode_t mode) {
    return parent < 0 || (mkdirat(parent, name, mode) && errno != EEXIST) ? -1 : enter(parent, name);
}

static void leave(int opened) {
    int cause = errno;
    if (opened >= 0) close(opened);
    errno = cause;
}

static folders enter_trash(const xp_root *root, const char *entry) {
    folders at = {.root = root->remote ? -1 : open(root->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    at.trash = enter(at.root, XP_TRASH);
    at.entry = entry ? enter(at.trash, entry) : -1;
    at.files = enter(at.entry, "files");
    return at;
}

static void leave_all(folders at) { leave(at.files), leave(at.entry), leave(at.trash), leave(at.root); }

/* Only if it has no files left, and then the trash too if that is empty. */
static void remove_entry(folders at, const char *entry) {
    if (at.root < 0 || at.trash < 0) return;
    if (at.entry >= 0 && (unlinkat(at.entry, "files", AT_REMOVEDIR) == 0 || errno == ENOENT)) {
        unlinkat(at.entry, "name", 0);
        unlinkat(at.trash, entry, AT_REMOVEDIR);
    }
    unlinkat(at.root, XP_TRASH, AT_REMOVEDIR);
}

static bool move_here(int from, int to, const char *name) {
    struct stat status;
    if (fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW)) return false;
    if (S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return false;
    }
    if (fstatat(to, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        errno = EEXIST;
        return false;
    }
    return renameat(from, name, to, name) == 0;
}

/* Makes the file's folders as it goes, and removes those that it empties, but for any in the first `kept` bytes. */
static bool move_file(int from, int to, const char *path, ptrdiff_t kept) {
    const char *slash = strchr(path, '/');
    if (!slash) return move_here(from, to, path);
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)(slash - path), path);
    struct stat status;
    int source = enter(from, name);
    if (source < 0 || fstat(source, &status)) {
        leave(source);
        return false;
    }
    bool is_new = mkdirat(to, name, (status.st_mode & 0777) | 0700) == 0;
    int target = is_new || errno == EEXIST ? enter(to, name) : -1;
    bool ok = target >= 0 && move_file(source, target, slash + 1, kept - (slash + 1 - path));
    int cause = errno;
    leave(source);
    leave(target);
    if (ok ? slash - path > kept : is_new) unlinkat(ok ? from : to, name, AT_REMOVEDIR);
    errno = cause;
    return ok;
}

/* One end of a move: an open folder, and `kept` for when files leave it. */
typedef struct {
    int opened;
    ptrdiff_t kept;
} side;

static bool move_all(side from, side to, const xp_contents *contents, xp_error *err) {
    size_t moved = 0;
    while (moved < contents->files.count &&
           move_file(from.opened, to.opened, contents->files.items[moved].name, from.kept))
        moved++;
    if (moved == contents->files.count) return true;
    const char *name = contents->files.items[moved].name;
    if (errno == EEXIST) xp_error_set(err, XP_INVALID, "another file is now at %s; move that away first", name);
    else if (errno == ENOTDIR || errno == ELOOP) xp_error_set(err, XP_INVALID, "the way to %s is through a link", name);
    else xp_error_set_errno(err, "cannot move %s", name);
    while (moved) move_file(to.opened, from.opened, contents->files.items[--moved].name, to.kept);
    return false;
}

/* Also finds the root's real path. */
static bool check_movable(const xp_run_listing *run, const xp_contents *contents, char root[static PATH_MAX],
                          xp_error *err) {
    struct stat status;
    if (!realpath(run->root->path, root) || stat(root, &status) || !S_ISDIR(status.st_mode) ||
        !is_within(run->place, root))
        return xp_fail(err, XP_INVALID, "a trash needs a logdir to be in; open the folder that holds this run");
    if (run->root->is_dropped) return true;
    for (const xp_trace_file *file = contents->files.items; file < contents->files.items + contents->files.count;
         file++)
        if (xp_text_ends(xp_text_of(file->name), ".partial") && lstat(file->path, &status) == 0 &&
            time(NULL) - status.st_mtime < STILL_WRITTEN_S)
            return xp_fail(err, XP_INVALID, "%s is still being captured", run->name);
    return true;
}

static bool write_name(int entry, const char *name) {
    int file = openat(entry, "name", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = file >= 0 && dprintf(file, "%s", name) >= 0;
    leave(file);
    return ok;
}

/* The run may have been in a private folder, so its entry is one. */
static bool make_entry(folders *at, const xp_run_listing *run, char entry[static NAME_MAX]) {
    struct tm local = {0};
    localtime_r(&(time_t){time(NULL)}, &local);
    size_t length = strftime(entry, NAME_MAX, "%Y_%m_%d_%H_%M_%S", &local);
    /* A logdir's other users may need its trash too. */
    if (at->trash < 0) at->trash = make_and_enter(at->root, XP_TRASH, run->root->is_dropped ? 0700 : 0777);
    if (at->trash < 0) return false;
    for (unsigned number = 2; mkdirat(at->trash, entry, 0700); number++) {
        if (errno != EEXIST) return false;
        snprintf(entry + length, NAME_MAX - length, "_%u", number);
    }
    at->entry = enter(at->trash, entry);
    if (at->entry < 0) return false;
    if (!write_name(at->entry, run->name)) return false;
    return (at->files = make_and_enter(at->entry, "files", 0700)) >= 0;
}

/* A job may still need its own folders, so only one that a profiler made for this run goes with it. */
static ptrdiff_t folders_to_keep(const xp_run_listing *run) {
    if (run->root->is_dropped) return 0;
    const char *path = run->folder;
    size_t length = strlen(path), parent_length = length - xp_text_after_last(xp_text_of(path), "/").size;
    return (ptrdiff_t)(xp_text_ends((xp_text){path, parent_length}, "plugins/profile/") ? parent_length : length);
}

bool xp_trash_put(const xp_run_listing *run, xp_trash_receipt *receipt, xp_error *err) {
    char root[PATH_MAX], *entry = receipt->entry;
    xp_contents contents;
    bool ok = xp_contents_list(&contents, run, err);
    if (ok) ok = check_movable(run, &contents, root, err);
    if (ok) {
        pthread_mutex_lock(&moving);
        folders at = enter_trash(run->root, NULL);
        ok = make_entry(&at, run, entry)
                 ? move_all((side){at.root, folders_to_keep(run)}, (side){at.files, 0}, &contents, err)
                 : xp_fail_errno(err, "cannot write in %s/" XP_TRASH, run->root->path);
        if (!ok) remove_entry(at, entry);
        leave_all(at);
        pthread_mutex_unlock(&moving);
    }
    if (ok && snprintf(receipt->file, PATH_MAX, "%s/" XP_TRASH "/%s/files/%s", root, entry,
                       contents.files.items->name) >= PATH_MAX)
        *receipt->file = '\0';
    xp_contents_free(&contents);
    return ok;
}

static DIR *list_folder(int parent, const char *name) {
    int opened = enter(parent, name);
    DIR *listing = opened < 0 ? NULL : fdopendir(opened);
    if (!listing) leave(opened);
    return listing;
}

static const char *next_name(DIR *listing) {
    const struct dirent *entry;
    while ((entry = readdir(listing)) && entry->d_name[0] == '.') continue;
    return entry ? entry->d_name : NULL;
}

/* Adds the files in the folder `name`, whose own path is `below`. */
static bool gather(int parent, const char *name, const char *below, xp_contents *contents, uint64_t *size) {
    DIR *listing = list_folder(parent, name);
    if (!listing) return false;
    int opened = dirfd(listing);
    bool ok = opened >= 0;
    for (const char *child; ok && (child = next_name(listing));) {
        char path[PATH_MAX];
        struct stat status;
        if (!(ok = join(path, below, child) && fstatat(opened, child, &status, AT_SYMLINK_NOFOLLOW) == 0)) break;
        xp_trace_file file = {.name = xp_arena_text(&contents->arena, xp_text_of(path))};
        if (S_ISDIR(status.st_mode)) ok = gather(opened, child, path, contents, size);
        else {
            ok = file.name && xp_vec_push(&contents->files, file);
            *size += (uint64_t)status.st_size;
        }
    }
    closedir(listing);
    return ok;
}

bool xp_trash_scan_entry(const xp_trashed *run, xp_trash_scan *out) {
    *out = (xp_trash_scan){.root = {.path = out->path, .is_dropped = run->root->is_dropped}};
    snprintf(out->path, sizeof out->path, "%s/" XP_TRASH "/%s/files", run->root->path, run->entry);
    return xp_catalog_scan(&out->catalog, &out->root, 1);
}

static bool check_folder_is_free(const xp_trashed *run, xp_error *err) {
    xp_trash_scan trashed;
    xp_catalog newer = {0};
    bool ok = xp_trash_scan_entry(run, &trashed);
    for (size_t i = 0; ok && i < trashed.catalog.runs.count; i++) {
        xp_run_listing restored = {
            .name = run->name, .root = run->root, .folder = trashed.catalog.runs.items[i].folder};
        ok = xp_catalog_refresh(&newer, &restored);
    }
    if (!ok) ok = xp_fail_memory(err);
    else if (newer.runs.count)
        ok = xp_fail(err, XP_INVALID,
                     "another file is now at %s, so a newer run has the folder of %s; move that run to the trash, or "
                     "rename its folder, and restore this one again",
                     newer.runs.items->files.items->name, run->name);
    xp_catalog_free(&trashed.catalog);
    xp_catalog_free(&newer);
    return ok;
}

static bool move_back(const xp_trashed *run, xp_error *err) {
    xp_contents contents = {0};
    folders at = enter_trash(run->root, run->entry);
    bool ok = at.root >= 0 && at.files >= 0 && gather(at.entry, "files", "", &contents, &(uint64_t){0})
                  ? move_all((side){at.files, 0}, (side){at.root, PATH_MAX}, &contents, err)
                  : xp_fail_errno(err, "cannot read %s/" XP_TRASH "/%s", run->root->path, run->entry);
    if (ok) remove_entry(at, run->entry);
    leave_all(at);
    xp_contents_free(&contents);
    return ok;
}

bool xp_trash_restore(const xp_trashed *run, xp_error *err) {
    pthread_mutex_lock(&moving);
    bool ok = check_folder_is_free(run, err);
    if (ok) ok = move_back(run, err);
    pthread_mutex_unlock(&moving);
    return ok;
}

static bool add_entry(xp_trash *trash, const xp_root *root, int parent, const char *entry) {
    xp_trashed run = {.root = root};
    xp_contents contents = {0};
    xp_buffer name = {0};
    struct stat status;
    int opened = enter(parent, entry);
    bool ok = true;
    if (opened >= 0 && gather(opened, "files", "", &contents, &run.size) &&
        xp_read_small_file(opened, "name", PATH_MAX, &name) && fstatat(opened, "name", &status, 0) == 0) {
        run.deleted = status.st_mtime;
        ok = (run.entry = xp_arena_text(&trash->arena, xp_text_of(entry)));
        if (ok) ok = (run.name = xp_arena_text(&trash->arena, xp_buffer_text(&name)));
        if (ok) ok = xp_vec_push(&trash->runs, run);
    }
    leave(opened);
    xp_buffer_free(&name);
    xp_contents_free(&contents);
    return ok;
}

static int compare_ages(const void *left, const void *right) {
    const xp_trashed *a = left, *b = right;
    return a->deleted != b->deleted ? XP_ORDER(b->deleted, a->deleted) : strverscmp(b->entry, a->entry);
}

bool xp_trash_list(xp_trash *trash, const xp_root *roots, size_t count, xp_error *err) {
    bool ok = true;
    for (const xp_root *root = roots; ok && root < roots + count; root++) {
        folders at = enter_trash(root, NULL);
        DIR *listing = list_folder(at.trash, ".");
        for (const char *entry; ok && listing && (entry = next_name(listing));)
            ok = add_entry(trash, root, at.trash, entry);
        if (listing) closedir(listing);
        leave_all(at);
    }
    xp_vec_sort(&trash->runs, compare_ages);
    return ok || xp_fail_memory(err);
}

void xp_trash_free(xp_trash *trash) {
    free(trash->runs.items);
    xp_arena_free(&trash->arena);
}
