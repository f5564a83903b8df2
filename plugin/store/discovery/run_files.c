#include "store/discovery/run_files.h"

#include "store/discovery/scanner.h"

static bool add_program(xp_contents *contents, const xp_run_listing *run, const char *file_name) {
    char path[PATH_MAX], name[PATH_MAX];
    struct stat status;
    if (!join(path, run->place, file_name) || !join(name, run->folder, file_name) || lstat(path, &status) ||
        !S_ISREG(status.st_mode))
        return true;
    xp_trace_file file = {.path = xp_arena_text(&contents->arena, xp_text_of(path)),
                          .name = xp_arena_text(&contents->arena, xp_text_of(name))};
    return file.path && file.name && xp_vec_push(&contents->files, file);
}

static bool add_programs(xp_contents *contents, const xp_run_listing *run) {
    xp_directory entries;
    bool ok = true;
    if (!xp_directory_open(&entries, NULL, run->place)) return true;
    for (const struct dirent *entry; ok && (entry = xp_directory_next(&entries));)
        if (xp_names_program(entry->d_name)) ok = add_program(contents, run, entry->d_name);
    xp_directory_close(&entries);
    return ok;
}

bool xp_contents_list(xp_contents *contents, const xp_run_listing *run, xp_error *err) {
    *contents = (xp_contents){0};
    if (run->root->remote)
        return xp_fail(err, XP_INVALID, "%s is in a remote logdir; use the store's own tools on %s", run->name,
                       run->place);
    bool ok = true;
    for (const xp_trace_file *file = run->files.items; ok && file < run->files.items + run->files.count; file++) {
        if (!file->folder_format) ok = xp_vec_push(&contents->files, *file);
        for (size_t i = 0; ok && i < file->part_count; i++) ok = xp_vec_push(&contents->files, file->parts[i]);
    }
    return (ok && add_programs(contents, run)) || xp_fail_memory(err);
}

void xp_contents_free(xp_contents *contents) {
    free(contents->files.items);
    xp_arena_free(&contents->arena);
}
