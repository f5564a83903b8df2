/* A system profile's events: the framework's and the runtime's on threads, and the hardware's on cores. */
#include "import/conventions/op_names.h"
#include "import/neuron/reader.h"

static const struct {
    const char *name;
    xp_kind kind;
} hardware_events[] = {
    {"nc_exec_running", XP_KIND_COMPUTE}, {"cc_running", XP_KIND_COLLECTIVE}, {"cc_exec_barrier", XP_KIND_SYNC},
    {"nrt_model_switch", XP_KIND_HOST},   {"numerical_err", XP_KIND_HOST},    {"timestamp_sync_point", XP_KIND_HOST},
    {"hw_notify", XP_KIND_HOST},
};

/* XP_KIND_COUNT for any other name. */
static xp_kind hardware_kind(xp_text name) {
    for (size_t i = 0; i < XP_COUNT(hardware_events); i++)
        if (xp_text_is(name, hardware_events[i].name)) return hardware_events[i].kind;
    return XP_KIND_COUNT;
}

static xp_kind host_kind(xp_text name) {
    if (xp_text_starts(name, "ProfilerStep#")) return XP_KIND_STEP;
    if (xp_text_starts(name, "enumerate(Data")) return XP_KIND_INPUT;
    if (xp_text_starts(name, "aten::")) return XP_KIND_COMPUTE;
    if (xp_text_starts(name, "nrt_execute") || xp_text_is(name, "nrt_model_submit")) return XP_KIND_LAUNCH;
    if (xp_text_starts(name, "nrt_tensor_read") || xp_text_starts(name, "nrt_tensor_write")) return XP_KIND_COPY;
    return xp_text_ends(name, "_wait") ? XP_KIND_SYNC : xp_xla_runtime_kind(name);
}

static uint32_t symbol_of(neuron_reader *self, xp_text name, bool on_device) {
    uint64_t key = xp_hash_pair(xp_text_hash(name), XP_KIND_COUNT + on_device);
    uint32_t known = xp_map_get(&self->symbols, key);
    if (known != XP_NONE) return known;
    xp_kind kind = on_device ? hardware_kind(name) : host_kind(name);
    if (kind == XP_KIND_COUNT) kind = XP_KIND_HOST;
    const char *pooled = xp_intern(self->run, name);
    xp_symbol symbol = {pooled, pooled, .kind = (uint8_t)kind, .is_kernel = on_device && xp_kind_is_work(kind),
                        .detached = on_device};
    xp_op op = {
        pooled, pooled, .category = pooled, .flops = XP_UNKNOWN, .moved_bytes = XP_UNKNOWN, .on_device = on_device};
    bool is_op = xp_kind_is_work(kind) || (!on_device && xp_text_starts(name, "nrt_"));
    return neuron_add_symbol(self, key, symbol, is_op ? &op : NULL);
}

bool neuron_read_system_event(neuron_reader *self, const neuron_row *row, neuron_place place) {
    xp_text name = row->at[NEURON_NAME].text.size ? row->at[NEURON_NAME].text : xp_text_of("(unnamed)");
    xp_text origin = row->at[NEURON_ORIGIN].text;
    bool on_device = origin.size ? xp_text_is(origin, "neuron_hw") : hardware_kind(name) != XP_KIND_COUNT;
    int64_t process = row->at[NEURON_PROCESS].integer;
    place.core = on_device ? XP_MAX(row->at[NEURON_CORE].integer, 0) : XP_UNKNOWN;
    xp_track *track =
        on_device ? neuron_track(self, &place, process, xp_text_of("Core"), row->at[NEURON_PHYSICAL_CORE].integer)
                  : neuron_track(self, &place, process, xp_text_of("Thread"), row->at[NEURON_THREAD].integer);
    if (!neuron_add_event(self, row, track, place.span, symbol_of(self, name, on_device))) return false;
    xp_event_ref event = {track, track->events.count - 1};
    xp_marker step = {event.index, .name = xp_symbol_at(self->run, &track->events, event.index)->name};
    bool is_step = xp_text_starts(name, "ProfilerStep#") && xp_text_to_i64(xp_text_after_last(name, "#"), &step.number);
    step.key = xp_text_hash(name); /* each process of an instance marks the same step */
    if (is_step && !xp_vec_push(&track->notes->markers, step)) return false;
    return neuron_join_flows(self, row->at[NEURON_FLOWS].text, xp_hash_pair(place.host, (uint64_t)process), event);
}
