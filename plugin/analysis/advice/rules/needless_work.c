/* Work whose result the job throws away. */
#include "analysis/advice/rule.h"

/* Most of a model's work grows with the width, and attention's more. */
static bool finds_padding(const xp_advice_context *self, xp_finding *out) {
    double width = 0, longest = 0, mean = 0, count = 0;
    for (const xp_padding *seen = self->run->paddings.items;
         seen < self->run->paddings.items + self->run->paddings.count; seen++) {
        if (seen->host != self->host || seen->mean >= seen->width - 1) continue; /* as a model's positions */
        width += (double)seen->width;
        longest += (double)seen->longest;
        mean += (double)seen->mean;
        count++;
    }
    bool is_too_wide = longest < 0.6 * width;
    if (!is_too_wide && !(mean < 0.25 * width)) return false;
    out->saving = xp_op_percent(self, xp_time_in_large_ops(self)) * (1 - (is_too_wide ? longest : mean) / width);
    out->source =
        xp_find_setting(self, "max_length|MAX_LEN|max_len|maxlen|padding=|pad_sequence(", xp_user_location(NULL));
    out->culprit.longest = self->explained_step->span;
    xp_buffer_printf(&out->title, "%.0f%% of each batch is padding", 100 * (1 - mean / width));
    xp_buffer_printf(
        &out->evidence,
        "The first batches are %.0f ids wide. Their longest row has %.0f that are no padding, and the mean row %.0f.",
        width / count, longest / count, mean / count);
    xp_buffer_puts(
        &out->fix,
        is_too_wide
            ? "Pad each batch only to its own longest row, as with `padding=\"longest\"` or `DataCollatorWithPadding`."
            : "Put rows of like length in one batch, as with `group_by_length`, or pack several into each row.");
    return true;
}

const xp_rule xp_rule_padding = {"padding",
                                 "padding",
                                 "Most of each batch is padding",
                                 XP_NO_CHANGE,
                                 XP_WITHOUT_COMPUTE,
                                 XP_WORTHWHILE_OVERHEAD_PERCENT,
                                 .finds = finds_padding};

static uint64_t key_of(xp_shape shape) { return xp_text_hash(shape.text); }

typedef struct {
    xp_map updated, accumulated; /* the shapes of weights, and of gradients */
    xp_map idle_layers;          /* by their hash */
} weights;

static uint64_t layer_of(const xp_site_time *op) {
    return xp_text_hash(xp_text_of(op->site->layer ? op->site->layer : ""));
}

/* False where the update's shapes are not all known, as for one that takes lists. */
static bool find_shapes(const xp_advice_context *self, weights *out) {
    bool ok = true;
    for (const xp_site_time *op = self->op_times.items; op < self->op_times.items + self->op_times.count; op++) {
        if (op->site->pass != XP_UPDATE) continue;
        if (xp_is_op(op, "foreach|fused")) return false;
        ok &= xp_map_put(&out->updated, key_of(xp_shape_in(op->op, 0)), 0);
    }
    for (const xp_op *op = self->run->ops.items; op < self->run->ops.items + self->run->ops.count; op++)
        if (op->name && !strcmp(op->name, "torch::autograd::AccumulateGrad"))
            ok &= xp_map_put(&out->accumulated, key_of(xp_shape_in(op, 0)), 0);
    self->loop->failed |= !ok;
    return out->updated.count;
}

static bool is_idle_backward(const xp_site_time *op, const void *context) {
    const weights *found = context;
    return op->site->pass == XP_BACKWARD && op->site->layer && xp_map_get(&found->idle_layers, layer_of(op)) != XP_NONE;
}

static bool finds_unused_gradients(const xp_advice_context *self, xp_finding *out) {
    weights found = {0};
    bool is_known = find_shapes(self, &found);
    for (const xp_site_time *op = self->op_times.items; is_known && op < self->op_times.items + self->op_times.count;
         op++) {
        if (op->op->on_device || op->site->outer_op || !op->site->layer || !xp_is_op(op, "aten::linear|aten::conv"))
            continue;
        uint64_t weight = key_of(xp_shape_in(op->op, 1));
        if (xp_map_get(&found.accumulated, weight) != XP_NONE && xp_map_get(&found.updated, weight) == XP_NONE)
            self->loop->failed |= !xp_map_put(&found.idle_layers, layer_of(op), 0);
    }
    xp_op_sum idle = xp_sum_ops(self, is_idle_backward, &found);
    size_t count = found.idle_layers.count;
    xp_map_free(&found.updated);
    xp_map_free(&found.accumulated);
    xp_map_free(&found.idle_layers);
    if (!idle.top) return false;
    out->saving = xp_op_percent(self, idle.time);
    xp_buffer_printf(&out->evidence, "%zu layer%s gradients for weights that no update touches.", count,
                     count > 1 ? "s get" : " gets");
    xp_describe_op(self, out, idle.top);
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, " computes gradients that no optimizer uses");
    xp_buffer_puts(&out->fix, "Freeze those layers with `requires_grad_(False)`, or run them under `torch.no_grad()`. "
                              "If they should learn, give them to the optimizer.");
    return true;
}

const xp_rule xp_rule_unused_gradients = {"unused_gradients",
                                          "gradients",
                                          "Some gradients are never used",
                                          XP_NO_CHANGE,
                                          XP_WITHOUT_COMPUTE,
                                          XP_WORTHWHILE_OVERHEAD_PERCENT,
                                          .finds = finds_unused_gradients};

static bool copies_argument(const xp_site_time *op, const void *context) {
    (void)context;
    enum { LARGE_BYTES = 8 << 20 };
    return op->op->program && !op->op->source && xp_has_any(op->op->expression, " copy(") &&
           op->op->moved_bytes >= LARGE_BYTES;
}

/* On a CPU the copy's memory is also taken from the system and given back, which shows as waiting and dispatch. */
static bool finds_undonated(const xp_advice_context *self, xp_finding *out) {
    xp_op_sum found = self->run->framework == XP_JAX ? xp_sum_ops(self, copies_argument, NULL) : (xp_op_sum){0};
    if (!found.top) return false;
    out->saving = xp_op_percent(self, found.time);
    xp_sampled python = xp_sum_samples(self->loop, (xp_sample_filter){.activities = XP_ACTIVITY(XP_RUNNING_PYTHON)});
    if (self->loop->samples && self->sums.lacks_device && out->saving >= XP_WORTHWHILE_PART_PERCENT)
        out->saving = 100 * self->step_share - xp_op_percent(self, self->op_time - found.time) -
                      xp_loop_percent(self->loop, python.time);
    out->source =
        xp_find_setting(self, ".at[|dynamic_update_slice", xp_find_setting(self, "jit", xp_user_location(NULL)));
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, " copies a whole array in each step, to change a part of it");
    xp_describe_op(self, out, found.top);
    xp_buffer_puts(&out->fix,
                   "Donate that argument, with `jax.jit(step, donate_argnums=...)`, so that it is updated in place.");
    return true;
}

const xp_rule xp_rule_undonated = {"undonated",
                                   "copy",
                                   "The step copies an argument that it replaces",
                                   XP_NO_CHANGE,
                                   XP_WITHOUT_COMPUTE,
                                   XP_WORTHWHILE_OVERHEAD_PERCENT,
                                   .finds = finds_undonated};
