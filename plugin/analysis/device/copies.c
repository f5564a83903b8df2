#include "analysis/analysis.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"device", XP_TEXT, "The device"},
    {"name", XP_TEXT, "The sort of copy or fill"},
    {"pageable", XP_BOOLEAN, "Whether its host memory was not pinned, which is slower and blocks the host"},
    {"count", XP_INTEGER, "How many there were"},
    {"total_us", XP_REAL, "Their time"},
    {"moved_bytes", XP_REAL, "Their size, where the trace gives it"},
    {"bytes_per_second", XP_REAL, "That size over their time"},
    {0},
};

typedef struct {
    const xp_device *device;
    const char *name;
    int64_t pageable, count, sized_count;
    xp_sum time, sized_time, bytes;
} copy_sum;

typedef struct {
    XP_VEC(copy_sum) sums;
    xp_map ids;
} tally;

static bool add_copy(tally *self, const xp_run *run, uint32_t device, const xp_symbol *symbol, int64_t time) {
    const xp_launch *launch = xp_symbol_launch(run, symbol);
    uint64_t key = xp_hash_pair(xp_hash_pair(device, (uintptr_t)symbol->label), (uint64_t)launch->pageable);
    uint32_t id = xp_map_get(&self->ids, key);
    if (id >= self->sums.count && !(xp_map_put(&self->ids, key, id = (uint32_t)self->sums.count) &&
                                    xp_vec_push(&self->sums, (copy_sum){&run->devices.items[device], symbol->label,
                                                                        .pageable = launch->pageable})))
        return false;
    copy_sum *sum = &self->sums.items[id];
    sum->count++;
    sum->time += time;
    /* Some profilers write 0 for a size that they do not know. */
    if (launch->bytes > 0) {
        sum->sized_count++;
        sum->sized_time += time;
        sum->bytes += launch->bytes;
    }
    return true;
}

static bool run_copies(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    tally self = {0};
    bool ok = true;
    for (size_t t = 0; t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        const xp_events *events = &track->events;
        if (track->device == XP_NONE || !xp_selects_track(selection, track)) continue;
        for (uint32_t i = 0; ok && i < events->count; i++)
            if (xp_symbol_at(run, events, i)->kind == XP_KIND_COPY && xp_selects_event(selection, events, i))
                ok = add_copy(&self, run, track->device, xp_symbol_at(run, events, i), events->duration[i]);
    }
    for (size_t i = 0; ok && i < self.sums.count; i++) {
        const copy_sum *sum = &self.sums.items[i];
        xp_table_add(out, XP_HOST_CELLS(run, sum->device->host), xp_string(sum->device->name), xp_string(sum->name),
                     sum->pageable == XP_UNKNOWN ? xp_null() : xp_boolean(sum->pageable), xp_integer(sum->count),
                     xp_microseconds(sum->time), sum->sized_count ? xp_real((double)sum->bytes) : xp_null(),
                     sum->sized_time ? xp_real(1e12 * (double)sum->bytes / (double)sum->sized_time) : xp_null());
    }
    xp_table_sort(out, "total_us");
    free(self.sums.items);
    xp_map_free(&self.ids);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_copies = {"copies", "Copies and fills on each device, with their bandwidth", columns,
                               .run = run_copies, "The trace has no copies to, from or within an accelerator."};
