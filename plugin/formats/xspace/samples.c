/* Events that stand for a measurement: allocations and counter samples. */
#include "formats/xspace/reader.h"

#include <inttypes.h>

/* TensorFlow's DataType numbers. */
static const char *const data_types[] = {
    "",           "float", "double",   "int32",   "uint8",  "int16",    "int8",        "string",        "complex64",
    "int64",      "bool",  "qint8",    "quint8",  "qint32", "bfloat16", "qint16",      "quint16",       "uint16",
    "complex128", "half",  "resource", "variant", "uint32", "uint64",   "float8_e5m2", "float8_e4m3fn",
};

static const char *allocator_name(xp_run *run, const xs_stats *stats) {
    xp_text name = xs_text(stats, XS_ALLOCATOR);
    int64_t number = xs_integer(stats, xs_has(stats, XS_INDEX_ON_HOST) ? XS_INDEX_ON_HOST : XS_DEVICE_ORDINAL);
    if (!name.size && number != XP_UNKNOWN) return xp_intern_format(run, "%" PRId64, number);
    return xp_intern(run, name.size ? name : xp_text_of("unnamed"));
}

/* Bounded, so that sums of a few cannot overflow. */
static int64_t size_in(const xs_stats *stats, xs_role role) {
    int64_t bytes = xs_integer(stats, role);
    return bytes < 0 || bytes > INT64_MAX / 4 ? XP_UNKNOWN : bytes;
}

static xp_text data_type_in(const xs_stats *stats) {
    int64_t number = xs_integer(stats, XS_DATA_TYPE);
    return number >= 0 && (size_t)number < XP_COUNT(data_types) ? xp_text_of(data_types[number])
                                                                : xs_text(stats, XS_DATA_TYPE);
}

bool xs_add_allocation(xs_reader *reader, const xs_stats *stats, bool is_free, int64_t time, uint64_t source) {
    xp_run *run = reader->run;
    if (size_in(stats, XS_BYTES_ALLOCATED) == XP_UNKNOWN)
        return xp_add_problem(run, XP_INFO, reader->file_name, 1, "memory events that do not say how much is in use");
    bool failed = false;
    xp_text op = xs_text(stats, XS_TF_OP);
    double fragmentation = xs_real(stats, XS_FRAGMENTATION);
    xp_allocation record = {
        .time = time,
        .address = xs_has(stats, XS_ADDRESS) ? stats->values[XS_ADDRESS].value : 0,
        .bytes = size_in(stats, XS_ALLOCATION_BYTES),
        .requested_bytes = size_in(stats, XS_REQUESTED_BYTES),
        .used_bytes = size_in(stats, XS_BYTES_ALLOCATED),
        .reserved_bytes = size_in(stats, XS_BYTES_RESERVED),
        .free_bytes = size_in(stats, XS_BYTES_AVAILABLE),
        .lifetime_peak_bytes = size_in(stats, XS_PEAK_BYTES),
        .op = xp_text_is(op, "(null)") ? NULL : xs_intern_optional(run, op, &failed),
        .shape = xs_intern_optional(run, xs_text(stats, XS_SHAPE), &failed),
        .data_type = xs_intern_optional(run, data_type_in(stats), &failed),
        .region = xp_text_is(xs_text(stats, XS_REGION), "(null)")
                      ? NULL
                      : xs_intern_optional(run, xs_text(stats, XS_REGION), &failed),
        .fragmentation = fragmentation >= 0 && fragmentation <= 1 ? (float)fragmentation : NAN,
        .is_free = is_free,
        .source = source,
    };
    const char *name = allocator_name(run, stats);
    if (name && reader->process) name = xp_intern_format(run, "%s, %s", name, reader->process);
    uint32_t allocator = xp_add_allocator(run, reader->host, reader->file, name);
    return !failed && allocator != XP_NONE && xp_vec_push(&run->allocators.items[allocator].records, record);
}

/* Our collector names a sample's one stat after its unit. Other names are parts of one counter. */
static uint32_t add_counter(xp_run *run, const xp_track *track, const char *name, const char *stat) {
    bool is_unit = !strcmp(stat, "percent") || !strcmp(stat, "bytes") || !strcmp(stat, "bytes_per_second");
    if (!is_unit && strcmp(stat, "value") != 0 && strcmp(stat, name) != 0)
        name = xp_intern_format(run, "%s: %s", name, stat);
    return xp_add_counter(run, track, name, is_unit ? stat : xp_intern(run, xp_text_of("")));
}

bool xs_add_samples(xs_reader *reader, const xs_line *line, xp_wire message, uint32_t symbol, int64_t time) {
    xp_run *run = reader->run;
    const xs_stat_names *names = &line->plane->stat_names;
    const char *name = run->symbols.items[symbol].label;
    for (xp_field f, value; xp_wire_next(&message, &f);) {
        const char *stat = f.tag == XS_EVENT_STAT ? xs_stat_name(names, xs_stat_parse(f.bytes, &value)) : NULL;
        if (!stat || value.tag > XS_INT64) continue;
        double number = value.tag == XS_UINT64 ? (double)value.value
                                               : xp_value_number(xs_stat_value(names, &value, &(xp_buffer){0}));
        if (isnan(number)) continue;
        uint64_t key = xp_hash_pair(xp_hash_pair(line->track->id, (uintptr_t)name), (uintptr_t)stat);
        uint32_t counter = xp_map_get(&reader->counters, key);
        if (counter == XP_NONE) counter = add_counter(run, line->track, name, stat);
        if (counter == XP_NONE || !xp_map_put(&reader->counters, key, counter) ||
            !xp_vec_push(&run->counters.items[counter].samples, (xp_sample){time, number}))
            return false;
    }
    return true;
}

/* Our collector's event is one run of a kernel, with a percentage for each unit. */
bool xs_add_uses(xs_reader *reader, const xs_line *line, xp_wire message, uint32_t index) {
    xp_run *run = reader->run;
    const xs_stat_names *names = &line->plane->stat_names;
    const xp_events *events = &line->track->events;
    xp_op kernel = {.instruction = xp_symbol_at(run, events, index)->label,
                    .flops = XP_UNKNOWN,
                    .moved_bytes = XP_UNKNOWN,
                    .on_device = true};
    xp_unit unit = {.file = reader->file, .device = line->track->device, .op = xp_add_op(run, &kernel)};
    if (unit.op == XP_NONE) return false;
    for (xp_field f, value; xp_wire_next(&message, &f);) {
        const char *stat = f.tag == XS_EVENT_STAT ? xs_stat_name(names, xs_stat_parse(f.bytes, &value)) : NULL;
        double percent = stat && value.tag == XS_DOUBLE ? xs_stat_value(names, &value, &(xp_buffer){0}).real : NAN;
        if (!stat || !isfinite(percent) || percent < 0) continue;
        unit.name = xp_intern(run, xp_text_of(stat));
        if (!xp_add_use(run, unit, (xp_use){events->start[index], events->duration[index], percent / 100}))
            return false;
    }
    return true;
}
