#include "analysis/account/step_causes.h"
#include "analysis/analysis.h"
#include "analysis/steps/windows.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"step", XP_INTEGER, "The framework's number, else an index from 0"},
    {"name", XP_TEXT, "The step's label"},
    {"inferred", XP_BOOLEAN, "The trace marks no steps, so this is a guess from what repeats, or the whole capture"},
    {"start_ps", XP_INTEGER, "When it began"},
    {"duration_us", XP_REAL, "Its length, which the next eight add up to"},
    {"compute_us", XP_REAL, "An op or kernel was computing: on a device, if the host has one"},
    {"collective_us", XP_REAL, "Communication between devices or hosts"},
    {"copy_us", XP_REAL, "Copies and fills"},
    {"input_us", XP_REAL, "Waiting for data"},
    {"launch_us", XP_REAL, "Handing work to a device"},
    {"compile_us", XP_REAL, "Tracing and compiling"},
    {"host_us", XP_REAL, "Python and the framework's runtime"},
    {"other_us", XP_REAL, "Nothing that the profiler recorded"},
    {"gap_us", XP_REAL, "Time between the step before and this one, which is in neither"},
    {"outside_window", XP_BOOLEAN, "Ops were recorded in windows, and none holds all of this step"},
    {0},
};

static void add_step(xp_table *out, const xp_run *run, const xp_step *step, const int64_t *time, xp_value gap,
                     bool outside_window) {
    xp_table_add(out, XP_HOST_CELLS(run, step->host), xp_integer(step->number), xp_string(step->name),
                 xp_boolean(step->inferred), xp_integer(step->span.start),
                 xp_microseconds(step->span.end - step->span.start), xp_microseconds(time[XP_CAUSE_COMPUTE]),
                 xp_microseconds(time[XP_CAUSE_COLLECTIVE]), xp_microseconds(time[XP_CAUSE_COPY]),
                 xp_microseconds(time[XP_CAUSE_INPUT]), xp_microseconds(time[XP_CAUSE_LAUNCH]),
                 xp_microseconds(time[XP_CAUSE_COMPILE]), xp_microseconds(time[XP_CAUSE_HOST]),
                 xp_microseconds(time[XP_CAUSE_OTHER]), gap, xp_boolean(outside_window));
}

static bool add_host(xp_table *out, const xp_run *run, const xp_selection *selection, uint32_t host) {
    uint32_t first = run->hosts.items[host].first_step, count = run->hosts.items[host].step_count;
    xp_breakdown *parts = calloc(count + 1, sizeof *parts);
    for (uint32_t i = 0; parts && i < count; i++) parts[i].span = run->steps.items[first + i].span;
    bool *outside = xp_steps_outside_windows(run, host);
    bool ok = parts && outside && xp_break_down(run, host, XP_NONE, parts, count);
    int64_t last_end = 0;
    for (uint32_t i = 0; ok && i < count; i++) {
        xp_value gap = i ? xp_microseconds(XP_MAX(parts[i].span.start - last_end, 0)) : xp_null();
        last_end = XP_MAX(last_end, parts[i].span.end);
        if (xp_selects_step(selection, first + i))
            add_step(out, run, &run->steps.items[first + i], parts[i].time, gap, outside[i]);
    }
    free(outside);
    free(parts);
    return ok;
}

static bool run_steps(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    for (uint32_t host = 0; host < run->hosts.count; host++)
        if (xp_selects_host(selection, host) && !add_host(out, run, selection, host)) return xp_fail_memory(err);
    return xp_table_finish(out, err);
}

const xp_analysis xp_steps = {"steps", "Each step's time, split by cause", columns, .run = run_steps,
                              "The capture holds no timed events, so it has no steps."};
