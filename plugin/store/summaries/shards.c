#include "store/summaries/shards.h"

#include "import/collector_files.h"

bool xp_cut_into_shards(const xp_run_listing *run, xp_shards *out) {
    size_t count = run->files.count;
    *out = (xp_shards){.files = calloc(count + 1, sizeof *out->files)};
    xp_pair *order = calloc(count + 1, sizeof *order);
    uint32_t *leaders = calloc(count + 1, sizeof *leaders);
    bool ok = out->files && order && leaders && xp_group_siblings(run->files.items, count, leaders);
    for (size_t i = 0; ok && i < count; i++) order[i] = (xp_pair){leaders[i], i};
    if (ok) xp_sort_pairs(order, count);
    for (size_t i = 0; ok && i < count; i++) {
        out->files[i] = run->files.items[order[i].value];
        if (!i || order[i].key != order[i - 1].key)
            ok = xp_vec_push(&out->all,
                             (xp_run_listing){run->name, run->root, run->folder, .files.items = &out->files[i]});
        if (ok) xp_vec_last(&out->all)->files.count++;
    }
    for (size_t i = 0; i < out->all.count; i++) out->all.items[i].size = run->size / out->all.count;
    free(leaders);
    free(order);
    return ok;
}

void xp_shards_free(xp_shards *shards) {
    free(shards->all.items);
    free(shards->files);
}
