/* fragments_index.c: finds the pieces of each line, and gathers all that is not events. */
#include "proto/fragments.h"
#include "proto/wire_writer.h"
#include "proto/xplane.fields.h"

#include <errno.h>
#include <unistd.h>

enum { READ_AHEAD = 16 << 10, EVENT_TIME_BYTES = 3 * 11 };

bool xp_fragments_read(int fd, uint64_t offset, size_t size, xp_buffer *into, xp_error *err) {
    into->size = 0;
    char *bytes = xp_buffer_extend(into, size);
    if (!bytes) return xp_fail_memory(err);
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, bytes + done, size - done, (off_t)(offset + done)));
        if (got < 0) return xp_fail_errno(err, "cannot read it back");
        if (!got) return xp_fail(err, XP_IO, "it was cut meanwhile");
        done += (size_t)got;
    }
    return true;
}

xp_event_time xp_event_time_of(xp_wire event) {
    xp_event_time time = {0};
    for (xp_field f; xp_wire_header(&event, &f) && (f.tag & 7) == XP_WIRE_VARINT;) {
        if (f.tag == XP_TAG(XEvent_offset_ps, VARINT)) time.start_ps = (int64_t)f.value;
        if (f.tag == XP_TAG(XEvent_duration_ps, VARINT)) time.duration_ps = (int64_t)f.value;
    }
    return time;
}

typedef struct {
    const xp_fragment_file *file;
    uint64_t at, end;
} extent;

typedef struct {
    xp_fragment_index *index;
    extent provisional; /* the latest such plane */
    xp_buffer window;
    extent in_window;
    bool failed;
    xp_error *err;
} indexer;

/* Up to `size` bytes from the start of `part`, valid until the next call. Empty after a failure. */
static xp_wire view(indexer *self, extent part, uint64_t size) {
    size = XP_MIN(size, part.end - part.at);
    extent *held = &self->in_window;
    if (!self->failed && (held->file != part.file || part.at < held->at || part.at + size > held->end)) {
        *held = (extent){part.file, part.at, XP_MIN(part.at + XP_MAX(size, READ_AHEAD), part.file->size)};
        self->failed = !xp_fragments_read(part.file->fd, held->at, held->end - held->at, &self->window, self->err);
    }
    return self->failed ? xp_wire_of("", 0) : xp_wire_of(self->window.data + (part.at - held->at), size);
}

static xp_text text_of(indexer *self, extent part) { return xp_wire_text(view(self, part, UINT64_MAX)); }

/* False at the end, and at a field that is not whole. */
static bool next_field(indexer *self, extent *message, xp_field *field, extent *contents) {
    xp_wire header = view(self, *message, XP_WIRE_MAX_HEADER), rest = header;
    if (!xp_wire_header(&rest, field)) return false;
    uint64_t at = message->at + (uint64_t)(rest.at - header.at);
    uint64_t size = (field->tag & 7) == XP_WIRE_BYTES ? field->value : 0;
    if (size > message->end - at) return false;
    *contents = (extent){message->file, at, at + size};
    message->at = contents->end;
    return true;
}

static bool check(indexer *self, bool has_memory) {
    if (!has_memory && !self->failed) self->failed = !xp_fail_memory(self->err);
    return !self->failed;
}

static void replace(indexer *self, xp_buffer *buffer, xp_text text) {
    buffer->size = 0;
    xp_buffer_append(buffer, text.data, text.size);
    check(self, !buffer->failed);
}

/* Planes, lines, stats and the entries of maps all begin with their id. */
static uint64_t id_of(indexer *self, extent message) {
    xp_field f;
    extent contents;
    return next_field(self, &message, &f, &contents) && f.tag == XP_TAG(XPlane_id, VARINT) ? f.value : 0;
}

static void add_line(indexer *self, xp_indexed_plane *plane, extent message) {
    uint64_t id = id_of(self, message), key = xp_hash_pair(XPlane_lines, id);
    if (xp_map_get(&plane->known, key) == XP_NONE &&
        !check(self, xp_map_put(&plane->known, key, (uint32_t)plane->lines.count) &&
                         xp_vec_push(&plane->lines, (xp_indexed_line){.id = (int64_t)id})))
        return;
    xp_indexed_line *line = &plane->lines.items[xp_map_get(&plane->known, key)];
    extent events = message, contents;
    for (xp_field f; next_field(self, &message, &f, &contents); events = message) {
        if (f.tag == XP_TAG(XLine_name, BYTES) && f.value) replace(self, &line->name, text_of(self, contents));
        if (f.tag == XP_TAG(XLine_timestamp_ns, VARINT)) line->timestamp_ns = (int64_t)f.value;
        if (f.tag != XP_TAG(XLine_events, BYTES)) continue;
        xp_fragment_piece piece = {events.file->fd, (uint32_t)(events.end - events.at), events.at,
                                   xp_event_time_of(view(self, contents, EVENT_TIME_BYTES)).start_ps};
        check(self, xp_vec_push(&line->pieces, piece));
        return;
    }
}

static void add_metadata(indexer *self, xp_indexed_plane *plane, unsigned field, extent entry) {
    uint64_t key = xp_hash_pair(field, id_of(self, entry));
    if (xp_map_get(&plane->known, key) != XP_NONE) return;
    xp_put_bytes(&plane->metadata, field, text_of(self, entry));
    check(self, xp_map_put(&plane->known, key, 0) && !plane->metadata.failed);
}

static void add_stat(indexer *self, xp_indexed_plane *plane, extent stat) {
    uint64_t key = xp_hash_pair(XPlane_stats, id_of(self, stat));
    if (xp_map_get(&plane->known, key) != XP_NONE ||
        check(self, xp_map_put(&plane->known, key, (uint32_t)plane->stats.count) &&
                        xp_vec_push(&plane->stats, (xp_buffer){0})))
        replace(self, &plane->stats.items[xp_map_get(&plane->known, key)], text_of(self, stat));
}

static xp_indexed_plane *plane_named(indexer *self, xp_text name, int64_t id) {
    xp_fragment_index *index = self->index;
    for (size_t i = 0; i < index->planes.count; i++)
        if (xp_text_equal(xp_buffer_text(&index->planes.items[i].name), name)) return &index->planes.items[i];
    if (!check(self, xp_vec_push(&index->planes, (xp_indexed_plane){.id = id == XP_PROVISIONAL_PLANE_ID ? 0 : id})))
        return NULL;
    replace(self, &xp_vec_last(&index->planes)->name, name);
    return xp_vec_last(&index->planes);
}

static void add_plane(indexer *self, extent message, bool with_contents) {
    int64_t id = (int64_t)id_of(self, message);
    xp_indexed_plane *plane = NULL;
    extent contents;
    for (xp_field f; next_field(self, &message, &f, &contents);) {
        if (f.tag == XP_TAG(XPlane_name, BYTES)) plane = plane_named(self, text_of(self, contents), id);
        if (!plane || !with_contents) continue;
        switch (f.tag) {
        case XP_TAG(XPlane_lines, BYTES): add_line(self, plane, contents); break;
        case XP_TAG(XPlane_event_metadata, BYTES):
        case XP_TAG(XPlane_stat_metadata, BYTES): add_metadata(self, plane, (unsigned)(f.tag >> 3), contents); break;
        case XP_TAG(XPlane_stats, BYTES): add_stat(self, plane, contents); break;
        default: break;
        }
    }
}

static void add_file(indexer *self, const xp_fragment_file *file, bool with_warnings) {
    xp_buffer *trailer = &self->index->trailer;
    extent space = {file, 0, file->size}, contents;
    for (xp_field f; next_field(self, &space, &f, &contents);) {
        if (f.tag == XP_TAG(XSpace_planes, BYTES)) {
            bool is_provisional = id_of(self, contents) == XP_PROVISIONAL_PLANE_ID;
            if (is_provisional) {
                self->provisional = contents;
                trailer->size = 0;
            }
            add_plane(self, contents, !is_provisional);
        } else if (f.tag == XP_TAG(XSpace_hostnames, BYTES) ||
                   (f.tag == XP_TAG(XSpace_warnings, BYTES) && with_warnings))
            xp_put_bytes(trailer, (unsigned)(f.tag >> 3), text_of(self, contents));
    }
    check(self, !trailer->failed);
}

bool xp_fragments_index(const xp_fragments *fragments, xp_fragment_index *index, xp_error *err) {
    indexer self = {index, .err = err};
    for (size_t i = 0; i < fragments->count; i++) add_file(&self, &fragments->files[i], !fragments->goes_on);
    if (self.provisional.file && !fragments->goes_on) add_plane(&self, self.provisional, true);
    xp_buffer_free(&self.window);
    return !self.failed;
}

void xp_fragment_index_free(xp_fragment_index *index) {
    for (size_t p = 0; p < index->planes.count; p++) {
        xp_indexed_plane *plane = &index->planes.items[p];
        for (size_t i = 0; i < plane->lines.count; i++) {
            xp_buffer_free(&plane->lines.items[i].name);
            free(plane->lines.items[i].pieces.items);
        }
        for (size_t i = 0; i < plane->stats.count; i++) xp_buffer_free(&plane->stats.items[i]);
        free(plane->lines.items);
        free(plane->stats.items);
        xp_buffer_free(&plane->name);
        xp_buffer_free(&plane->metadata);
        xp_map_free(&plane->known);
    }
    free(index->planes.items);
    xp_buffer_free(&index->trailer);
}
