#include "analysis/analysis.h"

#include <time.h>

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"key", XP_TEXT, "What is described"},
    {"value", XP_TEXT, "What the trace says of it"},
    {0},
};

static void add_start(xp_table *out, const xp_run *run, uint32_t host) {
    if (run->epoch_ns == XP_UNKNOWN) return;
    time_t seconds = run->epoch_ns / 1000000000 + run->hosts.items[host].span.start / 1000000000000;
    struct tm parts;
    char text[64];
    if (gmtime_r(&seconds, &parts) && strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S UTC", &parts))
        xp_table_add(out, XP_HOST_CELLS(run, host), xp_string("captured"), xp_table_text(out, xp_text_of(text)));
}

static const char *model_of(const xp_device *device) { return device->model ? device->model : device->type; }

/* One row for each run of like devices. */
static void add_devices(xp_table *out, const xp_run *run, uint32_t host) {
    const xp_device *devices = run->devices.items;
    for (size_t first = 0, end = 0; first < run->devices.count; first = end) {
        while (end < run->devices.count && devices[end].host == devices[first].host &&
               model_of(&devices[end]) == model_of(&devices[first]))
            end++;
        if (devices[first].host != host || !model_of(&devices[first])) continue;
        xp_buffer text = {0};
        xp_buffer_printf(&text, "%zu × %s", end - first, model_of(&devices[first]));
        xp_table_add(out, XP_HOST_CELLS(run, host), xp_string("devices"), xp_table_text(out, xp_buffer_text(&text)));
        out->failed |= text.failed;
        xp_buffer_free(&text);
    }
}

static void add_files(xp_table *out, const xp_run *run, uint32_t host) {
    uint32_t last_file = XP_NONE;
    for (size_t i = 0; i < run->tracks.count; i++) {
        const xp_track *track = run->tracks.items[i];
        if (track->host != host || track->file == last_file) continue;
        last_file = track->file;
        xp_table_add(out, XP_HOST_CELLS(run, host), xp_string("file"), xp_string(run->files.items[last_file].name));
    }
}

static bool run_environment(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    for (uint32_t host = 0; host < run->hosts.count; host++) {
        if (!xp_selects_host(selection, host)) continue;
        add_start(out, run, host);
        add_files(out, run, host);
        add_devices(out, run, host);
        for (size_t i = 0; i < run->facts.count; i++) {
            const xp_fact *fact = &run->facts.items[i];
            if (fact->host == host)
                xp_table_add(out, XP_HOST_CELLS(run, host), xp_string(fact->key), xp_string(fact->value));
        }
    }
    return xp_table_finish(out, err);
}

const xp_analysis xp_environment = {"environment", "What the trace says of the machine and the software", columns,
                                    .run = run_environment, "The trace says nothing of the machine that it came from."};
