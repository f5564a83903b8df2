#include "analysis/advice/rule.h"

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_path_share share;
    if (!xp_breaks_graphs(self)) return false;
    if (!xp_try_change(self, (xp_change){.time_factor = xp_less_overhead}, XP_WORTHWHILE_OVERHEAD_PERCENT, out, &share))
        return false;
    xp_buffer_printf(&out->evidence, "Each step enters compiled code %.0f times. ", self->graphs);
    xp_append_share(&out->evidence, "Python between the ops", &share);
    xp_buffer_putc(&out->evidence, '.');
    xp_set_fix(self, out, XP_FIX_GRAPH_BREAKS);
    return true;
}

const xp_rule xp_rule_graph_breaks = {"graph_breaks", "compile", "The compiled graph is broken into pieces", finds};
