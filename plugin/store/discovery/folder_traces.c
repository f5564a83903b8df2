/* Finding the folders that are one trace each, and their parts. */
#include "store/discovery/scanner.h"

typedef struct {
    scanner *scanner;
    const xp_folder_format *format;
    const char *name, *path; /* of the folder: below the root, and in full */
    xp_run_listing parts;
    bool has_main_part;
} gathering;

static xp_text without_gz(const char *place) {
    xp_text text = xp_text_of(place);
    return xp_text_ends(text, ".gz") ? xp_text_head(text, text.size - strlen(".gz")) : text;
}

static xp_text base_name(const char *path) { return xp_text_after_last(xp_text_of(path), "/"); }

static xp_role role_of(const xp_folder_format *format, const char *path, const char *place) {
    return format->role(base_name(path), without_gz(place));
}

bool xp_is_part(const xp_folder_format *format, const char *path, const char *place) {
    return role_of(format, path, place) != XP_FOREIGN;
}

static void gather(gathering *self, const char *below, unsigned depth);

static void gather_entry(gathering *self, const char *place, unsigned depth) {
    char path[PATH_MAX], name[PATH_MAX], target[PATH_MAX];
    struct stat status;
    xp_role role = role_of(self->format, self->path, place);
    if (role == XP_FOREIGN || !join(path, self->path, place)) return;
    if (!join(name, self->name, place)) return;
    if (!xp_tree_status(self->scanner->tree, path, &status)) return;
    const char *refusal = S_ISLNK(status.st_mode) ? refuse_link(self->scanner, realpath(path, target)) : NULL;
    if (S_ISLNK(status.st_mode) && !refusal && stat(target, &status)) return;
    if (S_ISDIR(status.st_mode)) {
        if (depth < XP_DEEPEST_PART) gather(self, place, depth + 1);
        return;
    }
    xp_trace_file part = {keep(self->scanner, xp_text_of(path)), keep(self->scanner, xp_text_of(name)),
                          .refusal = refusal, .place = xp_text_of(keep(self->scanner, without_gz(place)))};
    self->scanner->failed |= !xp_vec_push(&self->parts.files, part);
    /* What is behind a refused link is unknown, and saying so beats showing nothing. */
    self->has_main_part |= role == XP_MAIN_PART || (refusal && self->format->host_length(base_name(self->path)));
    count_file(&self->parts, name, &status);
}

static void gather(gathering *self, const char *below, unsigned depth) {
    char path[PATH_MAX], place[PATH_MAX];
    xp_directory entries;
    if (!join(path, self->path, below)) return;
    if (!xp_directory_open(&entries, self->scanner->tree, path)) return;
    for (const struct dirent *entry; (entry = xp_directory_next(&entries));)
        if (entry->d_name[0] != '.' && join(place, below, entry->d_name)) gather_entry(self, place, depth);
    xp_directory_close(&entries);
}

static void add_trace(gathering *self, xp_run_listing *run) {
    scanner *scan = self->scanner;
    xp_text base = base_name(self->path);
    size_t count = self->parts.files.count, host_length = self->format->host_length(base);
    xp_trace_file *parts = xp_arena_alloc(&scan->catalog->arena, count, sizeof *parts);
    xp_trace_file trace = {keep(scan, xp_text_of(self->path)),
                           keep(scan, *self->name ? xp_text_of(self->name) : base),
                           keep(scan, host_length ? xp_text_head(base, host_length) : base),
                           .folder_format = self->format,
                           .parts = parts,
                           .part_count = count};
    if ((scan->failed |= !parts || !xp_vec_push(&run->files, trace))) return;
    xp_vec_sort(&self->parts.files, compare_files);
    for (size_t i = 0; i < count; i++) {
        parts[i] = self->parts.files.items[i];
        parts[i].host = trace.host;
    }
    run->signature += self->parts.signature;
    run->size += self->parts.size;
    run->modified = XP_MAX(run->modified, self->parts.modified);
}

const xp_folder_format *xp_add_folder_trace(scanner *self, xp_run_listing *run, const char *name,
                                            xp_placement placement) {
    char path[PATH_MAX];
    if (!join(path, self->real_root, name)) return NULL;
    for (const xp_folder_format *const *format = xp_folder_formats; *format; format++) {
        xp_placement home = *name && (*format)->host_length(base_name(path)) ? XP_IN_PARENT : XP_IN_ITSELF;
        if (placement == XP_IN_PARENT && home != placement) continue;
        gathering found = {self, *format, name, path, .has_main_part = false};
        gather(&found, "", 1);
        if (found.has_main_part && home == placement) add_trace(&found, run);
        free(found.parts.files.items);
        if (found.has_main_part) return *format;
    }
    return NULL;
}

/* Makes the first `length` bytes of `whole` the root, and tells whether the rest is part of a trace there. */
static bool try_root(scanner *self, const char *whole, size_t length) {
    snprintf(self->real_root, sizeof self->real_root, "%.*s", (int)length, whole);
    for (const xp_folder_format *const *format = xp_folder_formats; *format; format++) {
        if (!xp_is_part(*format, self->real_root, whole + length + 1)) continue;
        gathering found = {self, *format, "", self->real_root, .has_main_part = false};
        gather(&found, "", 1);
        free(found.parts.files.items);
        if (found.has_main_part) return true;
    }
    return false;
}

/* The outermost folder wins, since an inner one may look like a trace by itself. */
bool xp_widen_root(scanner *self) {
    char whole[PATH_MAX];
    size_t length = strlen(memcpy(whole, self->real_root, sizeof whole));
    for (unsigned depth = 0; length && depth < XP_DEEPEST_PART;) depth += whole[--length] == '/';
    for (; whole[length]; length++)
        if (length && whole[length] == '/' && try_root(self, whole, length)) return true;
    memcpy(self->real_root, whole, sizeof whole);
    return false;
}
