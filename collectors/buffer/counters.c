#include "collectors/buffer/counters.h"

#include "collectors/buffer/clock.h"

static const char *unit_name(xp_counter_unit unit) {
    switch (unit) {
    case XP_UNIT_PERCENT: return "percent";
    case XP_UNIT_BYTES: return "bytes";
    case XP_UNIT_BYTES_PER_SECOND: return "bytes_per_second";
    default: return "value";
    }
}

static int by_time(const void *left, const void *right) {
    const xp_counter_value *a = left, *b = right;
    return XP_ORDER(a->offset_ns, b->offset_ns);
}

void xp_samples_write(xp_samples *samples, int64_t origin_ns, xp_xspace_writer *writer) {
    xp_vec_sort(samples, by_time);
    xp_xspace_line(writer, 0, "_counters_", origin_ns);
    for (size_t i = 0; i < samples->count; i++) {
        const xp_counter_value *sample = &samples->items[i];
        xp_xspace_event(writer, sample->name, sample->offset_ns * XP_PS_PER_NS, 0);
        xp_xspace_double(writer, unit_name(sample->unit), sample->value);
    }
}
