#include "analysis/advice/rule.h"

/* Overlap does nothing for the time in which a collective waits for a later rank. */
static double time_factor(const xp_change *change, const xp_dag *graph, const xp_dag_node *node) {
    (void)graph;
    const xp_advice_context *self = change->context;
    return node->cause == XP_CAUSE_COLLECTIVE ? self->wait_share : 1;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_path_share share;
    xp_change hidden = {.time_factor = time_factor};
    if (!xp_try_change(self, hidden, XP_WORTHWHILE_PART_PERCENT, out, &share)) return false;
    xp_append_share(&out->evidence, "Communication that no compute overlaps", &share);
    xp_buffer_printf(&out->evidence, ", most of all %s. The estimate is for hiding all of it", share.largest);
    if (self->wait_share >= 0.01)
        xp_buffer_printf(&out->evidence, " but the %.0f%% that is waiting for other ranks", 100 * self->wait_share);
    xp_buffer_putc(&out->evidence, '.');
    xp_set_fix(self, out, XP_FIX_COLLECTIVES);
    return true;
}

const xp_rule xp_rule_collectives = {"collectives", "collective", "Communication is not overlapped", finds};
