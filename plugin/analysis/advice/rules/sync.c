#include "analysis/advice/rule.h"

static bool skips_wait(const xp_change *change, const xp_dag *graph, const xp_dag_node *node) {
    (void)change;
    const xp_symbol *symbol = xp_dag_symbol(graph, node);
    return (symbol && (symbol->kind == XP_KIND_SYNC || symbol->trait == XP_AWAITS_RESULT)) ||
           (node->cause == XP_CAUSE_LAUNCH && graph->work.items[node->awaited].node.cause == XP_CAUSE_COPY);
}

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
    const xp_dag *graph = &self->graph;
    const xp_dag_node *longest = NULL;
    double count = 0, time = 0, steps = xp_steps_covered(self->run, self->steps);
    for (const xp_dag_node *node = graph->nodes.items; node < graph->nodes.items + graph->nodes.count; node++) {
        if (!node->is_idle || !skips_wait(NULL, graph, node + 1)) continue;
        count++;
        time += (double)xp_dag_length(node);
        if (!longest || xp_dag_length(node) > xp_dag_length(longest)) longest = node;
    }
    if (!longest ||
        !xp_try_change(self, (xp_change){.skips_wait = skips_wait}, XP_WORTHWHILE_PERCENT, out, &(xp_path_share){0}))
        return false;
    out->example = longest->span;
    xp_buffer_printf(&out->evidence, "The host stops for a result %.0f times in %u step%s, ", count, self->steps.count,
                     self->steps.count > 1 ? "s" : "");
    xp_append_time(&out->evidence, "for ", time / steps, " a step, and nothing is queued while it catches up. ");
    xp_buffer_printf(&out->evidence, "The longest wait is in %s.", caller_of(self->run, longest->event));
    xp_set_fix(self, out, XP_FIX_SYNC);
    return true;
}

const xp_rule xp_rule_sync = {"sync", "sync", "The host waits for results inside the step", finds};
