#include "import/needs_converter.h"
#include "store/discovery/scanner.h"
#include "store/remote/object_store.h"

#include <errno.h>

static void add_file(scanner *self, xp_run_listing *run, xp_trace_file file, const struct stat *status) {
    self->failed |= !xp_vec_push(&run->files, file);
    run->closed_count += xp_closed_stem_length(xp_text_after_last(xp_text_of(file.name), "/")) > 0;
    count_file(run, file.name, status);
}

/* A folder that is one trace of its parent's run may still hold other runs. */
static void add_folder(scanner *self, xp_run_listing *run, const char *name, bool through_link) {
    self->failed |= !xp_vec_push(&self->pending, (folder){keep(self, xp_text_of(name)), through_link});
    xp_add_folder_trace(self, run, name, XP_IN_PARENT);
}

/* Links within the root are followed, but not to an ancestor or from another link, which could go round for ever. */
static void visit_folder_link(scanner *self, xp_run_listing *run, folder parent, const char *parent_path,
                              const char *name, const char *target) {
    char real_parent[PATH_MAX];
    if (!is_within(target, self->real_root))
        self->failed |= !xp_vec_push(&self->catalog->outside, keep(self, xp_text_of(name)));
    else if (!parent.through_link && realpath(parent_path, real_parent) && !is_within(real_parent, target))
        add_folder(self, run, name, true);
}

/* Such a file is no trace, but its run must be read again when it comes, goes or changes. */
static void count_program(const scanner *self, xp_run_listing *run, const char *parent_path, const char *name) {
    char path[PATH_MAX];
    struct stat status;
    xp_run_listing own = {0};
    if (!xp_names_program(name) || !join(path, parent_path, name)) return;
    if (!xp_tree_status(self->tree, path, &status)) return;
    count_file(&own, name, &status);
    run->signature += own.signature;
}

/* Such a file gives its folder its name. Like one that is given by itself, it is a trace whatever that is. */
static bool was_dropped_alone(const scanner *self, folder parent, const char *name) {
    return self->root->is_dropped && !strchr(parent.path, '/') && xp_text_starts(xp_text_of(parent.path), name);
}

static void visit_entry(scanner *self, folder parent, const char *parent_path, const struct dirent *entry,
                        xp_run_listing *run) {
    size_t host_length = xp_trace_host_length(entry->d_name);
    bool is_certain = host_length;
    count_program(self, run, parent_path, entry->d_name);
    if (!is_certain) host_length = xp_candidate_stem_length(entry->d_name);
    if (was_dropped_alone(self, parent, entry->d_name)) {
        is_certain = true;
        if (!host_length) host_length = strlen(entry->d_name);
    }
    if (entry->d_name[0] == '.' || (entry->d_type == DT_REG && !host_length)) return;
    char name[PATH_MAX], path[PATH_MAX], target[PATH_MAX];
    struct stat status = {.st_mode = S_IFDIR};
    if (!join(name, parent.path, entry->d_name)) return;
    if (!join(path, parent_path, entry->d_name)) return;
    if (entry->d_type != DT_DIR && !xp_tree_status(self->tree, path, &status)) return;
    if (S_ISDIR(status.st_mode)) {
        add_folder(self, run, name, parent.through_link);
        return;
    }
    const char *refusal = NULL;
    if (S_ISLNK(status.st_mode)) {
        struct stat linked;
        bool resolves = realpath(path, target) && stat(target, &linked) == 0;
        if (resolves && S_ISDIR(linked.st_mode)) {
            visit_folder_link(self, run, parent, parent_path, name, target);
            return;
        }
        if (!(refusal = refuse_link(self, resolves ? target : NULL))) status = linked;
    }
    if (is_certain || (host_length && !refusal && xp_tree_may_hold_trace(self->tree, path)))
        add_file(self, run,
                 (xp_trace_file){keep(self, xp_text_of(path)), keep(self, xp_text_of(name)),
                                 keep(self, (xp_text){entry->d_name, host_length}), .refusal = refusal},
                 &status);
}

/* TensorBoard's "plugins/profile" is left out of names, as XProf does. */
static const char *name_run(scanner *self, const char *path) {
    xp_buffer name = {0};
    const char *infix = strstr(path, "plugins/profile"), *rest = infix ? infix + strlen("plugins/profile") : NULL;
    if (self->root->name) xp_buffer_printf(&name, "%s/", self->root->name);
    if (infix && (infix == path || infix[-1] == '/') && *rest == '/')
        xp_buffer_printf(&name, "%.*s%s", (int)(infix - path), path, rest + 1);
    else xp_buffer_puts(&name, *path ? path : xp_text_after_last(xp_text_of(self->real_root), "/").data);

    /* Names travel as JSON, so they must come back as the same text. */
    xp_buffer clean = {0};
    xp_buffer_utf8(&clean, name.size ? xp_buffer_text(&name) : xp_text_of("/"));
    const char *kept = keep(self, xp_buffer_text(&clean));
    self->failed |= name.failed || clean.failed;
    xp_buffer_free(&name);
    xp_buffer_free(&clean);
    return kept;
}

static void add_run(scanner *self, xp_run_listing run) {
    if (!run.files.count) return;
    xp_vec_sort(&run.files, compare_files);
    char place[PATH_MAX];
    bool fits = join(place, self->tree ? xp_remote_name(self->root) : self->real_root, run.folder);
    run.place = fits ? keep(self, xp_text_of(place)) : run.folder;
    run.name = name_run(self, run.folder);
    if (xp_vec_push(&self->catalog->runs, run)) return;
    free(run.files.items);
    self->failed = true;
}

/* It may hold traces, so it is listed, last, as a run that cannot be opened. */
static void add_locked_folder(scanner *self, xp_run_listing run, const char *path) {
    const char *kept = keep(self, xp_text_of(path));
    add_file(
        self, &run,
        (xp_trace_file){kept, *run.folder ? run.folder : kept, "", .refusal = "cannot be listed: Permission denied"},
        &(struct stat){0});
    add_run(self, run);
}

static void visit_folder(scanner *self, folder current) {
    char path[PATH_MAX], real[PATH_MAX];
    bool inside = join(path, self->real_root, current.path) && xp_tree_resolve(self->tree, path, real) &&
                  is_within(real, self->real_root);
    xp_directory entries;
    xp_run_listing run = {.root = self->root, .folder = current.path};
    if (!inside || !xp_directory_open(&entries, self->tree, path)) {
        if (inside && errno == EACCES && strcmp(current.path, "lost+found") != 0) add_locked_folder(self, run, path);
        return;
    }
    const xp_folder_format *owner = xp_add_folder_trace(self, &run, current.path, XP_IN_ITSELF);
    for (const struct dirent *entry; (entry = xp_directory_next(&entries));)
        if (!owner || !xp_is_part(owner, path, entry->d_name)) visit_entry(self, current, path, entry, &run);
    xp_directory_close(&entries);
    add_run(self, run);
}

/* True if the root is a folder. A file is a run by itself, whatever its name, unless it is a folder's part. */
static bool open_root(scanner *self) {
    struct stat status;
    const char *given = self->tree ? self->tree->root : self->root->path;
    if (!xp_tree_resolve(self->tree, given, self->real_root)) return false;
    if (!xp_tree_status(self->tree, self->real_root, &status)) return false;
    if (xp_widen_root(self) || S_ISDIR(status.st_mode)) return true;
    xp_text name = xp_text_after_last(xp_text_of(given), "/");
    size_t host_length = xp_trace_host_length(name.data);
    if (!host_length) host_length = xp_candidate_stem_length(name.data);
    xp_run_listing run = {.root = self->root, .folder = ""};
    add_file(self, &run,
             (xp_trace_file){keep(self, xp_text_of(self->real_root)), keep(self, name),
                             keep(self, host_length ? xp_text_head(name, host_length) : name), .refusal = NULL},
             &status);
    add_run(self, run);
    return false;
}

static int compare_names(const void *left, const void *right) {
    const xp_run_listing *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : a->root != b->root ? XP_ORDER(a->root, b->root) : strcmp(a->folder, b->folder);
}

static int compare_ages(const void *left, const void *right) {
    const xp_run_listing *a = left, *b = right;
    bool a_is_closed = a->closed_count == a->files.count, b_is_closed = b->closed_count == b->files.count;
    if (a->root->is_dropped != b->root->is_dropped) return a->root->is_dropped - b->root->is_dropped;
    if (a_is_closed != b_is_closed) return a_is_closed - b_is_closed;
    return a->modified != b->modified ? XP_ORDER(b->modified, a->modified) : strverscmp(b->name, a->name);
}

static void make_names_unique(scanner *self) {
    xp_catalog *catalog = self->catalog;
    xp_vec_sort(&catalog->runs, compare_names);
    for (size_t first = 0, i = 1; i < catalog->runs.count; i++) {
        char name[PATH_MAX];
        if (strcmp(catalog->runs.items[i].name, catalog->runs.items[first].name) != 0) first = i;
        else if (snprintf(name, sizeof name, "%s (%zu)", catalog->runs.items[i].name, i - first + 1) > 0)
            catalog->runs.items[i].name = keep(self, xp_text_of(name));
    }
}

bool xp_catalog_scan(xp_catalog *catalog, const xp_root *roots, size_t count) {
    scanner self = {.catalog = catalog};
    for (self.root = roots; self.root < roots + count; self.root++) {
        self.tree = xp_remote_hold(self.root);
        if (open_root(&self)) visit_folder(&self, (folder){"", false});
        while (self.pending.count && !self.failed) visit_folder(&self, self.pending.items[--self.pending.count]);
        xp_remote_let_go(self.root);
    }
    make_names_unique(&self);
    xp_vec_sort(&catalog->runs, compare_ages);
    free(self.pending.items);
    return !self.failed;
}

bool xp_catalog_refresh(xp_catalog *catalog, const xp_run_listing *known) {
    scanner self = {.catalog = catalog, .root = known->root, .tree = xp_remote_hold(known->root)};
    size_t before = catalog->runs.count;
    if (open_root(&self)) visit_folder(&self, (folder){keep(&self, xp_text_of(known->folder)), false});
    xp_remote_let_go(self.root);
    if (catalog->runs.count > before) xp_vec_last(&catalog->runs)->name = keep(&self, xp_text_of(known->name));
    free(self.pending.items);
    return !self.failed;
}

void xp_catalog_free(xp_catalog *catalog) {
    for (size_t i = 0; i < catalog->runs.count; i++) free(catalog->runs.items[i].files.items);
    free(catalog->runs.items);
    free((void *)catalog->outside.items);
    xp_lease_close(&catalog->lease);
    xp_arena_free(&catalog->arena);
    *catalog = (xp_catalog){0};
}

const xp_run_listing *xp_catalog_find(const xp_catalog *catalog, const char *name) {
    for (size_t i = 0; i < catalog->runs.count; i++)
        if (strcmp(catalog->runs.items[i].name, name) == 0) return &catalog->runs.items[i];
    return NULL;
}
