/* The private command that runs the map step for another machine: see store/summaries/summaries.h. */
#include "cli/command.h"
#include "store/memory_budget.h"
#include "store/summaries/summaries.h"

#include <stdio.h>

typedef struct {
    xp_catalog catalog;
    XP_VEC(xp_trace_file) files;
} share;

static const char *joined(share *self, const char *before, const char *after) {
    size_t size = strlen(before) + strlen("/") + strlen(after) + 1;
    char *path = xp_arena_alloc(&self->catalog.arena, size, 1);
    if (path) snprintf(path, size, "%s%s%s", before, *before && *after ? "/" : "", after);
    return path;
}

/* Listing the whole run for each share would be quadratic, so each name is listed as a root by itself. */
static bool add_file(share *self, const char *root_path, const char *name) {
    xp_root root = {.path = joined(self, root_path, name)};
    while (self->catalog.runs.count) free(self->catalog.runs.items[--self->catalog.runs.count].files.items);
    if (!root.path || !xp_catalog_scan(&self->catalog, &root, 1)) return false;
    xp_trace_file file = {.path = root.path, .host = name};
    for (size_t i = 0; i < self->catalog.runs.count; i++)
        if (!*self->catalog.runs.items[i].folder) file = *self->catalog.runs.items[i].files.items;
    xp_trace_file *parts = xp_arena_alloc(&self->catalog.arena, file.part_count + 1, sizeof *parts);
    for (size_t i = 0; parts && i < file.part_count; i++) {
        parts[i] = file.parts[i];
        if (!(parts[i].name = joined(self, name, parts[i].name))) return false;
    }
    file.name = name;
    file.parts = parts;
    return parts && xp_vec_push(&self->files, file);
}

bool xp_summarise_command(char **words, xp_error *err) {
    const char *steps = NULL;
    if (*words && words[1] && strcmp(*words, "--steps") == 0) steps = words[1], words += 2;
    if (!*words || strcmp(*words, "--") != 0 || !words[1] || !words[2])
        return xp_fail(err, XP_INVALID, "usage: summarise [--steps STEPS] -- ROOT NAME...");
    share self = {0};
    xp_buffer summary = {0};
    bool ok = xp_keep_within_memory(err);
    for (char **name = words + 2; ok && *name; name++) ok = add_file(&self, words[1], *name) || xp_fail_memory(err);
    ok = ok && xp_summarise(self.files.items, self.files.count, steps, &summary, err) &&
         ((fwrite(summary.data, 1, summary.size, stdout) == summary.size && fflush(stdout) == 0) ||
          xp_fail_errno(err, "cannot write the summary"));
    xp_buffer_free(&summary);
    free(self.files.items);
    xp_catalog_free(&self.catalog);
    return ok;
}
