#include "analysis/code/source_root.h"

#include "secrets/filter.h"

#include "model/source_location.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_FILE_MIB = 8, MAX_ENTRIES = 200000 };

static bool is_source(xp_text path) {
    static const char *const suffixes[] = {".py",  ".pyx", ".c",   ".cc", ".cpp", ".cu",
                                           ".cuh", ".h",   ".hpp", ".jl", ".rs"};
    if (xp_text_starts(path, "/") || xp_text_starts(path, ".") || xp_text_has(path, "/.")) return false;
    for (size_t i = 0; i < XP_COUNT(suffixes); i++)
        if (xp_text_ends(path, suffixes[i])) return true;
    return false;
}

/* Follows no link, not even one that has taken a folder's place since the path was resolved. */
static int open_beneath(const char *folder, char *path) {
    int at = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (const char *part; at >= 0 && (part = strsep(&path, "/"));) {
        int inner = openat(at, part, O_NOFOLLOW | O_CLOEXEC | (path ? O_PATH | O_DIRECTORY : O_RDONLY | O_NONBLOCK));
        close(at);
        at = inner;
    }
    return at;
}

/* -1 for all that may not be read. */
static int open_source(const xp_source_root *root, xp_text path) {
    char top[PATH_MAX], whole[PATH_MAX], real[PATH_MAX];
    if (!root->path || !is_source(path) || !realpath(root->path, top)) return -1;
    if (snprintf(whole, sizeof whole, "%s/%.*s", top, XP_TEXT_ARG(path)) >= (int)sizeof whole) return -1;
    if (!realpath(whole, real)) return -1;
    size_t size = top[1] ? strlen(top) : 0;
    if (strncmp(real, top, size) != 0 || real[size] != '/' || !is_source(xp_text_of(real + size + 1))) return -1;
    struct stat status;
    int file = open_beneath(top, real + size + 1);
    if (file < 0 || (fstat(file, &status) == 0 && S_ISREG(status.st_mode))) return file;
    close(file);
    return -1;
}

static bool holds(const xp_source_root *root, xp_text path) {
    int file = open_source(root, path);
    if (file >= 0) close(file);
    return file >= 0;
}

static const char *keep(xp_source_root *root, xp_text text) {
    const char *kept = xp_strings_add(&root->strings, text);
    root->failed |= !kept;
    return kept;
}

/* A link is none. Some file systems leave an entry's type unknown. */
static bool names_folder(const char *folder, const struct dirent *entry) {
    char path[PATH_MAX];
    struct stat status;
    if (entry->d_type != DT_UNKNOWN) return entry->d_type == DT_DIR;
    if (snprintf(path, sizeof path, "%s%s", folder, entry->d_name) >= PATH_MAX) return false;
    if (lstat(path, &status) != 0) return false;
    return S_ISDIR(status.st_mode);
}

/* The nearest first, since a root may be as large as a home folder. */
static void list_files(xp_source_root *root) {
    XP_VEC(const char *) folders = {0};
    char path[PATH_MAX];
    size_t seen = 0;
    root->is_listed = true;
    root->failed |= !xp_vec_push(&folders, "");
    for (size_t i = 0; i < folders.count && seen < MAX_ENTRIES; i++) {
        DIR *entries =
            snprintf(path, sizeof path, "%s/%s", root->path, folders.items[i]) < PATH_MAX ? opendir(path) : NULL;
        // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is ours
        for (const struct dirent *entry;
             entries && !root->failed && seen++ < MAX_ENTRIES && (entry = readdir(entries));) {
            if (*entry->d_name == '.' || !strcmp(entry->d_name, "site-packages")) continue;
            bool is_folder = names_folder(path, entry);
            char inner[PATH_MAX];
            if (snprintf(inner, sizeof inner, "%s%s%s", folders.items[i], entry->d_name, is_folder ? "/" : "") >=
                PATH_MAX)
                continue;
            const char *kept = is_folder || is_source(xp_text_of(inner)) ? keep(root, xp_text_of(inner)) : NULL;
            if (kept) root->failed |= !(is_folder ? xp_vec_push(&folders, kept) : xp_vec_push(&root->files, kept));
        }
        if (entries) closedir(entries);
    }
    free((void *)folders.items);
}

static bool ends_in(xp_text path, xp_text ending) {
    return path.size > ending.size && path.data[path.size - ending.size - 1] == '/' &&
           xp_text_equal(xp_text_from(path, path.size - ending.size), ending);
}

static const char *find_deeper(xp_source_root *root, xp_text file) {
    const char *found = NULL;
    if (!root->is_listed) list_files(root);
    for (size_t i = 0; i < root->files.count; i++) {
        if (!ends_in(xp_text_of(root->files.items[i]), file)) continue;
        if (found) return NULL;
        found = root->files.items[i];
    }
    return found && holds(root, xp_text_of(found)) ? found : NULL;
}

/* Some package's utils.py is not the user's, unless the root is named like its folder. */
static bool name_suffices(const xp_source_root *root, xp_text file, xp_text name) {
    char top[PATH_MAX];
    if (file.size == name.size || ((*file.data == '/' || *file.data == '.') && !xp_is_library(file))) return true;
    xp_text folder = xp_text_after_last(xp_text_head(file, file.size - name.size - 1), "/");
    return realpath(root->path, top) && ends_in(xp_text_of(top), folder);
}

const char *xp_source_match(xp_source_root *root, xp_text file) {
    if (!root->path) return NULL;
    for (xp_text ending = file; ending.size && file.size < PATH_MAX; xp_text_cut(&ending, '/'))
        if (holds(root, ending) && (xp_text_has(ending, "/") || name_suffices(root, file, ending)))
            return keep(root, ending);
    return is_source(file) ? find_deeper(root, file) : NULL;
}

bool xp_source_read(const xp_source_root *root, const char *path, xp_buffer *out, xp_error *err) {
    int file = open_source(root, xp_text_of(path));
    if (file < 0) return xp_fail(err, XP_NOT_FOUND, "%s is not a source file under the source root", path);
    char chunk[1 << 14];
    size_t size = 0;
    ssize_t got = 0;
    for (; size >> 20 < LARGEST_FILE_MIB && (got = read(file, chunk, sizeof chunk)) > 0; size += (size_t)got)
        xp_buffer_append(out, chunk, (size_t)got);
    bool ok = got < 0   ? xp_fail_errno(err, "%s", path)
              : got > 0 ? xp_fail(err, XP_LIMIT, "%s is too large to show: %d MiB or more", path, LARGEST_FILE_MIB)
                        : !out->failed || xp_fail_memory(err);
    close(file);
    xp_mask_source_code(out->data, out->size);
    return ok;
}

void xp_source_root_free(xp_source_root *root) {
    free((void *)root->files.items);
    xp_strings_free(&root->strings);
}

bool xp_check_source_root(const char *path, xp_error *err) {
    int folder = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder >= 0) close(folder);
    return !path || folder >= 0 || xp_fail_errno(err, "the source root %s", path);
}
