#include "analysis/analysis.h"
#include "analysis/device/gap_causes.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"device", XP_TEXT, "The device"},
    {"step", XP_INTEGER, "The step of the work that ended the gap"},
    {"start_ps", XP_INTEGER, "When the device ran out of work"},
    {"duration_us", XP_REAL, "How long it was idle"},
    {"cause", XP_TEXT, "What it was waiting for"},
    {"next", XP_TEXT, "The kernel or copy that ended the gap"},
    {"next_id", XP_INTEGER, "Its id in `events`"},
    {0},
};

typedef struct {
    const xp_run *run;
    xp_table *out;
} lister;

static void add_gap(void *context, const xp_gap *gap) {
    const xp_run *run = ((lister *)context)->run;
    const xp_track *track = gap->next.track;
    xp_table_add(
        ((lister *)context)->out, XP_HOST_CELLS(run, track->host), xp_string(run->devices.items[track->device].name),
        xp_integer(xp_step_number(run, track->events.origin[gap->next.index].step)), xp_integer(gap->span.start),
        xp_microseconds(gap->span.end - gap->span.start), xp_string(xp_wait_names[gap->cause]),
        xp_string(xp_symbol_at(run, &track->events, gap->next.index)->label), xp_integer(xp_event_id(gap->next)));
}

static bool run_gaps(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    for (uint32_t i = 0; i < run->devices.count; i++)
        if (xp_selects_host(selection, run->devices.items[i].host) &&
            !xp_find_gaps(run, selection, i, add_gap, &(lister){run, out}))
            return xp_fail_memory(err);
    xp_table_sort(out, "duration_us");
    return xp_table_finish(out, err);
}

const xp_analysis xp_idle_gaps = {"idle_gaps", "Each time that a device was idle, with its cause, longest first",
                                  columns, .run = run_gaps, XP_NO_GAPS};
