#include "analysis/advice/rule.h"

static double time_factor(const xp_change *change, const xp_dag *graph, const xp_dag_node *node) {
    (void)change;
    return node->cause != XP_CAUSE_COPY && !xp_has_trait(graph, node, XP_MOVES_DATA);
}

static double pageable_percent(const xp_dag *graph) {
    double all = 0, pageable = 0;
    for (const xp_dag_work *work = graph->work.items; work < graph->work.items + graph->work.count; work++) {
        if (work->node.cause != XP_CAUSE_COPY) continue;
        all += (double)xp_dag_length(&work->node);
        if (xp_symbol_launch(graph->run, xp_dag_symbol(graph, &work->node))->pageable == 1)
            pageable += (double)xp_dag_length(&work->node);
    }
    return all > 0 ? 100 * pageable / all : 0;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_path_share share;
    if (!xp_try_change(self, (xp_change){.time_factor = time_factor}, XP_WORTHWHILE_PART_PERCENT, out, &share))
        return false;
    xp_append_share(&out->evidence, "Copying and converting data", &share);
    xp_buffer_printf(&out->evidence, ", most of all in %s.", share.largest);
    double pageable = pageable_percent(&self->graph);
    if (pageable >= 1)
        xp_buffer_printf(&out->evidence, " %.0f%% of the device's copying is with memory that is not pinned.",
                         pageable);
    xp_set_fix(self, out, XP_FIX_COPIES);
    return true;
}

const xp_rule xp_rule_copies = {"copies", "copy", "Copies hold the steps up", finds};
