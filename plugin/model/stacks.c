#include "model/stacks.h"

/* The collector numbers these lines by their thread. */
static const xp_events *line_of(const xp_run *run, const xp_track *thread, bool of_ops) {
    if (!run->has_stacks || thread->number <= 0 || thread->number > INT32_MAX) return NULL;
    for (size_t t = 0; t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        if (track->host != thread->host || !track->events.count) continue;
        if (track->number != (of_ops ? -thread->number : 2 * thread->number + 1)) continue;
        if (of_ops ? xp_symbol_at(run, &track->events, 0)->state >= XP_CALLS_OP : xp_has_samples(run, track))
            return &track->events;
    }
    return NULL;
}

const xp_events *xp_samples_of(const xp_run *run, const xp_track *thread) { return line_of(run, thread, false); }
const xp_events *xp_op_stacks_of(const xp_run *run, const xp_track *thread) { return line_of(run, thread, true); }

const xp_events *xp_samples_of_loop(const xp_run *run, uint32_t host) {
    for (size_t t = 0; run->has_stacks && t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        if (track->host != host || !track->marks_steps || track->device != XP_NONE) continue;
        const xp_events *samples = xp_has_samples(run, track) ? &track->events : xp_samples_of(run, track);
        if (samples) return samples;
    }
    return NULL;
}

bool xp_has_samples(const xp_run *run, const xp_track *track) {
    const xp_symbol *first = track->events.count ? xp_symbol_at(run, &track->events, 0) : NULL;
    return first && first->stack && first->kind == XP_KIND_PYTHON;
}

const xp_symbol *xp_sample_in(const xp_run *run, const xp_events *samples, xp_span span) {
    uint32_t next = xp_events_from(samples, span.start + xp_span_length(span) / 2);
    const xp_symbol *after = next < samples->count ? xp_symbol_at(run, samples, next) : NULL;
    const xp_symbol *before = next ? xp_symbol_at(run, samples, next - 1) : NULL;
    if (after && samples->start[next] <= span.end) return after;
    if (before && samples->start[next - 1] >= span.start) return before;
    return before && after && before->user_stack == after->user_stack ? after : NULL;
}

const xp_symbol *xp_op_stack_in(const xp_run *run, const xp_events *stacks, xp_span span) {
    uint32_t next = xp_events_from(stacks, span.start + xp_span_length(span) / 2 + 1);
    return next ? xp_symbol_at(run, stacks, next - 1) : NULL;
}

const char *xp_code_at(const xp_run *run, xp_location at) {
    for (size_t i = 0; at.line && i < run->code.count; i++)
        if (run->code.items[i].line == at.line && xp_text_is(at.file, run->code.items[i].file))
            return run->code.items[i].text;
    return NULL;
}
