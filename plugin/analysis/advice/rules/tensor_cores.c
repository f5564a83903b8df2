#include "analysis/advice/rule.h"

enum { ASSUMED_SPEEDUP = 3 };

static double time_factor(const xp_change *change, const xp_dag *graph, const xp_dag_node *node) {
    (void)change;
    return node->is_work && xp_dag_symbol(graph, node)->product == XP_PRODUCT_ON_CORES ? 1.0 / ASSUMED_SPEEDUP : 1;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_path_share share;
    if (!xp_try_change(self, (xp_change){.time_factor = time_factor}, XP_WORTHWHILE_PERCENT, out, &share)) return false;
    xp_append_share(&out->evidence, "Multiplying matrices without tensor cores", &share);
    xp_buffer_printf(&out->evidence, ", most of all in %s. The estimate is for doing it %d times as fast.",
                     share.largest, ASSUMED_SPEEDUP);
    xp_set_fix(self, out, XP_FIX_PRECISION);
    return true;
}

const xp_rule xp_rule_precision = {"tensor_cores", "precision", "The tensor cores go unused", finds};
