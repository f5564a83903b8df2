/* Settings that trade time for something that the job may not need. */
#include "analysis/advice/rule.h"

static void name_setting(const xp_advice_context *self, xp_finding *out, const char *settings, xp_location near,
                         const char *words) {
    out->source = xp_find_setting(self, settings, near);
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, words);
}

static bool finds_recomputation(const xp_advice_context *self, xp_finding *out) {
    xp_sampled found = xp_sum_samples(self->loop, (xp_sample_filter){.with = XP_STACK_RECOMPUTES});
    if (found.turns < 2) return false;
    name_setting(self, out, "gradient_checkpointing|checkpoint(|checkpoint_sequential(", found.top->line,
                 " runs layers again in the backward pass, to save memory");
    xp_describe_sampled(self, out, &found, out->source);
    xp_buffer_puts(&out->fix,
                   "If the activations fit in memory, turn gradient checkpointing off, or use it on fewer layers.");
    return true;
}

const xp_rule xp_rule_recomputation = {"gradient_checkpointing",
                                       "recomputation",
                                       "Gradient checkpointing repeats the forward pass",
                                       XP_NO_CHANGE,
                                       XP_WITHOUT_COMPUTE,
                                       XP_WORTHWHILE_CODE_PERCENT,
                                       .finds = finds_recomputation};

static bool is_half(const xp_site_time *op, const void *context) {
    (void)context;
    return xp_has_any(op->op->expression, "c10::Half[|c10::BFloat16[|float16[");
}

/* A core with any vector unit does several times this in float32, so one that does less is emulating the type. */
static bool finds_emulation(const xp_advice_context *self, xp_finding *out) {
    const double slow_flops_a_ps = 0.015;
    xp_op_sum found = self->sums.lacks_device ? xp_sum_ops(self, is_half, NULL) : (xp_op_sum){0};
    if (!found.top || found.top->flops > slow_flops_a_ps * (double)found.top->self || !xp_is_product(found.top))
        return false;
    name_setting(self, out, "autocast|float16|.half(|bf16|fp16", xp_user_location(found.top->site->source),
                 " computes in a 16-bit type, which is slow on this CPU");
    xp_describe_op(self, out, found.top);
    out->saving = xp_op_percent(self, found.time);
    xp_buffer_puts(
        &out->fix,
        "Compute in float32 on a CPU that has no instructions for that type, and keep mixed precision for a GPU.");
    return true;
}

const xp_rule xp_rule_emulation = {"emulated_type",    "precision", "The CPU emulates a 16-bit type", XP_NO_CHANGE,
                                   XP_WITHOUT_COMPUTE, 50,          .finds = finds_emulation};
