#include "collectors/session/flight_recorder.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

static atomic_uint signals;
static _Atomic int64_t signalled_ns;

static void note_signal(int number) {
    (void)number;
    signalled_ns = xp_clock_ns(CLOCK_MONOTONIC);
    signals++;
    xp_log_wake();
}

/* The handler stays after the capture, so that a late signal does not end the job. */
bool xp_flight_listen(xp_flight *flight, int signal) {
    flight->signals_seen = signals;
    struct sigaction old, ours = {.sa_handler = note_signal, .sa_flags = SA_RESTART | SA_ONSTACK};
    if (sigaction(signal, NULL, &old) != 0) return false;
    return old.sa_handler == note_signal || (old.sa_handler == SIG_DFL && sigaction(signal, &ours, NULL) == 0);
}

bool xp_flight_is_signalled(const xp_flight *flight) { return flight->keep_ns && flight->signals_seen != signals; }

static bool is_step(const xp_fragment *fragment, const xp_entry *entry) {
    return entry->record->kind == XP_RECORD_STEP && xp_fragment_takes(fragment, entry);
}

/* 0 until the median is known. */
static double ratio_of(xp_flight *flight, const xp_entry *step) {
    return xp_slow_steps_ratio(&flight->stalls, step->record->text, step->end_ns - step->start_ns);
}

static bool is_stall(xp_flight *flight, const xp_entry *step) {
    return flight->stall_ratio && ratio_of(flight, step) >= flight->stall_ratio;
}

static void watch_steps(xp_flight *flight, const xp_fragment *fragment, const xp_entry_batch *batch) {
    for (size_t i = 0; batch->step_count && i < batch->spans.count; i++) {
        const xp_entry *step = &batch->spans.items[i];
        if (!is_step(fragment, step)) continue;
        if (!*flight->reason && is_stall(flight, step)) {
            snprintf(flight->reason, sizeof flight->reason, "step%" PRId64, step->record->integer);
            flight->from_ns = step->start_ns - flight->keep_ns;
        }
        xp_slow_steps_add(&flight->stalls, step->record->text, step->end_ns - step->start_ns);
    }
    flight->is_stalling = false;
    flight->stall_start_ns = INT64_MAX;
    flight->needed_from_ns = batch->cut_ns - flight->keep_ns;
    for (size_t i = 0; flight->stall_ratio && i < batch->open_spans.count; i++) {
        const xp_entry *step = &batch->open_spans.items[i];
        if (!is_step(fragment, step) || !ratio_of(flight, step)) continue;
        flight->needed_from_ns = XP_MIN(flight->needed_from_ns, step->start_ns - flight->keep_ns);
        if (!is_stall(flight, step)) continue;
        flight->is_stalling = true;
        flight->stall_start_ns = XP_MIN(flight->stall_start_ns, step->start_ns);
    }
}

/* Who asks about a job that hangs wants to see how it came to. */
int64_t xp_flight_start_ns(const xp_flight *flight, int64_t now_ns) {
    return (flight->is_stalling ? flight->stall_start_ns : now_ns) - flight->keep_ns;
}

bool xp_flight_watch(xp_flight *flight, const xp_fragment *fragment, const xp_entry_batch *batch, bool is_last) {
    watch_steps(flight, fragment, batch);
    if (xp_flight_is_signalled(flight) && batch->cut_ns >= signalled_ns) {
        flight->signals_seen = signals;
        if (!*flight->reason) flight->from_ns = xp_flight_start_ns(flight, batch->cut_ns);
        snprintf(flight->reason, sizeof flight->reason, XP_FLIGHT_SIGNALLED);
        return true;
    }
    return *flight->reason && (is_last || batch->cut_ns >= flight->quiet_until_ns);
}

void xp_flight_saved(xp_flight *flight, int64_t now_ns) {
    *flight->reason = '\0';
    flight->quiet_until_ns = now_ns + flight->keep_ns;
}
