#include "analysis/advice/rule.h"

/* Any compiled step that is short spends a good part of its time being called. */
enum { WORTHWHILE_PERCENT = 50 };

static bool finds(const xp_advice_context *self, xp_finding *out) {
    if (xp_overhead_of(self) != XP_DISPATCHES_SLOWLY) return false;
    xp_append_share(self, out, "Calling and launching the step's work");
    if (out->culprit.name) xp_buffer_printf(&out->evidence, ", most of all in %s", out->culprit.name);
    xp_buffer_putc(&out->evidence, '.');
    xp_set_fix(self, out, XP_FIX_DISPATCH);
    return true;
}

const xp_rule xp_rule_dispatch = {"dispatch",
                                  "launch",
                                  "Handing out the work takes longer than the work",
                                  XP_WITHOUT_DISPATCH,
                                  XP_WITHOUT_HOST,
                                  WORTHWHILE_PERCENT,
                                  finds,
                                  .is_general = true};
