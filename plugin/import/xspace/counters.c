/* Events that stand for a measurement: counter samples, and uses of a device's units. */
#include "import/xspace/reader.h"

/* Our collector names a sample's one stat after its unit. Other names are parts of one counter. */
static uint32_t add_counter(xp_run *run, const xp_track *track, const char *name, const char *stat) {
    bool is_unit = !strcmp(stat, "percent") || !strcmp(stat, "bytes") || !strcmp(stat, "bytes_per_second");
    if (!is_unit && strcmp(stat, "value") != 0 && strcmp(stat, name) != 0)
        name = xp_intern_format(run, "%s: %s", name, stat);
    return xp_add_counter(run, track, name, is_unit ? stat : xp_intern(run, xp_text_of("")));
}

bool xspace_add_samples(xspace_reader *reader, const xspace_line *line, xp_wire message, uint32_t symbol,
                        int64_t time) {
    xp_run *run = reader->run;
    const xspace_stat_names *names = &line->plane->stat_names;
    const char *name = run->symbols.items[symbol].label;
    for (xp_field f, value; xp_wire_next(&message, &f);) {
        const char *stat =
            f.tag == XSPACE_EVENT_STAT ? xspace_stat_name(names, xspace_stat_parse(f.bytes, &value)) : NULL;
        if (!stat || value.tag > XSPACE_INT64) continue;
        double number = value.tag == XSPACE_UINT64 ? (double)value.value
                                                   : xp_value_number(xspace_stat_value(names, &value, &(xp_buffer){0}));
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
bool xspace_add_uses(xspace_reader *reader, const xspace_line *line, xp_wire message, uint32_t index) {
    xp_run *run = reader->run;
    const xspace_stat_names *names = &line->plane->stat_names;
    const xp_events *events = &line->track->events;
    xp_op kernel = {.instruction = xp_symbol_at(run, events, index)->label,
                    .flops = XP_UNKNOWN,
                    .moved_bytes = XP_UNKNOWN,
                    .on_device = true};
    xp_unit unit = {.file = reader->file, .device = line->track->device, .op = xp_add_op(run, &kernel)};
    if (unit.op == XP_NONE) return false;
    for (xp_field f, value; xp_wire_next(&message, &f);) {
        const char *stat =
            f.tag == XSPACE_EVENT_STAT ? xspace_stat_name(names, xspace_stat_parse(f.bytes, &value)) : NULL;
        double percent =
            stat && value.tag == XSPACE_DOUBLE ? xspace_stat_value(names, &value, &(xp_buffer){0}).real : NAN;
        if (!stat || !isfinite(percent) || percent < 0) continue;
        unit.name = xp_intern(run, xp_text_of(stat));
        if (!xp_add_use(run, unit, (xp_use){events->start[index], events->duration[index], percent / 100}))
            return false;
    }
    return true;
}
