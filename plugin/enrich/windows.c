/* What was recorded. A file is a window, and those of a host that overlap are one. Within a window, a long capture
 * marks every step but has a framework's ops only for some: each of those stretches is a file too. */
#include "enrich/passes.h"

typedef struct {
    xp_span span;
    int64_t last_start, last_work; /* when its last event began, and its last op or kernel */
    bool has_work, marks_steps, ends_within_step;
} file_survey;

typedef XP_VEC(file_survey) file_surveys;

/* Of most eager ops, TensorFlow records only the call. */
static bool shows_op(const xp_symbol *symbol) {
    return xp_kind_is_work(symbol->kind) || symbol->trait == XP_DISPATCHES_ONE_OP;
}

static void survey_track(file_survey *file, const xp_run *run, const xp_track *track, bool finds_end) {
    const xp_events *events = &track->events;
    uint32_t count = events->count;
    file->span.start = XP_MIN(file->span.start, events->start[0]);
    file->last_start = XP_MAX(file->last_start, events->start[count - 1]);
    for (uint32_t i = 0; finds_end && i < count; i++) file->span.end = XP_MAX(file->span.end, xp_event_end(events, i));
    file->marks_steps |= track->marks_steps;
    /* Only a file that was cut short needs its last work. */
    if (finds_end || (file->has_work && !file->ends_within_step)) return;
    while (count && !shows_op(xp_symbol_at(run, events, count - 1))) count--;
    if (count) file->last_work = XP_MAX(file->last_work, events->start[count - 1]);
    file->has_work |= count > 0;
}

static int by_start(const void *left, const void *right) {
    return XP_ORDER(((const file_survey *)left)->span.start, ((const file_survey *)right)->span.start);
}

/* A file's tracks are added together. */
static bool survey_files(const xp_run *run, uint32_t host, bool finds_ends, file_surveys *out) {
    uint32_t file = XP_NONE;
    for (size_t t = 0; t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        if (track->host != host || !track->events.count) continue;
        file_survey blank = {{INT64_MAX, 0}, .ends_within_step = run->files.items[track->file].ends_within_step};
        if ((!out->count || track->file != file) && !xp_vec_push(out, blank)) return false;
        file = track->file;
        survey_track(xp_vec_last(out), run, track, finds_ends);
    }
    xp_vec_sort(out, by_start);
    return true;
}

static bool find_host_windows(xp_run *run, uint32_t id) {
    xp_host *host = &run->hosts.items[id];
    xp_loop *loop = &host->loop;
    if (run->files.count == 1) return xp_vec_push(&loop->windows, host->span);
    file_surveys files = {0};
    bool ok = survey_files(run, id, true, &files);
    for (size_t i = 0; ok && i < files.count; i++) {
        xp_span span = files.items[i].span;
        while (i + 1 < files.count && files.items[i + 1].span.start <= span.end) {
            i++;
            span.end = XP_MAX(span.end, files.items[i].span.end);
        }
        ok = xp_vec_push(&loop->windows, span);
    }
    free(files.items);
    return ok;
}

bool xp_find_windows(xp_run *run, xp_error *err) {
    for (uint32_t host = 0; host < run->hosts.count; host++)
        if (!find_host_windows(run, host)) return xp_fail_memory(err);
    return true;
}

/* Where a file with no ops marks the steps, each file that has some is such a stretch. Otherwise there are none. */
static void keep_files_of_ops(file_surveys *files) {
    size_t kept = 0;
    bool is_windowed = false;
    for (size_t i = 0; i < files->count; i++) {
        file_survey file = files->items[i];
        is_windowed |= file.marks_steps && !file.has_work;
        file.span.end = file.ends_within_step ? file.last_work : file.last_start;
        if (file.has_work) files->items[kept++] = file;
    }
    files->count = is_windowed ? kept : 0;
}

bool xp_find_unrecorded_ops(xp_run *run, uint32_t host) {
    if (run->files.count == 1) return true;
    file_surveys files = {0};
    bool ok = survey_files(run, host, false, &files);
    if (ok) keep_files_of_ops(&files);
    for (size_t i = 0, next = 0; ok && files.count && i < run->hosts.items[host].step_count; i++) {
        xp_step *step = &run->steps.items[run->hosts.items[host].first_step + i];
        xp_span marked = step->span;
        while (next < files.count && files.items[next].span.end < marked.start) next++;
        step->lacks_ops = next == files.count || files.items[next].span.start > marked.end;
        /* The rest of a step that was recorded in part would look idle. */
        for (size_t w = next; w < files.count && files.items[w].span.end <= marked.end; w++)
            step->lacks_ops |= files.items[w].ends_within_step;
    }
    free(files.items);
    return ok;
}
