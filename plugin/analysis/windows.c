#include "analysis/windows.h"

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

bool *xp_steps_outside_windows(const xp_run *run, uint32_t host) {
    uint32_t first = run->hosts.items[host].first_step, count = run->hosts.items[host].step_count;
    span_list windows = {0};
    bool *outside = find_windows(run, host, &windows) ? calloc(count + 1, sizeof *outside) : NULL;
    for (size_t i = 0, next = 0; outside && windows.count && i < count; i++) {
        xp_span step = run->steps.items[first + i].span;
        while (next < windows.count && windows.items[next].end < step.start) next++;
        outside[i] = next == windows.count || windows.items[next].start > step.end;
    }
    free(windows.items);
    return outside;
}
