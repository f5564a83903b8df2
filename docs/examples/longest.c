/* A table: each track's longest event. See ../extending.md. */
#include "analysis/analysis.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"track", XP_TEXT, "The thread or stream"},
    {"name", XP_TEXT, "Its longest event"},
    {"duration_us", XP_REAL, "How long that took"},
    {0},
};

static uint32_t longest_of(const xp_events *events, const xp_selection *selection) {
    uint32_t best = XP_NONE;
    for (uint32_t i = 0; i < events->count; i++)
        if (xp_selects_event(selection, events, i) && (best == XP_NONE || events->duration[i] > events->duration[best]))
            best = i;
    return best;
}

static bool run_longest(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    for (size_t i = 0; i < run->tracks.count; i++) {
        const xp_track *track = run->tracks.items[i];
        uint32_t event = xp_selects_track(selection, track) ? longest_of(&track->events, selection) : XP_NONE;
        if (event != XP_NONE)
            xp_table_add(out, XP_HOST_CELLS(run, track->host), xp_string(track->name),
                         xp_string(xp_symbol_at(run, &track->events, event)->label),
                         xp_microseconds(track->events.duration[event]));
    }
    return xp_table_finish(out, err);
}

const xp_analysis xp_longest = {"longest", "Each track's longest event", columns, .run = run_longest,
                                "There are no events."};
