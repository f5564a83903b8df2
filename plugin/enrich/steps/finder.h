/* finder.h: the state of finding one host's steps, and the stages that share it. steps.c runs them in order.
 *
 * Evidence yields marks: the part of each turn that it shows, on the host's clock. Marks become whole turns, the turns
 * take on the pace of the work that they launched, and last the steps and what lies between them are labelled. */
#pragma once

#include "model/build.h"

typedef struct {
    xp_span span;
    xp_event_ref event; /* its track drives the loop; its index is XP_NONE where no one event marks the turn */
    uint64_t key;       /* as in xp_marker */
    int64_t number;
    const char *name;
    uint8_t phase;      /* xp_phase */
    bool is_inferred;   /* it stands among markers, and has none */
    bool follows_break; /* something that is no step lies between it and the mark before */
    int64_t work_end;   /* of what it launched; 0 if that is nothing */
} xp_mark;

typedef struct {
    xp_run *run;
    uint32_t host_id;
    xp_host *host;
    XP_VEC(xp_track *) tracks; /* the host's that have events */
    XP_VEC(xp_mark) marks;     /* by start; from xp_add_steps on, one for each step */
    bool is_concurrent;        /* marks overlap, as a server's do, so they are no turns of one loop */
} xp_finder;

/* All that return bool are false when out of memory. */

/* Evidence. Each leaves `marks` empty if it finds none. */
bool xp_mark_by_markers(xp_finder *self);
bool xp_mark_by_known_calls(xp_finder *self);
bool xp_mark_by_repetition(xp_finder *self);
bool xp_mark_whole_capture(xp_finder *self);

/* After the markers, whose marks it may replace. */
bool xp_mark_by_own_loops(xp_finder *self, bool *is_marked);

/* Adds to at least one marker. */
bool xp_mark_edge_calls(xp_finder *self);

/* Takes validation and the like out of marks, drops empty ones, and labels those that the recording cut. */
bool xp_trim_marks(xp_finder *self);
/* Once there is a step for each mark. */
bool xp_number_steps(const xp_finder *self);
/* Gives each event in a mark, and all that it caused, the mark's step, where it has none yet. */
bool xp_spread_steps(xp_finder *self);
/* Gives the rest the step that their file names, if any. */
bool xp_place_members(xp_finder *self);
/* Stretches marks over the time that usually passes between them. */
bool xp_complete_turns(xp_finder *self);
/* Sets the steps' spans. */
void xp_pace_steps(xp_finder *self);
/* Once every event has its step: phases, warm-up and lost kernels; and then the interludes. */
bool xp_label_steps(xp_finder *self);
bool xp_find_interludes(xp_finder *self);
bool xp_label_slow_steps(xp_finder *self);

/* Of a host's events that are part of the job, and no frame or range around them. All its time if it has none. */
xp_span xp_active_span(const xp_finder *self);
/* The window that holds the time, or else the next or last. */
xp_span xp_window_around(const xp_finder *self, int64_t time);

static inline xp_step *xp_found_steps(const xp_finder *self) { return &self->run->steps.items[self->host->first_step]; }

static inline xp_mark xp_mark_of(xp_track *track, xp_span span) {
    return (xp_mark){span, {track, XP_NONE}, .number = XP_UNKNOWN};
}

static inline xp_mark xp_mark_of_event(const xp_run *run, xp_track *track, uint32_t index) {
    xp_mark mark = xp_mark_of(track, xp_event_span(&track->events, index));
    mark.event.index = index;
    mark.phase = xp_symbol_at(run, &track->events, index)->phase;
    return mark;
}
