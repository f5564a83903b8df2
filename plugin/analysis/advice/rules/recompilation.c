#include "analysis/advice/rule.h"

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_path_share share;
    if (!xp_try_change(self, (xp_change){.removed_causes = 1U << XP_CAUSE_COMPILE}, XP_WORTHWHILE_PERCENT, out, &share))
        return false;
    if (xp_compiles_only_at_first(self, &share, out->example)) return false;
    xp_append_share(&out->evidence, "Tracing and compiling", &share);
    xp_buffer_printf(&out->evidence, ", and happens in %u of %u steps.", share.steps, self->steps.count);
    xp_set_fix(self, out, XP_FIX_COMPILE);
    return true;
}

const xp_rule xp_rule_compile = {"recompilation", "compile", "The program is traced or compiled again and again",
                                 finds};
