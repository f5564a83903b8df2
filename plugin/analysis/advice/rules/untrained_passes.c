/* Forward passes from which no gradient is taken. */
#include "analysis/advice/rule.h"

static uint64_t place_of(const xp_site_time *op) {
    return xp_hash_pair((uintptr_t)op->site->callers, op->site->layer ? xp_text_hash(xp_text_of(op->site->layer)) : 0);
}

/* In one call of a layer that is trained, some lines may need no gradient. */
static uint64_t line_free_place_of(const xp_site_time *op) {
    xp_text frames = xp_text_of(op->site->callers ? op->site->callers : "");
    xp_text outer = xp_text_head(frames, frames.size - xp_text_after_last(frames, "\n").size);
    bool is_in_layer =
        op->site->layer && xp_text_ends(xp_location_of(xp_text_after_last(frames, "\n")).function, "forward");
    return is_in_layer ? xp_hash_pair(xp_text_hash(outer), xp_text_hash(xp_text_of(op->site->layer))) : place_of(op);
}

static bool is_untrained(const xp_site_time *op, const void *trained) {
    bool is_forward = op->site->pass != XP_BACKWARD && op->site->pass != XP_UPDATE;
    if (!op->site->callers || !op->site->layer || !is_forward) return false;
    return xp_map_get(trained, place_of(op)) == XP_NONE && xp_map_get(trained, line_free_place_of(op)) == XP_NONE;
}

/* The outermost of its lines from which no trained layer is called. A model's frozen parts have none. */
static xp_location own_line(const xp_advice_context *self, const xp_site_time *top) {
    const char *frames = top->site->callers;
    for (xp_text rest = xp_text_of(frames); rest.size;) {
        xp_text frame = xp_text_cut(&rest, '\n');
        bool is_shared = false;
        for (const xp_site_time *op = self->op_times.items; op < self->op_times.items + self->op_times.count; op++)
            is_shared |= op->site->pass == XP_BACKWARD && xp_is_called_through(op, frames, frame);
        if (!is_shared) return xp_location_of(frame);
    }
    return xp_user_location(NULL);
}

static bool finds_untrained(const xp_advice_context *self, xp_finding *out) {
    xp_map trained = {0};
    for (const xp_site_time *op = self->op_times.items; op < self->op_times.items + self->op_times.count; op++)
        if (op->site->pass == XP_BACKWARD)
            out->evidence.failed |=
                !xp_map_put(&trained, place_of(op), 0) || !xp_map_put(&trained, line_free_place_of(op), 0);
    xp_op_sum found = trained.count ? xp_sum_ops(self, is_untrained, &trained) : (xp_op_sum){0};
    xp_map_free(&trained);
    if (!found.top) return false;
    out->source = own_line(self, found.top);
    if (!out->source.line) return false;
    out->saving = xp_op_percent(self, found.time);
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, " runs layers that are not trained, in every step");
    xp_append_time(&out->evidence, "Their ops take ", (double)found.time / (double)self->sums.explained.count,
                   " a step, and no backward pass goes through them.");
    xp_describe_op(self, out, found.top);
    xp_buffer_puts(&out->fix, "If it is an evaluation or a metric, run it less often, or use the outputs that the step "
                              "has already. If the layers are frozen, compute their outputs once, before the loop, and "
                              "keep them.");
    if (found.top->site->has_gradients) xp_buffer_puts(&out->fix, " Run them under `torch.no_grad()`.");
    return true;
}

enum { WORTHWHILE_PERCENT = 25 };

const xp_rule xp_rule_untrained = {"untrained_pass",
                                   "recomputation",
                                   "Each step runs layers that it does not train",
                                   XP_NO_CHANGE,
                                   XP_WITHOUT_COMPUTE,
                                   WORTHWHILE_PERCENT,
                                   .finds = finds_untrained};

/* What it costs is mostly memory, so there is no estimate. */
static bool finds_kept_gradients(const xp_advice_context *self, xp_finding *out) {
    xp_op_sum found = self->trains ? (xp_op_sum){0} : xp_sum_ops(self, xp_records_graph, NULL);
    if (!found.top || found.time <= self->op_time / 2) return false;
    xp_text frames = xp_text_of(found.top->site->callers ? found.top->site->callers : "");
    for (xp_location at = out->source; frames.size && !xp_text_ends(at.function, "forward");) {
        out->source = at;
        at = xp_location_of(xp_text_cut(&frames, '\n'));
        if (!frames.size && !xp_text_ends(at.function, "forward")) out->source = at;
    }
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, " records gradients that are never used");
    xp_buffer_puts(&out->evidence, "Autograd keeps each layer's activations, though no step has a backward pass.");
    out->culprit.longest = found.top->longest;
    xp_buffer_puts(&out->fix,
                   "Run the model under `torch.inference_mode()` or `torch.no_grad()`, after `model.eval()`.");
    return true;
}

const xp_rule xp_rule_kept_gradients = {"kept_gradients", "gradients",  "Evaluation records gradients",
                                        XP_NO_CHANGE,     XP_NO_CHANGE, .finds = finds_kept_gradients};
