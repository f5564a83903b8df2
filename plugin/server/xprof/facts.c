/* What several of XProf's tools say of a run. */
#include "analysis/device/roofline.h"
#include "server/xprof/xprof.h"

#include <strings.h>

const xp_device *xp_xprof_device(const xp_request *request) {
    return xp_working_device(request->run, &request->selection);
}

const char *xp_xprof_hardware(const xp_request *request) {
    const xp_device *device = xp_xprof_device(request);
    return !device ? "CPU_ONLY" : device->type && strcmp(device->type, "TPU") == 0 ? "TPU" : "GPU";
}

bool xp_xprof_flag(const xp_request *request, const char *name) {
    const char *value = xp_parameter(request, name);
    return value && (strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0);
}

/* Hosts stay on one clock, that of the first to start. A file that counts from long ago tells no start. */
int64_t xp_xprof_time_offset(const xp_request *request) {
    const int64_t hour = INT64_C(3600000000000000);
    const xp_run *run = request->run;
    int64_t offset = INT64_MIN;
    for (size_t t = 0; t < run->tracks.count; t++)
        if (xp_selects_track(&request->selection, run->tracks.items[t]))
            offset = XP_MAX(offset, -run->files.items[run->tracks.items[t]->file].shift);
    return offset > -hour && offset < hour ? offset : 0;
}

bool xp_xprof_is_training(const xp_run *run) {
    for (size_t i = 0; i < run->ops.count; i++) {
        const char *name = run->ops.items[i].name;
        if (name && (strstr(name, "gradient_tape/") || strstr(name, "gradients") || strstr(name, "transpose(")))
            return true;
    }
    return false;
}

/* Widens `span` over the track's ops, and returns the time that the outermost of them take. */
static xp_sum measure_ops(const xp_run *run, const xp_events *events, xp_span *span) {
    xp_sum busy = 0;
    int64_t covered = 0;
    for (uint32_t i = 0; i < events->count; i++) {
        const xp_symbol *symbol = xp_symbol_at(run, events, i);
        if (symbol->op == XP_NONE) continue;
        *span = (xp_span){XP_MIN(span->start, events->start[i]), XP_MAX(span->end, xp_event_end(events, i))};
        if (symbol->detached || xp_event_end(events, i) > covered) busy += events->duration[i];
        if (!symbol->detached) covered = XP_MAX(covered, xp_event_end(events, i));
    }
    return busy;
}

double xp_xprof_idle(const xp_request *request, bool on_device) {
    const xp_run *run = request->run;
    xp_sum idle = 0;
    for (size_t group = 0; group < (on_device ? run->devices.count : run->tracks.count); group++) {
        xp_span span = {INT64_MAX, 0};
        xp_sum busy = 0;
        for (size_t t = on_device ? 0 : group; t < (on_device ? run->tracks.count : group + 1); t++) {
            const xp_track *track = run->tracks.items[t];
            if (track->device == (on_device ? group : XP_NONE) && xp_selects_track(&request->selection, track))
                busy += measure_ops(run, &track->events, &span);
        }
        idle += XP_MAX(span.end - span.start - busy, 0);
    }
    return (double)idle / 1e6;
}
