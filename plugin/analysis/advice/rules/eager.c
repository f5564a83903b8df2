#include "analysis/advice/rule.h"

static bool describe(const xp_advice_context *self, xp_finding *out, double ops) {
    xp_buffer_printf(&out->evidence, "Python dispatches %.0f ops a step, one by one. ", ops);
    xp_append_share(self, out, "Getting from each to the next");
    xp_buffer_puts(&out->evidence, ". The estimate leaves out what fusing them would save.");
    xp_set_fix(self, out, self->trains ? XP_FIX_EAGER : XP_FIX_EAGER_INFERENCE);
    return true;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    /* Many small calls of a compiled function also dispatch many ops, to convert their arguments. */
    xp_sampled compiled = xp_sum_samples(self->loop, (xp_sample_filter){.with = XP_STACK_COMPILED});
    if (xp_loop_percent(self->loop, compiled.time) > 50) return false;
    return xp_overhead_of(self) == XP_RUNS_OP_BY_OP && describe(self, out, self->dispatches);
}

static bool finds_by_default(const xp_advice_context *self, xp_finding *out) {
    return xp_overhead_of(self) == XP_IS_EAGER_BY_DEFAULT && describe(self, out, self->ops);
}

/* Where compiling is the norm, running op by op is a fault in itself, and so is named sooner. */
const xp_rule xp_rule_eager = {"eager",
                               "python",
                               "The step runs eagerly, op by op",
                               XP_WITHOUT_DISPATCH,
                               XP_WITHOUT_HOST,
                               XP_WORTHWHILE_CODE_PERCENT,
                               finds,
                               .is_general = true};
const xp_rule xp_rule_eager_by_default = {"eager",
                                          "python",
                                          "The step runs eagerly, op by op",
                                          XP_WITHOUT_DISPATCH,
                                          XP_WITHOUT_HOST,
                                          XP_WORTHWHILE_OVERHEAD_PERCENT,
                                          finds_by_default,
                                          .is_general = true};
