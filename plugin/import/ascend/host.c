/* What the files of one capture must agree on: its devices, its clock and its steps. */
#include "import/ascend/reader.h"

#include <inttypes.h>

uint32_t ascend_device(const ascend_reader *reader, int64_t number) {
    xp_run *run = reader->run;
    if (number < 0) number = XP_UNKNOWN;
    uint32_t id = XP_NONE;
    for (uint32_t i = 0; i < run->devices.count; i++) {
        const xp_device *known = &run->devices.items[i];
        if (known->host != reader->host) continue;
        if (known->number == number || number == XP_UNKNOWN) return i;
        if (known->number == XP_UNKNOWN) id = i;
    }
    const char *type = xp_intern(run, xp_text_of("NPU"));
    const char *name = number == XP_UNKNOWN ? type : xp_intern_format(run, "NPU %" PRId64, number);
    if (!type || !name) return XP_NONE;
    if (id == XP_NONE)
        return xp_add_device(
            run, (xp_device){reader->host, name, type, .number = number, .peak_flops = NAN, .peak_memory = NAN});
    run->devices.items[id].name = name;
    run->devices.items[id].number = number;
    return id;
}

/* Only a host's later devices need naming: nearly every process has one. */
const char *ascend_device_process(const ascend_reader *reader, uint32_t device, const char *process) {
    xp_run *run = reader->run;
    if (device == XP_NONE || device == ascend_device(reader, XP_UNKNOWN)) return xp_intern(run, xp_text_of(process));
    return xp_intern_format(run, "%s (%s)", process, run->devices.items[device].name);
}

int64_t ascend_epoch(const ascend_reader *reader, int64_t origin_us, int64_t typical_us) {
    const int64_t earliest_date_us = INT64_C(100000000000000), latest_date_us = INT64_MAX / 2000;
    if (typical_us < 0 || typical_us > latest_date_us) return XP_UNKNOWN;
    if (typical_us >= earliest_date_us) return origin_us * 1000;
    return reader->boot_ns == XP_UNKNOWN ? XP_UNKNOWN : reader->boot_ns + origin_us * 1000;
}

/* Each device, and each file, may mark the same step. */
bool ascend_mark_step(const ascend_reader *reader, xp_track *track, uint32_t index) {
    const char *name = xp_symbol_at(reader->run, &track->events, index)->name;
    xp_marker marker = {index, .key = xp_hash_pair(reader->host, (uintptr_t)name),
                        .number = ascend_final_number(xp_text_of(name)), .name = name};
    return xp_vec_push(&track->notes->markers, marker);
}
