/* What the timeline draws: its rows, and their tiles. */
#include "base/parallel.h"
#include "server/page/page.h"

enum { BUCKETS = 512, BAND_LANES = 16, MAX_BANDS = 256, MAX_LEVEL = 53, TILES_ON_A_SCREEN = 16 };

static void write_counter_range(xp_buffer *out, const xp_counter *counter) {
    double min = INFINITY, max = -INFINITY;
    for (size_t i = 0; i < counter->samples.count; i++) {
        min = XP_MIN(min, counter->samples.items[i].value);
        max = XP_MAX(max, counter->samples.items[i].value);
    }
    xp_json_member(out, "unit", string, counter->unit);
    xp_json_member(out, "min", real, min);
    xp_json_member(out, "max", real, max);
}

static xp_value size_of(const xp_row *row) {
    if (row->counter) return xp_integer((int64_t)row->counter->samples.count);
    return row->type < XP_ROW_MODULES ? xp_integer(row->events->count) : xp_null(); /* not known until it is derived */
}

static void write_row(xp_buffer *out, const xp_run *run, const xp_row *row) {
    xp_json_open(out, '{');
    xp_json_member(out, "id", integer, row->id);
    xp_json_member(out, "host", string, run->hosts.items[row->host].name);
    xp_json_member(out, "process", string, row->process);
    xp_json_member(out, "name", string, row->name);
    xp_json_member(out, "side", string, row->track && row->track->device != XP_NONE ? "device" : "host");
    xp_json_member(out, "type", string, xp_row_type_names[row->type]);
    xp_json_member(out, "track", value, row->track ? xp_integer(row->track->id) : xp_null());
    xp_json_member(out, "lanes", integer, row->lane_count);
    xp_json_member(out, "event_count", value, size_of(row));
    if (row->counter) write_counter_range(out, row->counter);
    xp_buffer_putc(out, '}');
}

static void write_density(xp_buffer *out, const xp_run *run, const xp_selection *selection) {
    int64_t counts[BUCKETS] = {0};
    for (size_t t = 0; t < run->tracks.count; t++) {
        const xp_events *events = &run->tracks.items[t]->events;
        for (uint32_t i = 0; xp_selects_track(selection, run->tracks.items[t]) && i < events->count;) {
            int64_t bucket = (int64_t)((xp_sum)events->start[i] * BUCKETS / (run->duration + 1));
            uint32_t end =
                xp_events_from(events, (int64_t)(((xp_sum)(bucket + 1) * (run->duration + 1) + BUCKETS - 1) / BUCKETS));
            counts[bucket] += end - i;
            i = end;
        }
    }
    for (size_t i = 0; i < BUCKETS; i++) xp_json_integer(out, counts[i]);
}

bool xp_answer_timeline(xp_request *request, xp_error *err) {
    const xp_timeline *timeline = xp_page_timeline(request, err);
    if (!timeline) return false;
    xp_buffer *out = &request->body;
    xp_json_open(out, '{');
    xp_json_member(out, "kinds", open, '[');
    for (size_t i = 0; i < XP_KIND_COUNT; i++) xp_json_string(out, xp_kind_names[i]);
    xp_buffer_putc(out, ']');
    xp_json_member(out, "rows", open, '[');
    for (size_t i = 0; i < timeline->rows.count; i++)
        if (xp_selects_host(&request->selection, timeline->rows.items[i].host))
            write_row(out, request->run, &timeline->rows.items[i]);
    xp_buffer_putc(out, ']');
    xp_json_member(out, "density", open, '[');
    write_density(out, request->run, &request->selection);
    xp_buffer_puts(out, "]}");
    return true;
}

typedef struct {
    xp_span span;
    int64_t bucket;
} tile;

static xp_timeline *open_tile(xp_request *request, tile *out, xp_error *err) {
    int64_t level = -1, index = -1;
    if (!xp_integer_parameter(request, "level", &level, err)) return NULL;
    if (!xp_integer_parameter(request, "index", &index, err)) return NULL;
    if (level < 0 || level > MAX_LEVEL || index < 0 || index >= INT64_MAX / BUCKETS >> level) {
        xp_error_set(err, XP_INVALID, "there is no tile at that level and index");
        return NULL;
    }
    *out = (tile){{index * BUCKETS << level, (index + 1) * BUCKETS << level}, INT64_C(1) << level};
    xp_timeline *timeline = xp_page_timeline(request, err);
    request->is_uncacheable = timeline && out->bucket < request->run->duration / BUCKETS / TILES_ON_A_SCREEN;
    return timeline;
}

typedef struct {
    double start, end;
    uint32_t event, count, label;
    uint16_t band;
    uint8_t lane, kind;
} wire_mark;

_Static_assert(sizeof(wire_mark) == 32 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "marks are sent as they lie in memory");

typedef struct {
    int64_t row_id, number;
    const xp_row *row;
    xp_lane_marks marks;
    size_t lane_ends[BAND_LANES]; /* in the marks */
} band;

typedef struct {
    tile place;
    xp_timeline *timeline;
    XP_VEC(band) bands;
    xp_buffer *out, labels;
    xp_map label_ids;
} painter;

static bool read_bands(painter *self, xp_text list, xp_error *err) {
    while (list.size) {
        band next = {0};
        xp_text name = xp_text_cut(&list, ',');
        if (self->bands.count == MAX_BANDS) return xp_fail(err, XP_INVALID, "a tile holds at most %d bands", MAX_BANDS);
        if (!xp_text_to_i64(xp_text_cut(&name, '.'), &next.row_id) || !xp_text_to_i64(name, &next.number) ||
            next.number < 0 || next.number > UINT32_MAX)
            return xp_fail(err, XP_INVALID, "a band should be a row and a number, as in 3.0");
        if (!xp_vec_push(&self->bands, next)) return xp_fail_memory(err);
    }
    return true;
}

static bool find_marks(void *context, size_t index, unsigned worker, xp_error *err) {
    (void)worker;
    const painter *self = context;
    band *own = &self->bands.items[index];
    const xp_row *row = own->row = xp_timeline_row(self->timeline, own->row_id, err);
    for (size_t i = 0, lane = (size_t)own->number * BAND_LANES; row && i < BAND_LANES; i++, lane++) {
        if (lane < row->lanes.count && !xp_find_lane_marks(&row->lanes.items[lane], row->events, self->place.span,
                                                           self->place.bucket, &own->marks))
            return xp_fail_memory(err);
        own->lane_ends[i] = own->marks.count;
    }
    return row;
}

static bool write_mark(painter *self, const xp_row *row, const xp_lane_mark *mark, uint16_t slot, uint8_t lane) {
    const xp_symbol *symbol = xp_row_symbol(row, mark->longest);
    uint32_t label = xp_map_get(&self->label_ids, (uintptr_t)symbol->label);
    if (label == XP_NONE) {
        if (!xp_map_put(&self->label_ids, (uintptr_t)symbol->label, label = (uint32_t)self->label_ids.count))
            return false;
        xp_json_string(&self->labels, symbol->label);
    }
    int64_t origin = self->place.span.start;
    wire_mark sent = {(double)(mark->span.start - origin),
                      (double)(mark->span.end - origin),
                      mark->longest,
                      mark->count,
                      label,
                      slot,
                      lane,
                      symbol->kind};
    xp_buffer_append(self->out, &sent, sizeof sent);
    return true;
}

static bool write_tile(painter *self) {
    uint64_t count = 0;
    for (size_t slot = 0; slot < self->bands.count; slot++) count += self->bands.items[slot].marks.count;
    xp_buffer_append(self->out, &count, sizeof count);
    xp_json_open(&self->labels, '[');
    for (size_t slot = 0; slot < self->bands.count; slot++) {
        const band *next = &self->bands.items[slot];
        for (size_t lane = 0, i = 0; lane < BAND_LANES; lane++)
            for (; i < next->lane_ends[lane]; i++)
                if (!write_mark(self, next->row, &next->marks.items[i], (uint16_t)slot, (uint8_t)lane)) return false;
    }
    xp_buffer_putc(&self->labels, ']');
    if (!self->labels.failed) xp_buffer_append(self->out, self->labels.data, self->labels.size);
    return !self->labels.failed;
}

bool xp_answer_tile(xp_request *request, xp_error *err) {
    painter self = {.out = &request->body};
    const char *bands;
    bool ok = xp_required(request, "bands", &bands, err);
    if (ok) ok = read_bands(&self, xp_text_of(bands), err);
    if (ok) ok = (self.timeline = open_tile(request, &self.place, err));
    if (ok) ok = xp_parallel(self.bands.count, find_marks, &self, err);
    if (ok) ok = write_tile(&self) || xp_fail_memory(err);
    request->content_type = XP_BINARY_TYPE;
    for (size_t i = 0; i < self.bands.count; i++) free(self.bands.items[i].marks.items);
    free(self.bands.items);
    xp_buffer_free(&self.labels);
    xp_map_free(&self.label_ids);
    return ok;
}

static void write_points(xp_buffer *out, const xp_sample *sample, const xp_sample *end, const tile *place) {
    while (sample < end && sample->time < place->span.end) {
        int64_t time = sample->time, bucket_end = time - time % place->bucket + place->bucket;
        double min = sample->value, max = min;
        for (; sample < end && sample->time < bucket_end; sample++) {
            min = XP_MIN(min, sample->value);
            max = XP_MAX(max, sample->value);
        }
        xp_json_open(out, '[');
        xp_json_integer(out, time);
        xp_json_real(out, min);
        xp_json_real(out, max);
        xp_json_real(out, sample[-1].value);
        xp_buffer_putc(out, ']');
    }
}

bool xp_answer_samples(xp_request *request, xp_error *err) {
    tile place;
    int64_t id = -1;
    if (!xp_integer_parameter(request, "row", &id, err)) return false;
    xp_timeline *timeline = open_tile(request, &place, err);
    const xp_row *row = timeline ? xp_timeline_row(timeline, id, err) : NULL;
    if (!row) return false;
    if (!row->counter) return xp_fail(err, XP_INVALID, "that row is no counter");
    const xp_sample *samples = row->counter->samples.items;
    size_t first = xp_samples_from(row->counter, place.span.start);
    xp_buffer *out = &request->body;
    xp_json_open(out, '{');
    xp_json_member(out, "before", real, first ? samples[first - 1].value : NAN);
    xp_json_member(out, "points", open, '[');
    write_points(out, samples + first, samples + row->counter->samples.count, &place);
    xp_buffer_puts(out, "]}");
    return true;
}
