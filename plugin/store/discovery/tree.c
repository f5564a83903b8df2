#include "store/discovery/tree.h"

#include "base/sort.h"
#include "import/formats.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* The first object whose name does not come before `name`. */
static size_t first_from(const xp_tree *tree, const char *name) {
    size_t low = 0;
    XP_BISECT(low, tree->objects.count, i, strcmp(tree->objects.items[i].name, name) < 0);
    return low;
}

/* NULL if the path is outside the root. */
static const char *name_of(const xp_tree *tree, const char *path) {
    if (!xp_text_starts(xp_text_of(path), tree->root)) return NULL;
    const char *rest = path + strlen(tree->root);
    return *rest == '/' ? rest + 1 : *rest ? NULL : rest;
}

const xp_object *xp_tree_object(const xp_tree *tree, const char *path) {
    const char *name = name_of(tree, path);
    size_t index = name ? first_from(tree, name) : tree->objects.count;
    if (index == tree->objects.count) return NULL;
    return strcmp(tree->objects.items[index].name, name) == 0 ? &tree->objects.items[index] : NULL;
}

static bool has_more(const xp_directory *entries) {
    return entries->next < entries->tree->objects.count &&
           xp_text_starts(xp_text_of(entries->tree->objects.items[entries->next].name), entries->prefix);
}

bool xp_directory_open(xp_directory *entries, const xp_tree *tree, const char *path) {
    entries->tree = tree;
    entries->local = tree ? NULL : opendir(path);
    if (!tree) return entries->local;
    const char *name = name_of(tree, path);
    errno = ENOENT;
    if (!name || snprintf(entries->prefix, PATH_MAX, "%s%s", name, *name ? "/" : "") >= PATH_MAX) return false;
    entries->next = first_from(tree, entries->prefix);
    return has_more(entries);
}

const struct dirent *xp_directory_next(xp_directory *entries) {
    if (entries->local) return readdir(entries->local); // NOLINT(concurrency-mt-unsafe): the stream is ours
    if (!has_more(entries)) return NULL;
    const char *whole = entries->tree->objects.items[entries->next++].name, *name = whole + strlen(entries->prefix);
    int length = (int)strcspn(name, "/");
    snprintf(entries->entry.d_name, sizeof entries->entry.d_name, "%.*s", length, name);
    entries->entry.d_type = name[length] ? DT_DIR : DT_REG;
    char beyond[PATH_MAX]; /* comes just after all that is in the folder */
    if (name[length] && snprintf(beyond, sizeof beyond, "%.*s%c", (int)(name - whole) + length, whole, '/' + 1) > 0)
        entries->next = XP_MAX(entries->next, first_from(entries->tree, beyond));
    return &entries->entry;
}

void xp_directory_close(xp_directory *entries) {
    if (entries->local) closedir(entries->local);
}

bool xp_tree_status(const xp_tree *tree, const char *path, struct stat *status) {
    if (!tree) return lstat(path, status) == 0;
    const xp_object *object = xp_tree_object(tree, path);
    xp_directory entries;
    *status = object ? (struct stat){.st_mode = S_IFREG,
                                     .st_ino = (ino_t)object->version,
                                     .st_size = object->size,
                                     .st_mtim.tv_sec = object->modified}
                     : (struct stat){.st_mode = S_IFDIR};
    return object || xp_directory_open(&entries, tree, path);
}

bool xp_tree_resolve(const xp_tree *tree, const char *path, char real[static PATH_MAX]) {
    return tree ? snprintf(real, PATH_MAX, "%s", path) < PATH_MAX : realpath(path, real) != NULL;
}

bool xp_tree_may_hold_trace(const xp_tree *tree, const char *path) {
    if (!tree) return xp_holds_trace(path) || access(path, R_OK);
    const xp_object *object = xp_tree_object(tree, path);
    return object && object->holds_trace;
}
