/* fragments_merge.c: writes the indexed pieces out in order. Events are copied as they are. */
#include "proto/fragments.h"
#include "proto/wire_writer.h"
#include "proto/xplane.fields.h"

#include <errno.h>
#include <unistd.h>

enum { BLOCK_BYTES = 256 << 10, LENGTH_BYTES = 5 };

/* A piece that is being merged. */
typedef struct {
    xp_fragment_piece unread;
    xp_buffer block;
    xp_wire rest;        /* of the block, from `event` on */
    size_t event_size;   /* 0: the piece is used up */
    xp_event_time time;  /* of that event */
    bool is_looked_over; /* the block is known not to be early as a whole */
} cursor;

typedef struct {
    int out;
    uint64_t written;
    xp_buffer pending;
    int64_t from_ps;
    XP_VEC(cursor) cursors;
    bool failed;
    xp_error *err;
} merger;

static void write_at(merger *self, uint64_t offset, xp_text bytes) {
    while (bytes.size && !self->failed) {
        ssize_t written = TEMP_FAILURE_RETRY(pwrite(self->out, bytes.data, bytes.size, (off_t)offset));
        if (written <= 0) {
            self->failed = !xp_fail_errno(self->err, "cannot write it");
            return;
        }
        offset += (uint64_t)written;
        bytes = xp_text_from(bytes, (size_t)written);
    }
}

static void flush(merger *self) {
    if (self->pending.failed && !self->failed) self->failed = !xp_fail_memory(self->err);
    write_at(self, self->written, xp_buffer_text(&self->pending));
    self->written += self->pending.size;
    self->pending.size = 0;
}

/* A message's length is known only at its end, so it gets room for any. Returns the mark that end_message needs. */
static uint64_t begin_message(merger *self, unsigned field) {
    xp_buffer_append(&self->pending, (char[1 + LENGTH_BYTES]){(char)XP_TAG(field, BYTES)}, 1 + LENGTH_BYTES);
    return self->written + self->pending.size;
}

static void end_message(merger *self, uint64_t mark) {
    flush(self);
    char length[LENGTH_BYTES];
    for (unsigned i = 0; i < LENGTH_BYTES; i++)
        length[i] = (char)(((self->written - mark) >> 7 * i & 0x7f) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
    write_at(self, mark - LENGTH_BYTES, (xp_text){length, LENGTH_BYTES});
}

/* Reads on from the cursor's next event, taking more than last time if that event did not fit. */
static bool refill(merger *self, cursor *at) {
    size_t left = xp_wire_size(at->rest), size = XP_MIN(XP_MAX(BLOCK_BYTES, 2 * left), left + at->unread.size);
    if (!at->unread.size || self->failed) return false;
    self->failed = !xp_fragments_read(at->unread.fd, at->unread.offset - left, size, &at->block, self->err);
    if (self->failed) return false;
    at->unread.offset += size - left;
    at->unread.size -= (uint32_t)(size - left);
    at->rest = xp_wire_of(at->block.data, size);
    at->is_looked_over = false;
    return true;
}

static void advance(merger *self, cursor *at) {
    at->rest.at += at->event_size;
    at->event_size = 0;
    do {
        xp_wire after = at->rest;
        xp_field event;
        if (!xp_wire_next(&after, &event)) continue;
        at->event_size = (size_t)(after.at - at->rest.at);
        at->time = xp_event_time_of(event.bytes);
    } while (!at->event_size && refill(self, at));
}

static bool precedes(xp_event_time a, xp_event_time b) {
    return a.start_ps != b.start_ps ? a.start_ps < b.start_ps : a.duration_ps > b.duration_ps;
}

static void open_piece(merger *self, const xp_fragment_piece *piece) {
    cursor at = {*piece, .rest = xp_wire_of("", 0)};
    advance(self, &at);
    if (at.event_size && xp_vec_push(&self->cursors, at)) return;
    if (at.event_size) self->failed = !xp_fail_memory(self->err);
    xp_buffer_free(&at.block);
}

/* Most blocks come wholly before the limit, which their last event tells. Leaves the cursor at that one. */
static void copy_block_if_early(merger *self, cursor *at, xp_event_time limit) {
    if (at->time.start_ps < self->from_ps || at->is_looked_over) return;
    xp_wire rest = at->rest, last = rest;
    while (xp_wire_size(rest) >= 2 && rest.at[1] < 0x80 && 2U + rest.at[1] <= xp_wire_size(rest)) {
        last.at = rest.at;
        rest.at += 2 + rest.at[1];
    }
    if (rest.at == last.at) return;
    xp_event_time time = xp_event_time_of((xp_wire){last.at + 2, rest.at});
    if ((at->is_looked_over = precedes(limit, time))) return;
    xp_buffer_append(&self->pending, at->rest.at, (size_t)(last.at - at->rest.at));
    at->rest = last;
    at->event_size = (size_t)(rest.at - last.at);
    at->time = time;
}

/* Copies the earliest cursor's events for as long as it stays the earliest, and they come before `limit`. */
static void copy_run(merger *self, xp_event_time limit) {
    cursor *first = self->cursors.items;
    for (cursor *at = first + 1; at <= xp_vec_last(&self->cursors); at++) {
        const cursor *later = at;
        if (precedes(at->time, first->time)) {
            later = first;
            first = at;
        }
        if (precedes(later->time, limit)) limit = later->time;
    }
    while (first->event_size && !precedes(limit, first->time)) {
        copy_block_if_early(self, first, limit);
        if ((int64_t)((uint64_t)first->time.start_ps + (uint64_t)first->time.duration_ps) >= self->from_ps)
            xp_buffer_append(&self->pending, first->rest.at, first->event_size);
        if (self->pending.size >= BLOCK_BYTES) flush(self);
        advance(self, first);
    }
    if (first->event_size) return;
    xp_buffer_free(&first->block);
    memmove(first, first + 1, (size_t)(xp_vec_last(&self->cursors) - first) * sizeof *first);
    self->cursors.count--;
}

static bool any_cursor_is_before(const merger *self, int64_t time_ps) {
    for (size_t i = 0; i < self->cursors.count; i++)
        if (self->cursors.items[i].time.start_ps < time_ps) return true;
    return false;
}

static int by_first_event(const void *left, const void *right) {
    const xp_fragment_piece *a = left, *b = right;
    return a->first_ps != b->first_ps ? XP_ORDER(a->first_ps, b->first_ps) : XP_ORDER(a->offset, b->offset);
}

/* A piece is opened only when its time has come, so few are open at once. */
static void write_events(merger *self, xp_indexed_line *line) {
    xp_vec_sort(&line->pieces, by_first_event);
    for (size_t i = 0; i < line->pieces.count && !self->failed; i++) {
        const xp_fragment_piece *next = &line->pieces.items[i];
        while (any_cursor_is_before(self, next->first_ps))
            copy_run(self, (xp_event_time){next->first_ps - 1, INT64_MIN});
        open_piece(self, next);
    }
    while (self->cursors.count) copy_run(self, (xp_event_time){INT64_MAX, INT64_MIN});
}

static void write_plane(merger *self, xp_indexed_plane *plane) {
    uint64_t plane_mark = begin_message(self, XSpace_planes);
    xp_put_varint(&self->pending, XPlane_id, (uint64_t)plane->id);
    xp_put_bytes(&self->pending, XPlane_name, xp_buffer_text(&plane->name));
    for (size_t i = 0; i < plane->lines.count; i++) {
        xp_indexed_line *line = &plane->lines.items[i];
        uint64_t line_mark = begin_message(self, XPlane_lines);
        xp_put_varint(&self->pending, XLine_id, (uint64_t)line->id);
        xp_put_bytes(&self->pending, XLine_name, xp_buffer_text(&line->name));
        xp_put_varint(&self->pending, XLine_timestamp_ns, (uint64_t)line->timestamp_ns);
        write_events(self, line);
        end_message(self, line_mark);
    }
    xp_buffer_append(&self->pending, plane->metadata.data, plane->metadata.size);
    for (size_t i = 0; i < plane->stats.count; i++)
        xp_put_bytes(&self->pending, XPlane_stats, xp_buffer_text(&plane->stats.items[i]));
    end_message(self, plane_mark);
}

bool xp_fragments_merge(const xp_fragments *fragments, int out, xp_error *err) {
    xp_fragment_index index = {0};
    merger self = {out, .from_ps = fragments->from_ps, .err = err};
    self.failed = !xp_fragments_index(fragments, &index, err);
    for (size_t i = 0; i < index.planes.count && !self.failed; i++) write_plane(&self, &index.planes.items[i]);
    xp_buffer_append(&self.pending, index.trailer.data, index.trailer.size);
    flush(&self);
    xp_buffer_free(&self.pending);
    free(self.cursors.items);
    xp_fragment_index_free(&index);
    return !self.failed;
}
