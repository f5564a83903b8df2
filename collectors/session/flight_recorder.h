/* flight_recorder.h: when a flight recorder saves, and when it lets old events go. */
#pragma once

#include "collectors/output/fragment.h"
#include "collectors/session/slow_steps.h"

#define XP_FLIGHT_SIGNALLED "signal" /* the reason that the signal gives */

/* Set the first two fields. The rest start as zeros. */
typedef struct {
    int64_t keep_ns;
    double stall_ratio; /* 0: stalls are not looked for */
    xp_slow_steps stalls;
    bool is_stalling; /* an open step is overdue */
    int64_t stall_start_ns;
    int64_t needed_from_ns; /* what the recording of any step that may yet prove a stall would begin with */
    unsigned signals_seen;
    int64_t quiet_until_ns; /* stalls until then share the next recording */

    char reason[32]; /* for the next recording; empty if none is wanted */
    int64_t from_ns; /* and where it begins */
} xp_flight;

/* Makes the signal save every flight recorder. False if the job has a use for it. */
bool xp_flight_listen(xp_flight *flight, int signal);

/* Looks at a batch's steps. True if it is time to save for `flight->reason`. */
bool xp_flight_watch(xp_flight *flight, const xp_fragment *fragment, const xp_entry_batch *batch, bool is_last);
/* Where a recording that is asked for now begins. */
int64_t xp_flight_start_ns(const xp_flight *flight, int64_t now_ns);
/* Whether the signal has come and not been answered, so that batches should run up to the present. */
bool xp_flight_is_signalled(const xp_flight *flight);
void xp_flight_saved(xp_flight *flight, int64_t now_ns);
