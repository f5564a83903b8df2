#include "analysis/advice/rule.h"

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_append_share(self, out, "Communication that no compute overlaps");
    xp_buffer_printf(&out->evidence, ", most of all %s.", out->culprit.name);
    xp_set_fix(self, out, self->scope.phase == XP_PHASE_TRAIN ? XP_FIX_COLLECTIVES : XP_FIX_INFERENCE_COLLECTIVES);
    return true;
}

const xp_rule xp_rule_collectives = {"collectives",          "collective",           "Communication is not overlapped",
                                     XP_WITHOUT_COLLECTIVES, XP_WITHOUT_COLLECTIVES, XP_WORTHWHILE_PART_PERCENT,
                                     .finds = finds};
