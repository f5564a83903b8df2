/* Performance counters: on a device's plane, each line is a sample and each of its events a counter. */
#include "import/xspace/hardware.h"

#include <ctype.h>

#define VALUE_STAT "counter_value"

xp_field xspace_named_stat(const xspace_plane *plane, xp_wire message, uint64_t stat_tag, const char *name) {
    for (xp_field f, value; xp_wire_next(&message, &f);) {
        const char *key =
            f.tag == stat_tag ? xspace_stat_name(&plane->stat_names, xspace_stat_parse(f.bytes, &value)) : NULL;
        if (key && strcmp(key, name) == 0) return value;
    }
    return (xp_field){0};
}

static xp_field plane_stat(const xspace_plane *plane, const char *name) {
    for (size_t i = 0; i < plane->stats.count; i++) {
        xp_field value;
        const char *key = xspace_stat_name(&plane->stat_names, xspace_stat_parse(plane->stats.items[i], &value));
        if (key && strcmp(key, name) == 0) return value;
    }
    return (xp_field){0};
}

static int64_t integer_of(xp_field value) {
    return value.tag == XSPACE_INT64 || value.tag == XSPACE_UINT64 ? (int64_t)value.value : XP_UNKNOWN;
}

static xp_text text_of(const xspace_plane *plane, xp_field value) {
    const char *named = value.tag == XSPACE_REFERENCE ? xspace_stat_name(&plane->stat_names, value.value) : NULL;
    return value.tag == XSPACE_STRING ? xp_wire_text(value.bytes) : xp_text_of(named ? named : "");
}

static bool has_readings(const xspace_plane *plane) {
    for (size_t i = 0; xp_text_starts(xp_text_of(plane->name), "/device:") && i < plane->stat_names.names.count; i++)
        if (strcmp(plane->stat_names.names.items[i], VALUE_STAT) == 0) return true;
    return false;
}

bool xspace_has_readings(const void *layout) {
    const xspace_layout *self = layout;
    for (size_t p = 0; p < self->planes.count; p++)
        if (has_readings(&self->planes.items[p])) return true;
    return false;
}

typedef struct {
    const xspace_plane *plane;
    xp_counter_sample sample;
    xp_readings *out;
    xp_buffer scratch;
} gatherer;

static xp_field event_stat(const gatherer *self, xp_wire event, const xspace_metadata *metadata, const char *name) {
    xp_field own = xspace_named_stat(self->plane, event, XSPACE_EVENT_STAT, name);
    return own.tag ? own : xspace_named_stat(self->plane, metadata->stats, XSPACE_METADATA_STAT, name);
}

static const char *keep(gatherer *self, xp_text text) {
    xp_buffer room = {0};
    xp_hide_secrets(XP_PLAIN, &text, &room);
    const char *kept = text.size ? xp_strings_add(&self->out->strings, text) : NULL;
    self->scratch.failed |= room.failed || (text.size && !kept);
    xp_buffer_free(&room);
    return kept;
}

static void add_reading(gatherer *self, xp_wire event) {
    xspace_metadata metadata;
    xp_field id = {0};
    for (xp_wire rest = event; xp_wire_next(&rest, &id) && id.tag != XP_TAG(XEvent_metadata_id, VARINT);) continue;
    xspace_metadata_find(self->plane, id.tag == XP_TAG(XEvent_metadata_id, VARINT) ? id.value : 0, &metadata);
    xp_field value = event_stat(self, event, &metadata, VALUE_STAT);
    if (!value.tag || value.tag > XSPACE_INT64 || !metadata.name.size) return;

    self->scratch.size = 0;
    for (size_t i = 0; i < metadata.name.size; i++)
        xp_buffer_putc(&self->scratch, (char)tolower((unsigned char)metadata.name.data[i]));
    xp_reading reading = {
        self->sample,
        keep(self, xp_buffer_text(&self->scratch)),
        keep(self, text_of(self->plane, event_stat(self, event, &metadata, "performance_counter_description"))),
        keep(self, text_of(self->plane, event_stat(self, event, &metadata, "performance_counter_sets"))),
        value.tag == XSPACE_UINT64
            ? (double)value.value
            : xp_value_number(xspace_stat_value(&self->plane->stat_names, &value, &self->scratch)),
        value.value};
    if (value.tag == XSPACE_DOUBLE)
        reading.bits = reading.value > 0 && reading.value < 0x1p64 ? (uint64_t)reading.value : 0;
    self->scratch.failed |= !reading.name || !xp_vec_push(&self->out->readings, reading);
}

static bool add_plane(gatherer *self, xp_window *window, xp_error *err) {
    const xspace_plane *plane = self->plane;
    size_t first = self->out->readings.count;
    self->sample = (xp_counter_sample){.chip = integer_of(plane_stat(plane, "global_chip_id")),
                                       .chip_on_host = integer_of(plane_stat(plane, "device_id"))};
    for (const xspace_line *line = plane->lines.items; line < plane->lines.items + plane->lines.count; line++)
        for (size_t i = 0; (self->sample.track = line->track) && i < line->chunks.count; i++) {
            xspace_extent extent = line->chunks.items[i].extent;
            const uint8_t *bytes = xp_window_at(window, extent.offset, extent.size, err);
            if (!bytes) return false;
            xp_wire fields = xp_wire_of(bytes, extent.size);
            for (xp_field f; xp_wire_next(&fields, &f);)
                if (f.tag == XSPACE_LINE_EVENT) add_reading(self, f.bytes);
        }
    return (!self->scratch.failed &&
            xspace_add_tpu_loads(self->out, first, text_of(plane, plane_stat(plane, "device_type_string")))) ||
           xp_fail_memory(err);
}

bool xspace_add_readings(const void *layout, xp_readings *out, xp_error *err) {
    const xspace_layout *file = layout;
    xp_window window = {.input = &file->input};
    gatherer self = {.out = out};
    bool ok = true;
    for (size_t p = 0; ok && p < file->planes.count; p++)
        if (has_readings(self.plane = &file->planes.items[p]) && self.plane->lines.count)
            ok = add_plane(&self, &window, err);
    free(window.bytes);
    xp_buffer_free(&self.scratch);
    return ok;
}
