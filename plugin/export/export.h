/* export.h: a run in another tool's format. Reading the file back gives the same events. */
#pragma once

#include "model/selection.h"

/* Gets the file a piece at a time, and frees each. */
typedef bool xp_bytes_sink(void *context, xp_buffer *piece, xp_error *err);

typedef bool xp_exporter(const xp_run *run, const xp_selection *selection, xp_bytes_sink *sink, void *context,
                         xp_error *err);

xp_exporter xp_export_xspace, xp_export_chrome;

/* Whether the event is the outermost marker of its step. */
static inline bool xp_marks_step(const xp_run *run, const xp_track *track, uint32_t i) {
    const xp_events *events = &track->events;
    uint32_t step = events->origin[i].step, parent = xp_event_parent(events, i);
    return track->marks_steps && xp_symbol_at(run, events, i)->kind == XP_KIND_STEP && step != XP_NO_STEP &&
           !run->steps.items[step].inferred &&
           (parent == XP_NONE || xp_symbol_at(run, events, parent)->kind != XP_KIND_STEP);
}
