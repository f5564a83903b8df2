#include "analysis/advice/rule.h"

static bool finds(const xp_advice_context *self, xp_finding *out) {
    bool is_eager_by_default = self->run->framework == XP_PYTORCH && !self->graphs && !xp_has_tiny_ops(self);
    xp_path_share share;
    if (!xp_runs_op_by_op(self) && !is_eager_by_default) return false;
    /* Where compiling is the norm, running op by op is a fault in itself, and one that also forgoes fusion. */
    double min = is_eager_by_default ? XP_WORTHWHILE_OVERHEAD_PERCENT : XP_WORTHWHILE_PART_PERCENT;
    if (!xp_try_change(self, (xp_change){.time_factor = xp_less_overhead}, min, out, &share)) return false;
    xp_buffer_printf(&out->evidence, "Python dispatches %.0f ops a step, one by one. ",
                     is_eager_by_default ? self->ops : self->dispatches);
    xp_append_share(&out->evidence, "Getting from each to the next", &share);
    xp_buffer_puts(&out->evidence, ". The estimate leaves out what fusing them would save.");
    xp_set_fix(self, out, XP_FIX_EAGER);
    return true;
}

const xp_rule xp_rule_eager = {"eager", "python", "The step runs eagerly, op by op", finds};
