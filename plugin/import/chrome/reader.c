/* The document around the events, the file's clock, and the order of the stages. */
#include "import/chrome/reader.h"

#include "base/load_progress.h"
#include "codec/json/secrets.h"

/* A `ts` after 1973 is on the wall clock. */
#define WALL_CLOCK_US INT64_C(100000000000000)
#define HOUR_US INT64_C(3600000000)

static void close_file(void *file) {
    chrome_file *self = file;
    xp_input_close(&self->input);
    free(self->ends.items);
    free(self);
}

static bool read_members(chrome_reader *self, json_scanner *json, xp_error *err) {
    for (xp_text key; json_member(json, &key); json_forget(json)) {
        bool is_events = xp_text_is(key, "traceEvents");
        if (!is_events && !json_count_secrets_at(&self->file->input, json_offset(json), xp_key_secrecy(key),
                                                 &self->trace.run->hidden_count, err))
            return false;
        if (!is_events && self->dialect->member) {
            if (!self->dialect->member(&self->trace, key, json)) return xp_fail_memory(err);
            continue;
        }
        json_value value = json_read(json);
        if (!is_events || value.type != JSON_ARRAY) json_skip(json, value);
        else if (self->chunks.count) return xp_fail(err, XP_CORRUPT, "has \"traceEvents\" twice");
        else if (!chrome_scan(self, json, err)) return false;
    }
    return true;
}

/* A bare array need not be closed: the format allows that, for writers that may be killed. */
static bool read_document(chrome_reader *self, xp_error *err) {
    json_scanner json = json_scanner_open(&self->file->input, 0);
    json_type type = json_read(&json).type;
    bool ok =
        type == JSON_ARRAY ? chrome_scan(self, &json, err) : type != JSON_OBJECT || read_members(self, &json, err);
    json_finish(&json);
    json_repairs_add(&self->repairs, &json.repairs);
    if (!json_scanner_close(&json, err) || !ok) return false;
    if (self->chunks.count) return true;
    return xp_fail(err, XP_CORRUPT, "%s",
                   self->repairs.count[JSON_CUT_OFF] ? "is cut off before its first event"
                                                     : "is JSON, but not a trace: it has no \"traceEvents\"");
}

/* The median of the first events' times: writers do give a few events a time of 0, or of garbage. A 0 is no time
 * if the others start over an hour later and lie close together. */
static int64_t survey_times(chrome_reader *self) {
    int64_t times[1024];
    size_t count = 0;
    for (size_t c = 0; c < self->chunks.count; c++)
        for (size_t at = 0; at < self->chunks.items[c].words.count && count < XP_COUNT(times);) {
            int64_t time = chrome_next_record(&self->chunks.items[c], &at).microseconds;
            if (time != XP_UNKNOWN && time) times[count++] = time;
        }
    qsort(times, count, sizeof *times, xp_compare_i64);
    if (count > 2 && times[0] > HOUR_US && times[count / 2] - times[0] < times[0] / 100) self->far_start_us = times[0];
    return count ? times[count / 2] : 0;
}

/* The origin is rounded to about six days, so that files on one clock that is not the wall's get the same. */
static bool begin(chrome_reader *self) {
    chrome_trace *trace = &self->trace;
    int64_t time = survey_times(self);
    trace->origin_us = time - time % (INT64_C(1) << 39);
    trace->epoch_ns = time >= WALL_CLOCK_US && time < INT64_MAX / 2000 ? trace->origin_us * 1000 : XP_UNKNOWN;
    if (self->dialect->begin && !self->dialect->begin(trace)) return false;
    trace->run->files.items[trace->file].epoch_ns = trace->epoch_ns;
    if (trace->host == XP_NONE)
        trace->host = xp_add_host(trace->run, xp_intern(trace->run, xp_text_of(trace->source->host)), XP_UNKNOWN);
    return trace->host != XP_NONE;
}

static bool build(chrome_reader *self, xp_error *err) {
    chrome_trace *trace = &self->trace;
    xp_loading_begin_stage("placing events", self->chunks.count);
    if (!begin(self)) return xp_fail_memory(err);
    if (!chrome_read_metadata(self)) return xp_fail_memory(err);
    if (!chrome_place_events(self)) return xp_fail_memory(err);
    if (!xp_sort_tracks_from(trace->run, trace->first_track, err)) return false;
    return (chrome_bind_flows(self) && (!self->dialect->end || self->dialect->end(trace)) &&
            json_report(trace->run, trace->source->name, &self->repairs)) ||
           xp_fail_memory(err);
}

bool chrome_starts_trace(xp_text head) {
    bool is_array = head.size && memchr(head.data, '[', XP_MIN(head.size, 16)) && !xp_text_starts(head, "{");
    bool has_event = xp_text_has(head, "\"ph\"") &&
                     (xp_text_has(head, "\"pid\"") || (xp_text_has(head, "\"ts\"") && xp_text_has(head, "\"name\"")));
    return json_recognises(head) && (xp_text_has(head, "\"traceEvents\"") || (is_array && has_event));
}

bool chrome_read(xp_run *run, xp_input *input, const xp_trace_file *file, const chrome_dialect *dialect, void *state,
                 xp_error *err) {
    chrome_file *kept = calloc(1, sizeof *kept);
    if (!kept) {
        xp_input_close(input);
        return xp_fail_memory(err);
    }
    kept->input = *input;
    uint32_t id = xp_add_file(
        run, (xp_file){xp_intern_path(run, file->name), XP_UNKNOWN, kept, chrome_read_args, .close = close_file});
    if (id == XP_NONE) return xp_fail_memory(err);
    chrome_reader self = {{run, file, id, XP_NONE, .first_track = run->tracks.count, .state = state},
                          dialect,
                          kept,
                          .parser = chrome_parser_open(&kept->input)};
    bool ok = read_document(&self, err);
    if (ok) ok = build(&self, err);
    if (ok) ok = xp_input_check_unchanged(&kept->input, err);
    ok &= chrome_parser_close(&self.parser, err);
    for (size_t i = 0; i < self.chunks.count; i++) chrome_chunk_clear(&self.chunks.items[i]);
    for (size_t i = 0; i < XP_MAX_WORKERS; i++) free(self.class_hashes[i].items);
    free(self.chunks.items);
    free(self.owners.items);
    free(self.flow_points.items);
    xp_map_free(&self.owner_ids);
    return ok;
}
