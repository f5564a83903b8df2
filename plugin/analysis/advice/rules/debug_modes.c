#include "analysis/advice/rule.h"

static bool is_check(const xp_site_time *op, const void *context) {
    (void)context;
    return xp_has_any(op->op->type, "CheckNumerics|DebugNumericSummary") ||
           (op->site->pass == XP_BACKWARD &&
            (xp_is_op(op, "isnan|_is_any_true") || xp_has_any(op->site->outer_op, "isnan|_is_any_true")));
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_sampled stacks = xp_sum_samples(self->loop, (xp_sample_filter){.activities = XP_ACTIVITY(XP_CHECKING)});
    xp_op_sum ops = xp_sum_ops(self, is_check, NULL);
    if (stacks.turns < 2 && !ops.top) return false;
    xp_location source =
        xp_find_setting(self, "detect_anomaly|check_numerics|debug_nans|debug_infs", xp_user_location(NULL));
    xp_buffer_puts(&out->title, xp_rule_debug_modes.title);
    if (source.line) xp_buffer_puts(&out->title, ", at ");
    if (source.line) xp_append_place(&out->title, source);
    out->saving = 0;
    out->source = source;
    xp_buffer_puts(&out->evidence, "It checks each result for NaNs, and may keep each op's stack.");
    if (stacks.top) xp_describe_sampled(self, out, &stacks, source.line ? source : stacks.entry);
    if (ops.top) xp_describe_op(self, out, ops.top);
    out->saving += xp_op_percent(self, ops.time);
    xp_set_fix(self, out, XP_FIX_DEBUG_MODE);
    return true;
}

const xp_rule xp_rule_debug_modes = {"debug_mode",  "debug",         "A debug mode is left on",
                                     XP_NO_CHANGE,  XP_WITHOUT_HOST, XP_WORTHWHILE_PERCENT,
                                     .finds = finds};
