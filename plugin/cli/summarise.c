/* The private command that runs the map step for another machine: see store/summaries/summaries.h. */
#include "cli/command.h"
#include "store/memory_budget.h"
#include "store/summaries/summaries.h"

#include <stdio.h>

typedef struct {
    xp_catalog catalog;
    XP_VEC(xp_trace_file) files;
} shard;

static const char *joined(shard *self, const char *before, const char *after) {
    size_t size = strlen(before) + strlen("/") + strlen(after) + 1;
    char *path = xp_arena_alloc(&self->catalog.arena, size, 1);
    if (path) snprintf(path, size, "%s%s%s", before, *before && *after ? "/" : "", after);
    return path;
}

/* Listing the whole run for each shard would be quadratic, so each name is listed as a root by itself. */
static bool add_file(shard *self, const char *root_path, const char *name) {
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

static bool run_summarise(const xp_arguments *arguments, xp_error *err) {
    char *const *words = arguments->rest;
    if (!words || !words[1]) return xp_fail(err, XP_INVALID, "usage: xplainer summarise %s", arguments->command->usage);
    shard self = {0};
    xp_buffer summary = {0};
    bool ok = xp_keep_within_memory(err);
    for (char *const *name = words + 1; ok && *name; name++) ok = add_file(&self, *words, *name) || xp_fail_memory(err);
    if (ok) ok = xp_summarise(self.files.items, self.files.count, xp_flag_value(arguments, "steps"), &summary, err);
    if (ok) fwrite(summary.data, 1, summary.size, stdout);
    if (ok && (fflush(stdout) || ferror(stdout))) ok = xp_fail_errno(err, "cannot write the summary");
    xp_buffer_free(&summary);
    free(self.files.items);
    xp_catalog_free(&self.catalog);
    return ok;
}

const xp_command xp_summarise_command = {
    .name = "summarise",
    .usage = "ROOT NAME...",
    .help = "Private: write the summary of some of a run's files",
    .examples = "",
    .takes_command = true,
    .flags = (const xp_flag[]){{"steps", "3-7", "only these steps", 0}, {0}},
    .run = run_summarise,
};
