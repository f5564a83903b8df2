/* Chrome's trace-event JSON, as Perfetto reads it. Categories hold an event's kind and flags, for our reader. */
#include "base/json_writer.h"
#include "export/export.h"

#include <inttypes.h>

enum { PIECE_BYTES = 1 << 20 };

typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    xp_bytes_sink *sink;
    void *context;
    xp_buffer out;
    xp_map process_ids; /* by host and name */
    bool has_events;
    XP_VEC(int64_t) open_ends; /* of the track's slices, in nanoseconds */
    xp_error *err;
} exporter;

static uint64_t process_key(const xp_track *track) { return xp_hash_pair(track->host, (uintptr_t)track->process); }

/* Leaves the object open. Ids count from 1, since Perfetto takes 0 for the idle thread. */
static void open_event(exporter *self, const xp_track *track, char phase, const char *name) {
    xp_buffer_printf(&self->out, "%s\n{\"ph\":\"%c\"", self->has_events ? "," : "", phase);
    self->has_events = true;
    xp_json_member(&self->out, "pid", integer, xp_map_get(&self->process_ids, process_key(track)));
    xp_json_member(&self->out, "tid", integer, (int64_t)self->run->tracks.count + track->id + 1);
    xp_json_member(&self->out, "name", string, name);
}

static bool close_event(exporter *self) {
    xp_buffer_putc(&self->out, '}');
    return self->out.size < PIECE_BYTES || self->sink(self->context, &self->out, self->err);
}

/* From the digits, since a double would lose the picoseconds of a long run. */
static void write_time(xp_buffer *out, const char *key, int64_t picoseconds) {
    xp_json_key(out, key);
    xp_buffer_printf(out, "%" PRId64 ".%06" PRId64, picoseconds / 1000000, picoseconds % 1000000);
    while (!out->failed && out->data[out->size - 1] == '0' && out->data[out->size - 2] != '.') out->size--;
}

static bool write_name(exporter *self, const xp_track *track, const char *what, const char *name) {
    open_event(self, track, 'M', what);
    xp_json_member(&self->out, "args", open, '{');
    xp_json_member(&self->out, "name", string, name);
    xp_buffer_putc(&self->out, '}');
    return close_event(self);
}

static bool write_process(exporter *self, const xp_track *track) {
    if (xp_map_get(&self->process_ids, process_key(track)) != XP_NONE) return true;
    xp_buffer name = {0};
    if (self->run->hosts.count > 1) xp_buffer_printf(&name, "%s ", self->run->hosts.items[track->host].name);
    xp_buffer_printf(&name, "%s%s", track->device != XP_NONE && !strstr(track->process, "/device:") ? "/device:" : "",
                     track->process);
    bool ok = xp_map_put(&self->process_ids, process_key(track), (uint32_t)self->process_ids.count + 1) && !name.failed
                  ? write_name(self, track, "process_name", xp_buffer_string(&name))
                  : xp_fail_memory(self->err);
    xp_buffer_free(&name);
    return ok;
}

static void write_arg(void *out, const char *key, xp_value value) { xp_json_member(out, key, value, value); }

static int64_t to_nanoseconds(int64_t picoseconds) { return (picoseconds + 500) / 1000; }

/* Perfetto drops a slice that half overlaps another on its thread, once it has rounded both. */
static bool nests(exporter *self, const xp_events *events, uint32_t i) {
    int64_t start = to_nanoseconds(events->start[i]), end = start + to_nanoseconds(events->duration[i]);
    while (self->open_ends.count && *xp_vec_last(&self->open_ends) <= start) self->open_ends.count--;
    if (self->open_ends.count && *xp_vec_last(&self->open_ends) < end) return false;
    self->out.failed |= !xp_vec_push(&self->open_ends, end);
    return true;
}

static void open_slice(exporter *self, xp_event_ref event, char phase, int64_t time) {
    const xp_symbol *symbol = xp_symbol_at(self->run, &event.track->events, event.index);
    open_event(self, event.track, phase, symbol->name);
    xp_buffer_printf(&self->out, ",\"cat\":\"xplainer.%s%s%s\"", xp_kind_names[symbol->kind],
                     symbol->is_kernel ? ",kernel" : "", symbol->detached ? ",detached" : "");
    write_time(&self->out, "ts", time);
    if (phase == 'X') write_time(&self->out, "dur", event.track->events.duration[event.index]);
    else if (phase == 'i') xp_json_member(&self->out, "s", string, "t");
    else xp_buffer_printf(&self->out, ",\"id2\":{\"local\":\"%" PRIu32 "\"}", xp_event_id(event));
}

/* One that does not nest is written as an asynchronous pair. */
static bool write_event(exporter *self, xp_event_ref event) {
    xp_span span = xp_event_span(&event.track->events, event.index);
    char phase = span.start == span.end ? 'i' : nests(self, &event.track->events, event.index) ? 'X' : 'b';
    open_slice(self, event, phase, span.start);
    xp_json_member(&self->out, "args", open, '{');
    if (!xp_event_args(self->run, event, write_arg, &self->out, self->err)) return false;
    xp_buffer_putc(&self->out, '}');
    if (!close_event(self)) return false;
    if (phase == 'b') open_slice(self, event, 'e', span.end);
    return phase != 'b' || close_event(self);
}

static bool write_track(exporter *self, xp_track *track) {
    if (!write_process(self, track)) return false;
    if (!write_name(self, track, "thread_name", track->name)) return false;
    self->open_ends.count = 0;
    for (uint32_t i = 0; i < track->events.count; i++)
        if (xp_selects_event(self->selection, &track->events, i) && !write_event(self, (xp_event_ref){track, i}))
            return false;
    return true;
}

static bool write_flow_end(exporter *self, xp_event_ref event, char phase, size_t id) {
    open_event(self, event.track, phase, "link");
    xp_buffer_printf(&self->out, ",\"cat\":\"link\",\"id\":%zu%s", id + 1, phase == 'f' ? ",\"bp\":\"e\"" : "");
    write_time(&self->out, "ts", event.track->events.start[event.index]);
    return close_event(self);
}

static bool is_selected(const exporter *self, xp_event_ref event) {
    return xp_selects_track(self->selection, event.track) &&
           xp_selects_event(self->selection, &event.track->events, event.index);
}

static bool write_flow(exporter *self, size_t id) {
    xp_event_ref from = xp_run_event(self->run, self->run->links.items[id].from),
                 to = xp_run_event(self->run, self->run->links.items[id].to);
    return !is_selected(self, from) || !is_selected(self, to) ||
           (write_flow_end(self, from, 's', id) && write_flow_end(self, to, 'f', id));
}

static bool write_counter(exporter *self, const xp_counter *counter) {
    const xp_track *track = self->run->tracks.items[counter->track];
    for (size_t i = 0; xp_selects_track(self->selection, track) && i < counter->samples.count; i++) {
        xp_sample sample = counter->samples.items[i];
        if (!xp_selects_time(self->selection, self->run, track->host, sample.time)) continue;
        open_event(self, track, 'C', counter->name);
        write_time(&self->out, "ts", sample.time);
        xp_json_member(&self->out, "args", open, '{');
        xp_json_member(&self->out, *counter->unit ? counter->unit : "value", real, sample.value);
        xp_buffer_putc(&self->out, '}');
        if (!close_event(self)) return false;
    }
    return true;
}

bool xp_export_chrome(const xp_run *run, const xp_selection *selection, xp_bytes_sink *sink, void *context,
                      xp_error *err) {
    exporter self = {run, selection, sink, context, .err = err};
    xp_buffer_puts(&self.out, "{\"xplainer\":1,\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    bool ok = true;
    for (size_t i = 0; ok && i < run->tracks.count; i++)
        if (xp_selects_track(selection, run->tracks.items[i])) ok = write_track(&self, run->tracks.items[i]);
    for (size_t i = 0; ok && i < run->links.count; i++) ok = write_flow(&self, i);
    for (size_t i = 0; ok && i < run->counters.count; i++) ok = write_counter(&self, &run->counters.items[i]);
    xp_buffer_puts(&self.out, "\n]}\n");
    ok = ok && sink(context, &self.out, err);
    xp_buffer_free(&self.out);
    xp_map_free(&self.process_ids);
    free(self.open_ends.items);
    return ok;
}
