#include "proto/xspace_writer.h"

#include "proto/wire.h"
#include "proto/wire_writer.h"
#include "proto/xplane.fields.h"

#include <assert.h>

/* Values of `depth`. */
enum { IN_SPACE, IN_PLANE, IN_LINE, IN_EVENT };

static uint64_t id_of(xp_xspace_writer *writer, xp_xspace_names *table, const char *name, const char *label,
                      bool is_key) {
    uint64_t id = xp_xspace_names_use(table, name, label, is_key);
    if (!id) writer->bytes.failed = true;
    return id;
}

static void put_used_names(xp_buffer *out, unsigned field, xp_xspace_names *table) {
    for (size_t i = 0; i < table->used.count; i++) {
        const xp_xspace_name *name = &table->all.items[table->used.items[i]];
        size_t entry = xp_put_begin(out, field);
        xp_put_varint(out, XP_MAP_KEY, name->id);
        size_t metadata = xp_put_begin(out, XP_MAP_VALUE);
        xp_put_varint(out, XEventMetadata_id, name->id);
        xp_put_string(out, XEventMetadata_name, name->name);
        if (name->label) xp_put_string(out, XEventMetadata_display_name, xp_text_of(name->label));
        xp_put_end(out, metadata);
        xp_put_end(out, entry);
    }
    xp_xspace_names_end_plane(table);
}

static void leave_to(xp_xspace_writer *writer, unsigned depth) {
    assert(writer->depth >= depth);
    while (writer->depth > depth) {
        if (writer->depth == IN_PLANE) {
            put_used_names(&writer->bytes, XPlane_event_metadata, &writer->event_names);
            put_used_names(&writer->bytes, XPlane_stat_metadata, &writer->stat_names);
        }
        xp_put_end(&writer->bytes, writer->marks[--writer->depth]);
    }
}

static void enter(xp_xspace_writer *writer, unsigned parent, unsigned field) {
    leave_to(writer, parent);
    writer->marks[parent] = xp_put_begin(&writer->bytes, field);
    writer->depth = parent + 1;
}

void xp_xspace_hostname(xp_xspace_writer *writer, const char *hostname) {
    leave_to(writer, IN_SPACE);
    xp_put_string(&writer->bytes, XSpace_hostnames, xp_text_of(hostname));
}

void xp_xspace_warning(xp_xspace_writer *writer, const char *format, ...) {
    xp_buffer message = {0};
    va_list args;
    va_start(args, format);
    xp_buffer_vprintf(&message, format, args);
    va_end(args);
    leave_to(writer, IN_SPACE);
    xp_put_string(&writer->bytes, XSpace_warnings, xp_buffer_text(&message));
    writer->bytes.failed |= message.failed;
    xp_buffer_free(&message);
}

void xp_xspace_plane(xp_xspace_writer *writer, int64_t id, const char *name) {
    enter(writer, IN_SPACE, XSpace_planes);
    xp_put_varint(&writer->bytes, XPlane_id, (uint64_t)id);
    xp_put_string(&writer->bytes, XPlane_name, xp_text_of(name));
}

void xp_xspace_line(xp_xspace_writer *writer, int64_t id, const char *name, int64_t timestamp_ns) {
    enter(writer, IN_PLANE, XPlane_lines);
    writer->line_count++;
    xp_put_varint(&writer->bytes, XLine_id, (uint64_t)id);
    xp_put_string(&writer->bytes, XLine_name, xp_text_of(name));
    xp_put_varint(&writer->bytes, XLine_timestamp_ns, (uint64_t)timestamp_ns);
}

void xp_xspace_event(xp_xspace_writer *writer, const char *name, int64_t offset_ps, int64_t duration_ps) {
    xp_xspace_labelled_event(writer, name, NULL, offset_ps, duration_ps);
}

void xp_xspace_labelled_event(xp_xspace_writer *writer, const char *name, const char *label, int64_t offset_ps,
                              int64_t duration_ps) {
    enum { LONGEST = 2 + 3 * 11 };
    uint64_t id = id_of(writer, &writer->event_names, name, label, false);
    leave_to(writer, IN_LINE);
    writer->depth = IN_EVENT;

    /* In one piece, since the collector writes tens of millions of these a second. */
    uint8_t *first = (uint8_t *)xp_buffer_extend(&writer->bytes, LONGEST), *at = first;
    if (!first) return;
    *at++ = XP_TAG(XLine_events, BYTES);
    *at++ = 0; /* the length, as xp_put_begin leaves it */
    writer->marks[IN_LINE] = writer->bytes.size - LONGEST + 2;
    *at++ = XP_TAG(XEvent_metadata_id, VARINT);
    at += xp_store_varint(at, id);
    *at++ = XP_TAG(XEvent_offset_ps, VARINT);
    at += xp_store_varint(at, (uint64_t)offset_ps);
    if (duration_ps) {
        *at++ = XP_TAG(XEvent_duration_ps, VARINT);
        at += xp_store_varint(at, (uint64_t)duration_ps);
    }
    writer->bytes.size -= LONGEST - (size_t)(at - first);
}

static size_t begin_stat(xp_xspace_writer *writer, const char *name) {
    if (writer->depth != IN_EVENT) leave_to(writer, IN_PLANE);
    size_t mark = xp_put_begin(&writer->bytes, writer->depth == IN_EVENT ? XEvent_stats : XPlane_stats);
    xp_put_varint(&writer->bytes, XStat_metadata_id, id_of(writer, &writer->stat_names, name, NULL, true));
    return mark;
}

static void put_varint_stat(xp_xspace_writer *writer, const char *name, unsigned field, uint64_t value) {
    size_t mark = begin_stat(writer, name);
    xp_put_varint(&writer->bytes, field, value);
    xp_put_end(&writer->bytes, mark);
}

void xp_xspace_int(xp_xspace_writer *writer, const char *name, int64_t value) {
    put_varint_stat(writer, name, XStat_int64_value, (uint64_t)value);
}

void xp_xspace_uint(xp_xspace_writer *writer, const char *name, uint64_t value) {
    put_varint_stat(writer, name, XStat_uint64_value, value);
}

void xp_xspace_string(xp_xspace_writer *writer, const char *name, const char *value) {
    put_varint_stat(writer, name, XStat_ref_value, id_of(writer, &writer->stat_names, value, NULL, false));
}

void xp_xspace_double(xp_xspace_writer *writer, const char *name, double value) {
    size_t mark = begin_stat(writer, name);
    xp_put_double(&writer->bytes, XStat_double_value, value);
    xp_put_end(&writer->bytes, mark);
}

bool xp_xspace_finish(xp_xspace_writer *writer, xp_error *err) {
    leave_to(writer, IN_SPACE);
    return !writer->bytes.failed || xp_fail_memory(err);
}

void xp_xspace_next_fragment(xp_xspace_writer *writer) {
    assert(writer->depth == IN_SPACE);
    if (writer->bytes.failed) xp_buffer_free(&writer->bytes);
    writer->bytes.size = 0;
    xp_xspace_names_trim(&writer->event_names);
    xp_xspace_names_trim(&writer->stat_names);
}

void xp_xspace_free(xp_xspace_writer *writer) {
    xp_xspace_names_free(&writer->event_names);
    xp_xspace_names_free(&writer->stat_names);
    xp_buffer_free(&writer->bytes);
    *writer = (xp_xspace_writer){0};
}
