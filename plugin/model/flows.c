#include "model/flows.h"

#include "model/stacks.h"

xp_flow_type xp_type_of_flow(const xp_run *run, xp_event_ref from, xp_event_ref to) {
    const xp_symbol *cause = xp_symbol_at(run, &from.track->events, from.index);
    const xp_symbol *effect = xp_symbol_at(run, &to.track->events, to.index);
    if (from.track->device == XP_NONE && to.track->device != XP_NONE)
        return effect->kind == XP_KIND_SYNC ? XP_FLOW_WAIT : XP_FLOW_LAUNCH;
    if (cause->kind == XP_KIND_COLLECTIVE && effect->kind == XP_KIND_COLLECTIVE) return XP_FLOW_COLLECTIVE;
    bool is_gradient = effect->pass == XP_BACKWARD && cause->pass != XP_BACKWARD && cause->op != XP_NONE;
    return is_gradient ? XP_FLOW_FORWARD_TO_BACKWARD : XP_FLOW_QUEUE;
}

xp_event_ref xp_launch_of(const xp_run *run, xp_event_ref work) {
    xp_links links = xp_links_to(run, xp_event_id(work), xp_event_id(work) + 1);
    xp_event_ref latest = {0};
    for (size_t i = 0; i < links.count; i++) {
        xp_event_ref call = xp_run_event(run, links.items[i].from);
        if (call.track->device != XP_NONE) continue;
        if (!latest.track || call.track->events.start[call.index] > latest.track->events.start[latest.index])
            latest = call;
    }
    return latest;
}

bool xp_has_launched(const xp_run *run, xp_event_ref call) {
    uint32_t end = xp_subtree_end(&call.track->events, call.index);
    xp_links links = xp_links_from(run, xp_event_id(call), call.track->first_event + end);
    for (size_t i = 0; i < links.count; i++)
        if (xp_type_of_flow(run, call, xp_run_event(run, links.items[i].to)) == XP_FLOW_LAUNCH) return true;
    return false;
}

static const char *source_on_track(const xp_run *run, xp_event_ref event) {
    const xp_events *events = &event.track->events;
    for (uint32_t i = event.index; i != XP_NONE; i = xp_event_enclosing(events, i)) {
        const xp_symbol *symbol = xp_symbol_at(run, events, i);
        if (symbol->is_user_code) return symbol->label;
        if (symbol->op != XP_NONE && run->ops.items[symbol->op].source) return run->ops.items[symbol->op].source;
    }
    const xp_events *op_stacks = xp_op_stacks_of(run, event.track), *samples = xp_samples_of(run, event.track);
    xp_span span = xp_event_span(events, event.index);
    const xp_symbol *stack = samples ? xp_sample_in(run, samples, span) : NULL;
    if (!stack && op_stacks) stack = xp_op_stack_in(run, op_stacks, span);
    return stack ? xp_innermost_frame(stack->user_stack) : NULL;
}

const char *xp_source_around(const xp_run *run, uint32_t id) {
    if (id == XP_NONE) return NULL;
    xp_event_ref event = xp_run_event(run, id);
    const char *source = source_on_track(run, event);
    if (source) return source;
    xp_event_ref call = xp_launch_of(run, event);
    return call.track ? source_on_track(run, call) : NULL;
}
