#include "analysis/advice/rule.h"

#include "analysis/critical_path/graph.h"

static bool finds(const xp_advice_context *self, xp_finding *out) {
    bool has_device = self->run->hosts.items[self->host].has_device_work;
    if (xp_overhead_of(self) != XP_HAS_TINY_OPS) return false;
    xp_buffer_printf(&out->evidence, "Of %.0f %s a step, %.0f take", self->ops, has_device ? "kernels" : "ops",
                     self->tiny_ops);
    xp_append_time(&out->evidence, " under ", XP_TINY_OP_PS, ". ");
    xp_append_share(self, out,
                    has_device ? "Dispatching and launching them on the host" : "Dispatching and running them");
    xp_buffer_putc(&out->evidence, '.');
    xp_sampled lines =
        xp_sum_samples(self->loop, (xp_sample_filter){XP_ACTIVITY(XP_RUNNING_OPS), .without = XP_STACK_BACKWARD});
    if (lines.top) out->source = lines.top->line;
    bool is_model = self->loop->samples && !self->trains && self->run->framework == XP_PYTORCH;
    xp_set_fix(self, out, is_model ? XP_FIX_EAGER_INFERENCE : XP_FIX_TINY_OPS);
    return true;
}

const xp_rule xp_rule_tiny_ops = {"tiny_ops",
                                  "launch",
                                  "The step is made of many tiny ops",
                                  XP_WITHOUT_TINY_OPS,
                                  XP_WITHOUT_HOST,
                                  XP_WORTHWHILE_OVERHEAD_PERCENT,
                                  finds,
                                  .is_general = true};
