#include "analysis/analysis.h"

static const xp_column columns[] = {
    {"id", XP_INTEGER, "What events and counters refer to it by"},
    XP_HOST_COLUMNS,
    {"device", XP_TEXT, "The device that it is on"},
    {"process", XP_TEXT, "The process or device that it belongs to"},
    {"name", XP_TEXT, "The thread or stream"},
    {"side", XP_TEXT, "host or device"},
    {"event_count", XP_INTEGER, "How many events it holds"},
    {0},
};

static bool run_tracks(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    for (size_t i = 0; i < run->tracks.count; i++) {
        const xp_track *track = run->tracks.items[i];
        bool on_device = track->device != XP_NONE;
        if (xp_selects_track(selection, track))
            xp_table_add(out, xp_integer(track->id), XP_HOST_CELLS(run, track->host),
                         xp_string(on_device ? run->devices.items[track->device].name : NULL),
                         xp_string(track->process), xp_string(track->name), xp_side(on_device),
                         xp_integer(track->events.count));
    }
    return xp_table_finish(out, err);
}

const xp_analysis xp_tracks = {"tracks", "Threads and device streams", columns, .run = run_tracks,
                               "The trace has no tracks."};
