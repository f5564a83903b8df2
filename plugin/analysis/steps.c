#include "analysis/analysis.h"
#include "analysis/breakdown.h"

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
    {"outside_window", XP_BOOLEAN, "Ops were recorded in windows, and this step is in none"},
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

typedef struct {
    xp_span starts; /* from its first event's to its last's */
    bool has_events, has_work, marks_steps;
} file_survey;

static void survey_track(file_survey *file, const xp_run *run, const xp_track *track) {
    const xp_events *events = &track->events;
    xp_span starts = {events->start[0], events->start[events->count - 1]};
    if (file->has_events)
        starts = (xp_span){XP_MIN(starts.start, file->starts.start), XP_MAX(starts.end, file->starts.end)};
    file->starts = starts;
    file->has_events = true;
    file->marks_steps |= track->marks_steps;
    for (uint32_t i = 0; !file->has_work && i < events->count; i++)
        file->has_work = xp_kind_is_work(xp_symbol_at(run, events, i)->kind);
}

static int by_start(const void *left, const void *right) {
    return XP_ORDER(((const xp_span *)left)->start, ((const xp_span *)right)->start);
}

typedef XP_VEC(xp_span) span_list;

/* Where a file with no ops marks a host's steps, each file that has some is a window. Otherwise there are none. */
static bool find_windows(const xp_run *run, uint32_t host, span_list *windows) {
    if (run->files.count == 1) return true;
    file_survey *files = calloc(run->files.count + 1, sizeof *files);
    bool ok = files, is_windowed = false;
    for (size_t i = 0; ok && i < run->tracks.count; i++) {
        const xp_track *track = run->tracks.items[i];
        if (track->host == host && track->events.count) survey_track(&files[track->file], run, track);
    }
    for (size_t i = 0; ok && i < run->files.count; i++) {
        is_windowed |= files[i].marks_steps && !files[i].has_work;
        ok = !files[i].has_work || xp_vec_push(windows, files[i].starts);
    }
    if (!is_windowed) windows->count = 0;
    xp_vec_sort(windows, by_start);
    free(files);
    return ok;
}

static bool add_host(xp_table *out, const xp_run *run, const xp_selection *selection, uint32_t host) {
    uint32_t first = run->hosts.items[host].first_step, count = run->hosts.items[host].step_count;
    xp_breakdown *parts = calloc(count + 1, sizeof *parts);
    for (uint32_t i = 0; parts && i < count; i++) parts[i].span = run->steps.items[first + i].span;
    span_list windows = {0};
    bool ok = parts && xp_break_down(run, host, XP_NONE, parts, count) && find_windows(run, host, &windows);
    size_t next_window = 0;
    int64_t last_end = 0;
    for (uint32_t i = 0; ok && i < count; i++) {
        xp_value gap = i ? xp_microseconds(XP_MAX(parts[i].span.start - last_end, 0)) : xp_null();
        last_end = XP_MAX(last_end, parts[i].span.end);
        while (next_window < windows.count && windows.items[next_window].end < parts[i].span.start) next_window++;
        bool is_inside = next_window < windows.count && windows.items[next_window].start <= parts[i].span.end;
        if (xp_selects_step(selection, first + i))
            add_step(out, run, &run->steps.items[first + i], parts[i].time, gap, windows.count && !is_inside);
    }
    free(windows.items);
    free(parts);
    return ok;
}

static bool run_steps(const xp_run *run, const xp_selection *selection, xp_table *out) {
    for (uint32_t host = 0; host < run->hosts.count; host++)
        if (xp_selects_host(selection, host) && !add_host(out, run, selection, host)) return false;
    return true;
}

const xp_analysis xp_steps = {"steps", "Each step's time, split by cause", columns, run_steps,
                              "The capture holds no timed events, so it has no steps."};
