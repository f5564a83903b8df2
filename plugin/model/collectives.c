/* A collective ends at nearly the same moment on every rank, so each gives a reading of the offset between two clocks.
 * A rank that is slow to wake spoils a reading by far more than the rest differ, so the densest part of them counts. */
#include "model/collectives.h"

const char *const xp_collective_names[XP_COLLECTIVE_TYPES] = {
    [XP_OTHER_COLLECTIVE] = "other", [XP_ALL_REDUCE] = "all_reduce",
    [XP_ALL_GATHER] = "all_gather",  [XP_REDUCE_SCATTER] = "reduce_scatter",
    [XP_ALL_TO_ALL] = "all_to_all",  [XP_BARRIER] = "barrier",
    [XP_BROADCAST] = "broadcast",    [XP_REDUCE] = "reduce",
    [XP_GATHER] = "gather",          [XP_SCATTER] = "scatter",
    [XP_SEND_TO] = "send",           [XP_RECEIVE_FROM] = "receive",
    [XP_EXCHANGE] = "send_receive",
};

#define MIN_CORRECTION_PS INT64_C(100000000)

typedef struct {
    int64_t offset, transfer;
    bool is_impossible; /* as recorded, it ended on one rank before it began on the other */
} reading;

typedef XP_VEC(reading) reading_list;

static int by_offset(const void *left, const void *right) {
    return XP_ORDER(((const reading *)left)->offset, ((const reading *)right)->offset);
}

static xp_clock estimate(reading_list *readings) {
    xp_vec_sort(readings, by_offset);
    const reading *all = readings->items, *best = all;
    size_t count = readings->count, width = XP_MIN(count, XP_MAX(2, (2 * count + 4) / 5));
    for (const reading *at = all; at + width <= all + count; at++)
        if (at[width - 1].offset - at->offset < best[width - 1].offset - best->offset) best = at;
    int64_t low = best[(width - 1) / 2].offset, offset = low + (best[width / 2].offset - low) / 2;
    int64_t spread = best[width - 1].offset - best->offset, shortest = INT64_MAX;

    size_t agreeing = 0, impossible = 0;
    for (const reading *at = all; at < all + count; at++) {
        agreeing += (at->offset > 0) == (offset > 0);
        impossible += at->is_impossible;
        shortest = XP_MIN(shortest, at->transfer);
    }
    /* Within the length of a transfer, ranks may really finish one after another. */
    bool is_clear = llabs(offset) > XP_MAX(MIN_CORRECTION_PS, shortest) && llabs(offset) / 3 > spread &&
                    5 * agreeing >= 4 * count && (count >= 3 || impossible);
    bool is_forced = llabs(offset) > MIN_CORRECTION_PS && 2 * impossible > count;
    return (xp_clock){offset, count > 1 ? spread : XP_UNKNOWN, is_clear || is_forced};
}

bool xp_fit_clock(xp_clock_fit *fit, const xp_collective_call *calls, size_t count, xp_clock *out) {
    reading_list readings = {0};
    bool ok = true, is_first = !fit->known.count;
    for (size_t i = 0; ok && i < count; i++) {
        const xp_collective_call *call = &calls[i];
        uint32_t id = xp_ends_together(call->type) ? xp_map_get(&fit->known_ids, call->key) : XP_NONE;
        if (id == XP_NONE) continue;
        xp_span own = call->span, other = fit->known.items[id];
        ok = xp_vec_push(&readings, (reading){own.end - other.end, XP_MIN(own.end - own.start, other.end - other.start),
                                              own.end < other.start || other.end < own.start});
    }
    *out = readings.count ? estimate(&readings) : (xp_clock){XP_UNKNOWN, XP_UNKNOWN, false};
    free(readings.items);
    int64_t shift = out->corrected ? -out->offset : 0;
    for (size_t i = 0; ok && i < count; i++) {
        const xp_collective_call *call = &calls[i];
        if (xp_ends_together(call->type) && xp_map_get(&fit->known_ids, call->key) == XP_NONE) {
            ok = xp_map_put(&fit->known_ids, call->key, (uint32_t)fit->known.count);
            if (ok) ok = xp_vec_push(&fit->known, (xp_span){call->span.start + shift, call->span.end + shift});
        }
    }
    if (is_first && fit->known.count) out->offset = 0;
    return ok;
}

void xp_clock_fit_free(xp_clock_fit *fit) {
    free(fit->known.items);
    xp_map_free(&fit->known_ids);
}
