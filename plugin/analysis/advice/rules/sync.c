#include "analysis/advice/rule.h"

#include <inttypes.h>

/* The outermost op around the wait, which is what the user wrote. */
static const char *caller_of(const xp_run *run, uint32_t id) {
    xp_event_ref wait = xp_run_event(run, id);
    const xp_events *events = &wait.track->events;
    const char *name = xp_symbol_at(run, events, wait.index)->label;
    for (uint32_t i = wait.index; i != XP_NONE; i = xp_event_parent(events, i))
        if (xp_symbol_at(run, events, i)->kind == XP_KIND_COMPUTE) name = xp_symbol_at(run, events, i)->label;
    return name;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    int64_t steps = self->sums.explained.count;
    if (out->culprit.event == XP_NONE) return false;
    /* On a CPU the host's part would take cores from the work that it overlaps, and a short window is noisy. */
    if (self->loop->samples && self->sums.lacks_device && out->saving < XP_WORTHWHILE_OVERHEAD_PERCENT) return false;
    xp_buffer_printf(&out->evidence, "The host stops for a result %" PRId64 " times in %" PRId64 " step%s, ",
                     out->culprit.pieces, steps, steps > 1 ? "s" : "");
    xp_append_time(&out->evidence, "for ", (double)self->sums.removed[out->change] / (double)steps,
                   " a step, and nothing is queued while it catches up. ");
    xp_buffer_printf(&out->evidence, "The longest wait is in %s.", caller_of(self->run, out->culprit.event));
    xp_set_fix(self, out, XP_FIX_SYNC);
    return true;
}

const xp_rule xp_rule_sync = {"sync",           "sync",          "The host waits for results inside the step",
                              XP_WITHOUT_SYNCS, XP_WITHOUT_HOST, XP_WORTHWHILE_PERCENT,
                              .finds = finds};
