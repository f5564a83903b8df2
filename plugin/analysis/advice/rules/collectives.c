#include "analysis/advice/rule.h"

static const char *const fixes[XP_FRAMEWORK_COUNT] = {
    "Start each collective as soon as its data is ready, on a stream of its own, and join small ones.",
    [XP_TENSORFLOW] =
        "Reduce gradients in packs, with `CommunicationOptions(bytes_per_pack=...)`, or use larger batches.",
    [XP_JAX] = "Set `XLA_FLAGS=--xla_gpu_enable_latency_hiding_scheduler=true`, check the shardings for needless "
               "gathers, or use larger batches.",
    [XP_PYTORCH] = "Let `DistributedDataParallel` reduce gradients during the backward pass, and tune its "
                   "`bucket_cap_mb`; use `no_sync()` while accumulating, and `async_op=True` for your own collectives.",
};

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
    xp_set_fix(self, out, fixes);
    return true;
}

const xp_rule xp_rule_collectives = {"collectives", "collective", "Communication is not overlapped", finds};
