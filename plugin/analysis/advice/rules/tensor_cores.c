#include "analysis/advice/rule.h"

/* Older devices have no such mode. */
static bool lacks_tf32(const xp_advice_context *self) {
    for (size_t i = 0; i < self->run->devices.count; i++) {
        const xp_device *device = &self->run->devices.items[i];
        if (device->host == self->host && device->peak_flops_in[XP_FP32] > 0 && device->peak_flops_in[XP_TF32] <= 0)
            return true;
    }
    return false;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_append_share(self, out, "Multiplying matrices without tensor cores");
    xp_buffer_printf(&out->evidence, ", most of all in %s.", out->culprit.name);
    xp_set_fix(self, out, lacks_tf32(self) ? XP_FIX_HALF_PRECISION : XP_FIX_PRECISION);
    return true;
}

const xp_rule xp_rule_precision = {"tensor_cores",
                                   "precision",
                                   "The tensor cores go unused",
                                   XP_WITHOUT_SLOW_PRODUCTS,
                                   XP_WITHOUT_COMPUTE,
                                   XP_WORTHWHILE_PART_PERCENT,
                                   .finds = finds};
