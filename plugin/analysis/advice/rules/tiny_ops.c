#include "analysis/advice/rule.h"

/* On a CPU, a tiny op is itself nearly all overhead. */
static double time_factor(const xp_change *change, const xp_dag *graph, const xp_dag_node *node) {
    bool is_tiny = !node->is_work && node->cause == XP_CAUSE_COMPUTE && xp_dag_length(node) < XP_TINY_OP_PS;
    return is_tiny ? 1.0 / XP_HOST_SPEEDUP : xp_less_overhead(change, graph, node);
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_change fused = {.time_factor = time_factor};
    bool has_device = self->run->hosts.items[self->host].has_device_work;
    xp_path_share share;
    if (!xp_has_tiny_ops(self) || !xp_try_change(self, fused, XP_WORTHWHILE_OVERHEAD_PERCENT, out, &share))
        return false;
    xp_buffer_printf(&out->evidence, "Of %.0f %s a step, %.0f take", self->ops, has_device ? "kernels" : "ops",
                     self->tiny_ops);
    xp_append_time(&out->evidence, " under ", XP_TINY_OP_PS, ". ");
    xp_append_share(&out->evidence,
                    has_device ? "Dispatching and launching them on the host" : "Dispatching and running them", &share);
    xp_buffer_putc(&out->evidence, '.');
    xp_set_fix(self, out, XP_FIX_TINY_OPS);
    return true;
}

const xp_rule xp_rule_tiny_ops = {"tiny_ops", "launch", "The step is made of many tiny ops", finds};
