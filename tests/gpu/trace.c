#include "tests/gpu/trace.h"

#include "base/buffer.h"
#include "base/map.h"
#include "proto/wire.h"
#include "proto/xplane.fields.h"
#include "tests/gpu/device.h"

#include <glob.h>
#include <stdio.h>

static xp_buffer file;

void trace_load(const char *pattern) {
    glob_t found;
    check(glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1, "%s does not match one file", pattern);
    FILE *in = fopen(found.gl_pathv[0], "rb");
    check(in, "cannot open %s", found.gl_pathv[0]);
    char piece[1 << 16];
    file.size = 0;
    while (!feof(in) && !ferror(in)) xp_buffer_append(&file, piece, fread(piece, 1, sizeof piece, in));
    fclose(in);
    globfree(&found);
}

static bool next_numbered(xp_wire *message, unsigned number, xp_field *field) {
    while (xp_wire_next(message, field))
        if (field->tag >> 3 == number) return true;
    return false;
}

static xp_field field_of(xp_wire message, unsigned number) {
    xp_field field;
    return next_numbered(&message, number, &field) ? field : (xp_field){.bytes = xp_wire_of("", 0)};
}

static bool is_named(xp_wire message, unsigned number, const char *name) {
    return !name || xp_text_starts(xp_wire_text(field_of(message, number).bytes), name);
}

/* The set of the ids that one of the plane's two tables has for the name. */
static xp_map ids_named(xp_wire plane, unsigned table, const char *name) {
    xp_map ids = {0};
    for (xp_field entry; next_numbered(&plane, table, &entry);)
        if (is_named(field_of(entry.bytes, XP_MAP_VALUE).bytes, XEventMetadata_name, name))
            check(xp_map_put(&ids, field_of(entry.bytes, XP_MAP_KEY).value, 0), "out of memory");
    return ids;
}

static bool has_stat(xp_wire event, const xp_map *ids, double *greatest) {
    for (xp_field stat; next_numbered(&event, XEvent_stats, &stat);) {
        if (xp_map_get(ids, field_of(stat.bytes, XStat_metadata_id).value) == XP_NONE) continue;
        double real;
        memcpy(&real, &(uint64_t){field_of(stat.bytes, XStat_double_value).value}, sizeof real);
        if (real > *greatest) *greatest = real;
        return true;
    }
    return false;
}

static void add_plane(trace_sum *sum, xp_wire plane, trace_filter filter) {
    xp_map names = ids_named(plane, XPlane_event_metadata, filter.event);
    xp_map stats = ids_named(plane, XPlane_stat_metadata, filter.stat);
    for (xp_field line, event; next_numbered(&plane, XPlane_lines, &line);) {
        if (!is_named(line.bytes, XLine_name, filter.line)) continue;
        while (next_numbered(&line.bytes, XLine_events, &event)) {
            if (xp_map_get(&names, field_of(event.bytes, XEvent_metadata_id).value) == XP_NONE) continue;
            if (filter.stat && !has_stat(event.bytes, &stats, &sum->greatest)) continue;
            sum->count++;
            sum->total_ns += (double)field_of(event.bytes, XEvent_duration_ps).value / 1000;
        }
    }
    xp_map_free(&names);
    xp_map_free(&stats);
}

trace_sum trace_add_up(trace_filter filter) {
    trace_sum sum = {0};
    xp_wire space = xp_wire_of(file.data, file.size);
    for (xp_field plane; next_numbered(&space, XSpace_planes, &plane);)
        if (is_named(plane.bytes, XPlane_name, filter.plane)) add_plane(&sum, plane.bytes, filter);
    return sum;
}

xp_text trace_warning(const char *words) {
    xp_wire space = xp_wire_of(file.data, file.size);
    for (xp_field warning; next_numbered(&space, XSpace_warnings, &warning);)
        if (xp_text_has(xp_wire_text(warning.bytes), words)) return xp_wire_text(warning.bytes);
    return xp_text_of("");
}
