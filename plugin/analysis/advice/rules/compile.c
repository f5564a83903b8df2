#include "analysis/advice/rule.h"

static const char *const fixes[XP_FRAMEWORK_COUNT] = {
    "Compile once, before the loop, and give every step the same shapes.",
    [XP_TENSORFLOW] =
        "Pass tensors to a `tf.function`, not Python numbers; define it outside the loop; and pad batches "
        "to one shape or give it an `input_signature`.",
    [XP_JAX] = "Call `jax.jit` once, outside the loop; pad batches to a few shapes; and keep changing values out of "
               "`static_argnums`. `jax.config.update(\"jax_explain_cache_misses\", True)` says which it is.",
    [XP_PYTORCH] = "Pad batches to a few shapes, or use `torch.compile(model, dynamic=True)`. `TORCH_LOGS=recompiles` "
                   "names the guard that fails.",
};

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_path_share share;
    if (!xp_try_change(self, (xp_change){.removed_causes = 1U << XP_CAUSE_COMPILE}, XP_WORTHWHILE_PERCENT, out, &share))
        return false;
    if (xp_compiles_only_at_first(self, &share, out->example)) return false;
    xp_append_share(&out->evidence, "Tracing and compiling", &share);
    xp_buffer_printf(&out->evidence, ", and happens in %u of %u steps.", share.steps, self->steps.count);
    xp_set_fix(self, out, fixes);
    return true;
}

const xp_rule xp_rule_compile = {"recompilation", "compile", "The program is traced or compiled again and again",
                                 finds};
