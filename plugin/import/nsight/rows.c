/* From a row to an event. */
#include "import/nsight/reader.h"

bool nsight_time(const nsight_reader *self, const sqlite_rows *rows, int column, int64_t *time) {
    const int64_t limit = XP_TIME_LIMIT / 1000;
    int64_t ns = sqlite_integer(rows, column);
    if (ns >= limit && self->epoch_ns != XP_UNKNOWN) ns -= self->epoch_ns; /* exported with --ts-normalize */
    if (ns <= -limit || ns >= limit) return false;
    *time = ns * 1000;
    return true;
}

bool nsight_add_event(nsight_reader *self, const nsight_table *table, const sqlite_rows *rows, xp_track *track,
                      uint32_t symbol) {
    if (!track || symbol == XP_NONE) return false;
    xp_span span;
    if (!nsight_time(self, rows, NSIGHT_START, &span.start)) {
        self->untimed++;
        return true;
    }
    if (!nsight_time(self, rows, NSIGHT_END, &span.end) || span.end < span.start) {
        self->backwards += sqlite_integer(rows, NSIGHT_END) != XP_UNKNOWN;
        span.end = span.start;
    }
    self->latest = XP_MAX(self->latest, span.end);
    uint64_t row = (uint64_t)sqlite_rowid(rows), source = (uint64_t)(table - nsight_tables) << NSIGHT_ROW_BITS;
    if (!xp_events_append(&track->events, span, symbol, source | (row >> NSIGHT_ROW_BITS ? 0 : row))) return false;

    int64_t correlation = sqlite_integer(rows, NSIGHT_CORRELATION);
    if (correlation == XP_UNKNOWN || (table->content != NSIGHT_CUDA_CALLS && table->content < NSIGHT_KERNELS))
        return true;
    return xp_vec_push(&track->notes->notes,
                       (xp_note){nsight_link_key(self, sqlite_integer(rows, NSIGHT_OWNER), correlation),
                                 track->events.count - 1,
                                 table->content == NSIGHT_CUDA_CALLS ? XP_NOTE_CAUSE : XP_NOTE_EFFECT});
}

uint32_t nsight_add_symbol(nsight_reader *self, uint64_t key, xp_symbol symbol, const xp_op *op) {
    symbol.op = op ? xp_add_op(self->run, op) : XP_NONE;
    uint32_t id = op && symbol.op == XP_NONE ? XP_NONE : xp_add_symbol(self->run, &symbol);
    return id != XP_NONE && xp_map_put(&self->symbols, key, id) ? id : XP_NONE;
}
