#include "analysis/steps/windows.h"

typedef struct {
    xp_span starts; /* from its first event's to its last's */
    int64_t last_work;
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
    /* Only a file that was cut short needs its last work. */
    if (file->has_work && !run->files.items[track->file].ends_within_step) return;
    uint32_t count = events->count;
    while (count && !xp_kind_is_work(xp_symbol_at(run, events, count - 1)->kind)) count--;
    if (!count) return;
    if (!file->has_work || events->start[count - 1] > file->last_work) file->last_work = events->start[count - 1];
    file->has_work = true;
}

typedef struct {
    xp_span span;
    bool ends_within_step;
} window;

typedef XP_VEC(window) window_list;

static int by_start(const void *left, const void *right) {
    return XP_ORDER(((const window *)left)->span.start, ((const window *)right)->span.start);
}

/* Where a file with no ops marks a host's steps, each file that has some is a window. Otherwise there are none. */
static bool find_windows(const xp_run *run, uint32_t host, window_list *windows) {
    if (run->files.count == 1) return true;
    file_survey *files = calloc(run->files.count + 1, sizeof *files);
    bool ok = files, is_windowed = false;
    for (size_t i = 0; ok && i < run->tracks.count; i++) {
        const xp_track *track = run->tracks.items[i];
        if (track->host == host && track->events.count) survey_track(&files[track->file], run, track);
    }
    for (size_t i = 0; ok && i < run->files.count; i++) {
        is_windowed |= files[i].marks_steps && !files[i].has_work;
        window found = {files[i].starts, run->files.items[i].ends_within_step};
        if (found.ends_within_step) found.span.end = files[i].last_work;
        if (files[i].has_work) ok = xp_vec_push(windows, found);
    }
    if (!is_windowed) windows->count = 0;
    xp_vec_sort(windows, by_start);
    free(files);
    return ok;
}

bool *xp_steps_outside_windows(const xp_run *run, uint32_t host) {
    uint32_t first = run->hosts.items[host].first_step, count = run->hosts.items[host].step_count;
    window_list windows = {0};
    bool *outside = find_windows(run, host, &windows) ? calloc(count + 1, sizeof *outside) : NULL;
    for (size_t i = 0, next = 0; outside && windows.count && i < count; i++) {
        xp_span step = run->steps.items[first + i].span;
        while (next < windows.count && windows.items[next].span.end < step.start) next++;
        outside[i] = next == windows.count || windows.items[next].span.start > step.end;
        /* The rest of a step that was recorded in part would look idle. */
        for (size_t w = next; w < windows.count && windows.items[w].span.end <= step.end; w++)
            outside[i] |= windows.items[w].ends_within_step;
    }
    free(windows.items);
    return outside;
}
