#include "analysis/advice/rule.h"

/* Without ops or real steps, time in which nothing was recorded may be anything, idleness too. */
static bool trusts_silence(const xp_advice_context *self) {
    bool is_whole_capture = self->run->steps.items[self->steps.first].inferred && self->steps.count == 1;
    return (self->run->ops.count || self->dispatches > 0) && !is_whole_capture && !self->run->serving.replaces_steps;
}

static double time_factor(const xp_change *change, const xp_dag *graph, const xp_dag_node *node) {
    (void)graph;
    bool counts =
        xp_overhead_of(change, node) == XP_OWN_CODE && (node->symbol != XP_NONE || trusts_silence(change->context));
    return counts ? 1.0 / XP_HOST_SPEEDUP : 1;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_path_share share;
    if ((!self->run->ops.count && !self->dispatches) ||
        !xp_try_change(self, (xp_change){.time_factor = time_factor}, XP_WORTHWHILE_PART_PERCENT, out, &share))
        return false;
    xp_append_share(&out->evidence, "Host code that runs no op", &share);
    if (share.largest) xp_buffer_printf(&out->evidence, ", most of all %s.", share.largest);
    else xp_buffer_puts(&out->evidence, ", and the capture does not name most of it.");
    xp_buffer_printf(&out->evidence, " The estimate is for making it %d times as fast.", XP_HOST_SPEEDUP);
    xp_buffer_puts(&out->fix, "Vectorise it, run it every few steps, or move it to another thread or process.");
    if (!share.largest)
        xp_buffer_puts(&out->fix, " To see the functions, and garbage collections, capture with `level=\"L2\"`.");
    return true;
}

const xp_rule xp_rule_own_code = {"host_code", "python", "Python or other host code holds the steps up", finds};
