/* selection.h: the part of a run that a question is about. */
#pragma once

#include "model/run.h"

/* As users write them: "a,b" and "3-7,9"; steps also as "slow" or "normal". NULL or empty means all. */
typedef struct {
    const char *hosts, *ranks, *steps, *tracks;
    const char *start_ps, *end_ps;
    const char *program;
} xp_selection_text;

/* Flags by index into the run's arrays; NULL means all. */
typedef struct {
    bool *hosts, *steps, *tracks;
    xp_span window;
    const char *program; /* borrowed; narrows only the tables of compiled programs */
} xp_selection;

#define XP_EVERYTHING (&(const xp_selection){.window = XP_ALL_TIME})

/* Fails on a host, rank or range of steps that the run lacks. Free it either way. */
bool xp_selection_parse(xp_selection *out, const xp_run *run, const xp_selection_text *text, xp_error *err);
void xp_selection_free(xp_selection *selection);

static inline bool xp_selects_host(const xp_selection *selection, uint32_t host) {
    return !selection->hosts || selection->hosts[host];
}
static inline bool xp_selects_track(const xp_selection *selection, const xp_track *track) {
    return xp_selects_host(selection, track->host) && (!selection->tracks || selection->tracks[track->id]);
}
static inline bool xp_selects_step(const xp_selection *selection, uint32_t step) {
    return !selection->steps || (step != XP_NO_STEP && selection->steps[step]);
}
/* Of an event on a selected track. */
static inline bool xp_selects_event(const xp_selection *selection, const xp_events *events, uint32_t i) {
    if (selection->steps && !xp_selects_step(selection, events->origin[i].step)) return false;
    return events->start[i] <= selection->window.end && xp_event_end(events, i) >= selection->window.start;
}
/* Of a sample or allocation. */
static inline bool xp_selects_time(const xp_selection *selection, const xp_run *run, uint32_t host, int64_t time) {
    return time >= selection->window.start && time <= selection->window.end &&
           (!selection->steps || xp_selects_step(selection, xp_step_at(run, host, time)));
}
