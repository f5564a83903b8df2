#include "store/remote/dask.h"

#include "bridge/python_helper.h"
#include "store/remote/object_store.h"

#define LIST_END "//"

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
    bool ok = xp_summarise(shard->files.items, shard->files.count, job->steps, &summary, err) &&
              xp_gather(job->gathering, index, xp_buffer_text(&summary), err);
    xp_buffer_free(&summary);
    return ok;
}

static bool write_request(const char *address, const xp_map_job *job, FILE *request, xp_error *err) {
    const xp_run_listing *first = job->shards;
    xp_put_field(request, "%s", address);
    xp_put_field(request, "%s", first->root->remote ? first->root->path : "");
    xp_put_field(request, "%.*s", XP_TEXT_ARG(base_of(first->files.items)));
    xp_put_field(request, "%s", job->steps ? job->steps : "");
    xp_remote_name_programs(first, request);
    xp_put_field(request, LIST_END);
    for (size_t i = 0; i < job->count; i++) {
        const xp_run_listing *shard = &job->shards[i];
        if (stays_here(shard)) {
            if (!map_here(job, i, err)) return false;
            continue;
        }
        xp_put_field(request, "%zu", i);
        for (size_t f = 0; f < shard->files.count; f++) xp_put_field(request, "%s", shard->files.items[f].name);
        xp_put_field(request, LIST_END);
        xp_remote_name_traces(shard, request);
        xp_put_field(request, LIST_END);
    }
    return true;
}

static bool gather_all(const xp_map_job *job, const xp_input *reply, xp_error *err) {
    struct {
        uint64_t shard, is_summary, size; /* and then the summary, or why there is none */
    } head;
    xp_buffer body = {0};
    bool ok = true;
    for (uint64_t at = XP_REPLY_START; ok && at < reply->size; at += sizeof head + body.size) {
        body.size = 0;
        if (!(ok = xp_input_read(reply, at, &head, sizeof head, err))) break;
        char *bytes = xp_buffer_extend(&body, head.size);
        ok = (head.shard < job->count || xp_fail(err, XP_CORRUPT, "its reply is damaged")) &&
             (!body.failed || xp_fail_memory(err)) && xp_input_read(reply, at + sizeof head, bytes, head.size, err) &&
             (head.is_summary ? xp_gather(job->gathering, head.shard, xp_buffer_text(&body), err)
                              : xp_gather_failure(job->gathering, head.shard, xp_buffer_string(&body), err));
    }
    xp_buffer_free(&body);
    return ok;
}

bool xp_map_on_dask(const char *address, const xp_map_job *job, xp_error *err) {
    xp_helper helper = {"xplainer._dask", "dask", .request = xp_request_file(err)};
    if (!helper.request) return false;
    xp_input reply;
    bool ran = write_request(address, job, helper.request, err) && xp_helper_run_to_file(&helper, &reply, err);
    bool ok = ran && gather_all(job, &reply, err);
    if (ran) xp_input_close(&reply);
    fclose(helper.request);
    return ok || xp_context(err, "Dask at %s", address);
}
