#include "analysis/analysis.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"from_rank", XP_INTEGER, "The rank that sent, as its group numbers it"},
    {"to_rank", XP_INTEGER, "The one that received"},
    {"link", XP_TEXT, "The kind of link, under its maker's name"},
    {"count", XP_INTEGER, "Pieces of collectives that took this way"},
    {"moved_bytes", XP_INTEGER, "Their size"},
    {"total_us", XP_REAL, "Their time"},
    {"bytes_per_second", XP_REAL, "The one over the other"},
    {0},
};

typedef struct {
    uint32_t host;
    xp_hop hop; /* with all its bytes */
    int64_t count;
    xp_sum time;
} route;

typedef struct {
    XP_VEC(route) all;
    xp_map ids;
} routes;

static bool add_piece(routes *self, uint32_t host, xp_hop hop, int64_t time) {
    if (hop.bytes <= 0 || hop.from == XP_UNKNOWN) return true;
    uint64_t key = xp_hash_pair(xp_hash_pair(host, xp_text_hash(xp_text_of(hop.link))),
                                xp_hash_pair((uint64_t)hop.from, (uint64_t)hop.to));
    uint32_t id = xp_map_get(&self->ids, key);
    if (id == XP_NONE) {
        if (!xp_map_put(&self->ids, key, (uint32_t)self->all.count)) return false;
        return xp_vec_push(&self->all, (route){host, hop, 1, time});
    }
    route *sum = &self->all.items[id];
    sum->count++;
    sum->time += time;
    if (__builtin_add_overflow(sum->hop.bytes, hop.bytes, &sum->hop.bytes)) sum->hop.bytes = INT64_MAX;
    return true;
}

static bool run_links(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    routes found = {0};
    bool ok = true;
    for (size_t t = 0; ok && run->read_hop && t < run->tracks.count; t++) {
        xp_track *track = run->tracks.items[t];
        if (track->device == XP_NONE || !xp_selects_track(selection, track)) continue;
        for (uint32_t i = 0; ok && i < track->events.count; i++) {
            const xp_symbol *symbol = xp_symbol_at(run, &track->events, i);
            if (symbol->kind != XP_KIND_COLLECTIVE || symbol->is_kernel ||
                !xp_selects_event(selection, &track->events, i))
                continue;
            xp_hop hop = run->read_hop(run, track, i);
            if (hop.is_unread) out->note = "Some transfers are left out, since their file could not be read again.";
            ok = add_piece(&found, track->host, hop, track->events.duration[i]);
        }
    }
    for (size_t i = 0; ok && i < found.all.count; i++) {
        const route *sum = &found.all.items[i];
        xp_value link = *sum->hop.link ? xp_table_text(out, xp_text_of(sum->hop.link)) : xp_null();
        xp_table_add(out, XP_HOST_CELLS(run, sum->host), xp_integer(sum->hop.from), xp_integer(sum->hop.to), link,
                     xp_integer(sum->count), xp_integer(sum->hop.bytes), xp_microseconds(sum->time),
                     xp_real((double)sum->hop.bytes * 1e12 / (double)sum->time));
    }
    xp_table_sort(out, "total_us");
    free(found.all.items);
    xp_map_free(&found.ids);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_links_table = {
    "links", "Bandwidth between each pair of ranks", columns, .run = run_links,
    "The trace does not say which links its collectives took. Ascend's profiler records that from `Level1` on; for "
    "others, the table `bandwidth` tells traffic within a machine from that between machines."};
