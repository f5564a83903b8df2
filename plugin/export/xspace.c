/* XProf reads one host plane and numbered device planes, and finds steps, ops and links by stats, so those are added
 * where the events lack them. What XSpace cannot say goes in `_kind`, `_op` and `_op_type`, which our reader takes. */
#include "export/export.h"
#include "import/conventions/op_names.h"
#include "proto/xspace_writer.h"

#include <inttypes.h>
#include <stdio.h>

/* The stats that are added only if the event has none like them. */
typedef enum {
    HAS_ROOT,
    HAS_STEP,
    HAS_OP,
    HAS_KERNEL,
    HAS_CORRELATION,
    HAS_CAUSE,
    HAS_EFFECT,
    HAS_ASYNC,
    HAS_COUNT
} known;

static const char *const known_names[HAS_COUNT] = {"_r", "step_num", "tf_op", "kernel_details", "correlation_id",
                                                   "_p", "_c",       "_a"};

typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    bool several_hosts;
    xp_xspace_writer out;
    xp_buffer scratch;
    bool has[HAS_COUNT]; /* of the event being written */
} exporter;

static void write_arg(void *context, const char *key, xp_value value) {
    exporter *self = context;
    if (strcmp(key, "_kind") == 0 || strcmp(key, "_op") == 0 || strcmp(key, "_op_type") == 0) return;
    for (size_t i = 0; i < HAS_COUNT; i++) self->has[i] |= strcmp(key, known_names[i]) == 0;
    char *end = NULL;
    bool is_huge_id = value.type == XP_TEXT && key[0] == '_' && value.text[0] >= '1' && value.text[0] <= '9';
    uint64_t id = is_huge_id ? strtoull(value.text, &end, 10) : 0;
    if (end && !*end && id > INT64_MAX) xp_xspace_uint(&self->out, key, id);
    else if (value.type == XP_TEXT) xp_xspace_string(&self->out, key, value.text);
    else if (value.type == XP_REAL) xp_xspace_double(&self->out, key, value.real);
    else if (value.type != XP_NULL && strcmp(key, "correlation_id") == 0)
        xp_xspace_uint(&self->out, key, (uint64_t)value.integer);
    else if (value.type != XP_NULL) xp_xspace_int(&self->out, key, value.integer);
}

/* XProf's op names allow few characters. */
static void append_plain(xp_buffer *out, const char *text, const char *also) {
    for (; *text; text++) {
        bool plain =
            (*text >= '0' && *text <= '9') || ((*text | ' ') >= 'a' && (*text | ' ') <= 'z') || strchr(also, *text);
        xp_buffer_putc(out, plain ? *text : '_');
    }
}

static void write_op(exporter *self, const xp_symbol *symbol, const xp_op *op) {
    if (!op->name) return;
    xp_xspace_string(&self->out, "_op", op->name);
    if (op->type) xp_xspace_string(&self->out, "_op_type", op->type);
    if (self->has[HAS_OP] || (!op->on_device && xp_parse_tf_op_name(xp_text_of(symbol->name)).known)) return;
    const char *type = op->type && *op->type ? op->type : "Op";
    self->scratch.size = 0;
    append_plain(&self->scratch, op->name, "./>-");
    xp_buffer_puts(&self->scratch, *type >= 'A' && *type <= 'Z' ? ":" : ":_");
    append_plain(&self->scratch, type, "");
    xp_xspace_string(&self->out, "tf_op", xp_buffer_string(&self->scratch));
}

/* A link is named after its cause. Those from the host to a device are correlations. */
static void write_links(exporter *self, xp_event_ref event) {
    const xp_run *run = self->run;
    uint32_t id = xp_event_id(event);
    xp_links causes = xp_links_to(run, id, id + 1), effects = xp_links_from(run, id, id + 1);
    if (self->has[HAS_CORRELATION] || self->has[HAS_CAUSE] || self->has[HAS_EFFECT]) return;
    bool on_device = event.track->device != XP_NONE, launches = false, produces = false;
    for (size_t i = 0; i < effects.count; i++)
        *(!on_device && xp_run_event(run, effects.items[i].to).track->device != XP_NONE ? &launches : &produces) = true;
    bool launched = on_device && causes.count && xp_run_event(run, causes.items[0].from).track->device == XP_NONE;
    if (launches || launched) xp_xspace_uint(&self->out, "correlation_id", launches ? id : causes.items[0].from);
    if (produces) {
        xp_xspace_int(&self->out, "_pt", 0);
        xp_xspace_int(&self->out, "_p", id);
    }
    if (causes.count && !launched) {
        xp_xspace_int(&self->out, "_ct", 0);
        xp_xspace_int(&self->out, "_c", causes.items[0].from);
    }
}

static bool write_event(exporter *self, xp_event_ref event, xp_error *err) {
    const xp_run *run = self->run;
    const xp_events *events = &event.track->events;
    const xp_symbol *symbol = xp_symbol_at(run, events, event.index);
    xp_xspace_labelled_event(&self->out, symbol->name, symbol->label == symbol->name ? NULL : symbol->label,
                             events->start[event.index], events->duration[event.index]);
    memset(self->has, 0, sizeof self->has);
    if (!xp_event_args(run, event, write_arg, self, err)) return false;
    xp_xspace_string(&self->out, "_kind", xp_kind_names[symbol->kind]);
    if (symbol->op != XP_NONE) write_op(self, symbol, &run->ops.items[symbol->op]);
    if (symbol->is_kernel && !self->has[HAS_KERNEL]) xp_xspace_string(&self->out, "kernel_details", "exported:1");
    if (symbol->detached && event.track->device == XP_NONE && !self->has[HAS_ASYNC]) xp_xspace_int(&self->out, "_a", 1);
    if (event.track->device == XP_NONE && xp_marks_step(run, event.track, event.index)) {
        if (!self->has[HAS_ROOT]) xp_xspace_int(&self->out, "_r", 1);
        if (!self->has[HAS_STEP])
            xp_xspace_int(&self->out, "step_num", xp_step_number(run, events->origin[event.index].step));
    }
    write_links(self, event);
    return true;
}

static const char *with_host(exporter *self, uint32_t host, const char *name) {
    self->scratch.size = 0;
    if (self->several_hosts) xp_buffer_printf(&self->scratch, "%s ", self->run->hosts.items[host].name);
    xp_buffer_puts(&self->scratch, name);
    return xp_buffer_string(&self->scratch);
}

/* XProf leaves lines with these ids out of its sums. */
#define FIRST_DERIVED_LINE INT64_C(-559038737)

static bool only_groups(const xp_run *run, const xp_track *track) {
    for (uint32_t i = 0; i < track->events.count; i++)
        if (xp_symbol_at(run, &track->events, i)->kind != XP_KIND_SCOPE) return false;
    return true;
}

static bool write_lines(exporter *self, uint32_t device, xp_error *err) {
    enum { STORED_ROW_IDS = 300 };
    const xp_run *run = self->run;
    for (size_t t = 0, summaries = 0; t < run->tracks.count; t++) {
        xp_track *track = run->tracks.items[t];
        if (track->device != device || !track->events.count || !xp_selects_track(self->selection, track)) continue;
        bool is_summary = device != XP_NONE && summaries < STORED_ROW_IDS && (track->stores || only_groups(run, track));
        xp_xspace_line(&self->out, is_summary ? FIRST_DERIVED_LINE + (int64_t)summaries++ : (int64_t)t + 1,
                       device == XP_NONE ? with_host(self, track->host, track->name) : track->name, 0);
        for (uint32_t i = 0; i < track->events.count; i++)
            if (xp_selects_event(self->selection, &track->events, i) &&
                !write_event(self, (xp_event_ref){track, i}, err))
                return false;
    }
    return true;
}

static bool write_devices(exporter *self, xp_error *err) {
    const xp_run *run = self->run;
    for (uint32_t i = 0, number = 0; i < run->devices.count; i++) {
        const xp_device *device = &run->devices.items[i];
        if (!xp_selects_host(self->selection, device->host)) continue;
        char name[48];
        snprintf(name, sizeof name, "/device:%s:%" PRIu32,
                 device->type && strcmp(device->type, "TPU") == 0 ? "TPU" : "GPU", number);
        xp_xspace_plane(&self->out, number++, name);
        if (device->model) xp_xspace_string(&self->out, "device_type_string", device->model);
        if (!write_lines(self, i, err)) return false;
    }
    return true;
}

static void write_counters(exporter *self) {
    const xp_run *run = self->run;
    if (run->counters.count) xp_xspace_plane(&self->out, 0, "/host:CPU counters");
    for (size_t c = 0; c < run->counters.count; c++) {
        const xp_counter *counter = &run->counters.items[c];
        const xp_track *track = run->tracks.items[counter->track];
        if (!xp_selects_track(self->selection, track)) continue;
        const char *name = with_host(self, track->host, counter->name);
        xp_xspace_line(&self->out, (int64_t)c + 1, "_counters_", 0);
        for (const xp_sample *sample = counter->samples.items; sample < counter->samples.items + counter->samples.count;
             sample++) {
            if (!xp_selects_time(self->selection, run, track->host, sample->time)) continue;
            xp_xspace_event(&self->out, name, sample->time, 0);
            xp_xspace_double(&self->out, *counter->unit ? counter->unit : "value", sample->value);
        }
    }
}

bool xp_export_xspace(const xp_run *run, const xp_selection *selection, xp_bytes_sink *sink, void *context,
                      xp_error *err) {
    exporter self = {.run = run, .selection = selection};
    for (uint32_t i = 0, count = 0; i < run->hosts.count; i++) {
        if (!xp_selects_host(selection, i)) continue;
        if (!(self.several_hosts = count++)) xp_xspace_hostname(&self.out, run->hosts.items[i].name);
    }
    xp_xspace_plane(&self.out, 0, "/host:CPU");
    bool ok = write_lines(&self, XP_NONE, err);
    if (ok) ok = write_devices(&self, err);
    write_counters(&self);
    if (run->epoch_ns != XP_UNKNOWN) {
        xp_xspace_plane(&self.out, 0, "Task Environment");
        xp_xspace_uint(&self.out, "profile_start_time", (uint64_t)run->epoch_ns);
    }
    if (ok) ok = xp_xspace_finish(&self.out, err);
    if (ok && self.scratch.failed) ok = xp_fail_memory(err);
    if (ok) ok = sink(context, &self.out.bytes, err);
    xp_xspace_free(&self.out);
    xp_buffer_free(&self.scratch);
    return ok;
}
