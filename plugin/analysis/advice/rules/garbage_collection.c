#include "analysis/advice/rule.h"

static double time_factor(const xp_change *change, const xp_dag *graph, const xp_dag_node *node) {
    (void)change;
    return !xp_has_trait(graph, node, XP_COLLECTS_GARBAGE);
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_path_share share;
    if (!xp_try_change(self, (xp_change){.time_factor = time_factor}, XP_WORTHWHILE_PERCENT, out, &share)) return false;
    xp_append_share(&out->evidence, "Garbage collection", &share);
    xp_append_time(&out->evidence, "; the longest pause is ", (double)(out->example.end - out->example.start), ".");
    xp_set_fix(self, out, XP_FIX_GARBAGE);
    return true;
}

const xp_rule xp_rule_garbage = {"garbage_collection", "gc", "Python's garbage collector holds the steps up", finds};
