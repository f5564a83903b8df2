#include "store/remote/dask.h"

#include "bridge/python_helper.h"
#include "store/remote/object_store.h"

/* What the names of the run's files start from. A root that is one trace is named from its parent. */
static xp_text base_of(const xp_trace_file *file) {
    xp_text path = xp_text_of(file->path);
    if (xp_text_ends(path, file->name)) return xp_text_head(path, path.size - strlen(file->name));
    return xp_text_head(path, path.size - xp_text_after_last(path, "/").size);
}

/* A refused file, such as a link that leads out of the logdir, must not be opened elsewhere either. */
static bool stays_here(const xp_run_listing *shard) {
    for (const xp_trace_file *file = shard->files.items; file < shard->files.items + shard->files.count; file++) {
        if (file->refusal || !xp_text_ends(xp_text_of(file->path), file->name)) return true;
        for (size_t i = 0; i < file->part_count; i++)
            if (file->parts[i].refusal) return true;
    }
    return false;
}

static bool map_here(const xp_map_job *job, size_t index, xp_error *err) {
    const xp_run_listing *shard = &job->shards[index];
    xp_buffer summary = {0};
    bool ok = xp_summarise(shard->files.items, shard->files.count, job->steps, &summary, err);
    if (ok) ok = xp_gather(job->gathering, index, xp_buffer_text(&summary), err);
    xp_buffer_free(&summary);
    return ok;
}

static void fill_request(const xp_map_job *job, cJSON *request) {
    const xp_run_listing *first = job->shards;
    char root[PATH_MAX];
    snprintf(root, sizeof root, "%.*s", XP_TEXT_ARG(base_of(first->files.items)));
    cJSON_AddStringToObject(request, "url", first->root->remote ? first->root->path : "");
    cJSON_AddStringToObject(request, "root", root);
    cJSON_AddStringToObject(request, "steps", job->steps ? job->steps : "");
    xp_remote_name_programs(first, cJSON_AddArrayToObject(request, "programs"));
    cJSON *shards = cJSON_AddArrayToObject(request, "shards");
    for (size_t i = 0; i < job->count; i++) {
        const xp_run_listing *shard = &job->shards[i];
        if (stays_here(shard)) continue;
        cJSON *item = xp_append_object(shards), *names = cJSON_AddArrayToObject(item, "names");
        cJSON_AddNumberToObject(item, "index", (double)i);
        for (size_t f = 0; f < shard->files.count; f++) xp_append_string(names, shard->files.items[f].name);
        xp_remote_name_traces(shard, cJSON_AddArrayToObject(item, "objects"));
    }
}

/* An outcome says where its shard's summary is in the file, or why there is none. */
static bool gather(const xp_map_job *job, const cJSON *outcome, const xp_input *summaries, xp_error *err) {
    size_t shard = (size_t)xp_member_integer(outcome, "index"), size = (size_t)xp_member_integer(outcome, "size");
    const char *failure = xp_member_string(outcome, "failure");
    if (shard >= job->count) return xp_fail(err, XP_CORRUPT, "its reply is damaged");
    if (*failure) return xp_gather_failure(job->gathering, shard, failure, err);
    char *bytes = malloc(size + 1);
    if (!bytes) return xp_fail_memory(err);
    bool ok = xp_input_read(summaries, (uint64_t)xp_member_integer(outcome, "offset"), bytes, size, err);
    if (ok) ok = xp_gather(job->gathering, shard, (xp_text){bytes, size}, err);
    free(bytes);
    return ok;
}

static bool map_there(const char *address, const xp_map_job *job, xp_input *summaries, xp_error *err) {
    cJSON *request = xp_document_new();
    cJSON_AddStringToObject(request, "address", address);
    fill_request(job, request);
    xp_helper helper = {"xplainer._dask", "dask", .files = &summaries->fd, .file_count = 1};
    cJSON *outcomes = xp_helper_run(&helper, request, err);
    if (!outcomes) return false;
    bool ok = xp_input_adopt(summaries, summaries->fd, err);
    for (const cJSON *outcome = outcomes->child; ok && outcome; outcome = outcome->next)
        ok = gather(job, outcome, summaries, err);
    cJSON_Delete(outcomes);
    return ok;
}

bool xp_map_on_dask(const char *address, const xp_map_job *job, xp_error *err) {
    xp_input summaries;
    if (!xp_input_new_scratch(&summaries, err)) return false;
    bool ok = true;
    for (size_t i = 0; ok && i < job->count; i++)
        if (stays_here(&job->shards[i])) ok = map_here(job, i, err);
    if (ok) ok = map_there(address, job, &summaries, err);
    xp_input_close(&summaries);
    return ok || xp_context(err, "Dask at %s", address);
}
