#include "model/hardware.h"

bool xp_has_readings(const xp_run *run) {
    for (const xp_file *file = run->files.items; file < run->files.items + run->files.count; file++)
        if (file->hardware && file->hardware->has_readings(file->reader)) return true;
    return false;
}

bool xp_read_readings(const xp_run *run, xp_readings *out, xp_error *err) {
    *out = (xp_readings){0};
    for (const xp_file *file = run->files.items; file < run->files.items + run->files.count; file++)
        if (file->hardware && !file->hardware->add_readings(file->reader, out, err))
            return xp_context(err, "%s", file->name);
    return true;
}

bool xp_read_transfer_parts(const xp_run *run, xp_transfer_parts *out, xp_error *err) {
    *out = (xp_transfer_parts){0};
    for (const xp_file *file = run->files.items; file < run->files.items + run->files.count; file++)
        if (file->hardware && !file->hardware->add_transfer_parts(file->reader, run, out, err))
            return xp_context(err, "%s", file->name);
    return true;
}

void xp_readings_free(xp_readings *readings) {
    free(readings->readings.items);
    free(readings->loads.items);
    xp_strings_free(&readings->strings);
}

void xp_transfer_parts_free(xp_transfer_parts *parts) {
    free(parts->parts.items);
    xp_map_free(&parts->by_op);
    xp_strings_free(&parts->strings);
}
