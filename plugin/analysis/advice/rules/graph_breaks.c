#include "analysis/advice/rule.h"

static bool finds(const xp_advice_context *self, xp_finding *out) {
    if (xp_overhead_of(self) != XP_BREAKS_GRAPHS) return false;
    xp_buffer_printf(&out->evidence, "Each step runs %.0f separate pieces of compiled code. ", self->graphs);
    xp_append_share(self, out, "Python between the ops");
    xp_buffer_putc(&out->evidence, '.');
    xp_set_fix(self, out, XP_FIX_GRAPH_BREAKS);
    return true;
}

const xp_rule xp_rule_graph_breaks = {"graph_breaks",      "compile",       "The compiled graph is broken into pieces",
                                      XP_WITHOUT_DISPATCH, XP_WITHOUT_HOST, XP_WORTHWHILE_OVERHEAD_PERCENT,
                                      .finds = finds};
