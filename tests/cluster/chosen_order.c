/* Takes Dask's place, so that a test decides in which order summaries arrive: `--scheduler 2,0,1`. */
#include "store/remote/dask.h"

bool xp_map_on_dask(const char *address, const xp_map_job *job, xp_error *err) {
    bool ok = true;
    for (xp_text rest = xp_text_of(address); ok && rest.size;) {
        int64_t index;
        if (!xp_text_to_i64(xp_text_cut(&rest, ','), &index) || (uint64_t)index >= job->count)
            return xp_fail(err, XP_INVALID, "%s is no order of %zu shards", address, job->count);
        const xp_run_listing *shard = &job->shards[index];
        xp_buffer summary = {0};
        ok = xp_summarise(shard->files.items, shard->files.count, job->steps, &summary, err) &&
             xp_gather(job->gathering, (size_t)index, xp_buffer_text(&summary), err);
        xp_buffer_free(&summary);
    }
    return ok;
}
