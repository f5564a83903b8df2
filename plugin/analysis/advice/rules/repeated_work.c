/* Work that a model does again, or in pieces that are too small. These read PyTorch's shapes. */
#include "analysis/advice/rule.h"

#include <inttypes.h>

static bool is_same_place(const xp_site_time *a, const xp_site_time *b) {
    const char *own = a->site->layer, *other = b->site->layer;
    return a->site->source == b->site->source && (own && other ? !strcmp(own, other) : own == other);
}

static int64_t rows_at(const xp_site_time *op) { return op->op->on_device ? 0 : xp_rows_of(op->op); }

/* With a cache, a layer takes one new row for each sequence. Without, it takes that many more at each token. */
static bool finds_growing_prefix(const xp_advice_context *self, xp_finding *out) {
    enum { ENOUGH = 3, MAX_SIZES = 4096 };
    const xp_site_time *ops = self->op_times.items, *first = ops, *end = ops + self->op_times.count;
    while (first < end && !rows_at(first)) first++;
    if (first == end || self->trains) return false;
    XP_VEC(int64_t) sizes = {0};
    for (const xp_site_time *op = first; op < end && sizes.count < MAX_SIZES; op++)
        if (op->op->name == first->op->name && is_same_place(op, first) && rows_at(op) &&
            (!sizes.count || rows_at(op) != *xp_vec_last(&sizes)))
            out->evidence.failed |= !xp_vec_push(&sizes, rows_at(op));
    int64_t stride = sizes.count < ENOUGH ? 0 : sizes.items[2] - sizes.items[1], rows = 0;
    size_t even = 0;
    for (size_t i = 1; i < sizes.count; i++) even += sizes.items[i] - sizes.items[i - 1] == stride;
    if (stride > 0 && even + 1 >= ENOUGH && 2 * even >= sizes.count) rows = sizes.items[sizes.count / 2];
    free(sizes.items);
    if (rows < 4 * stride || !rows) return false;
    const char *frames = first->site->callers ? first->site->callers : first->site->source;
    xp_location call = xp_user_location(xp_innermost_frame(frames));
    for (xp_text rest = xp_text_of(frames ? frames : ""); rest.size;) {
        xp_location at = xp_location_of(xp_text_cut(&rest, '\n'));
        if (!xp_text_ends(at.function, "forward")) call = at;
    }
    out->source = xp_find_setting(self, "use_cache", call);
    out->saving = xp_op_percent(self, xp_time_in_large_ops(self)) * (1 - (double)stride / (double)rows);
    out->culprit.longest = first->longest;
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, " computes the whole prefix again for each token");
    xp_buffer_printf(&out->evidence,
                     "A layer takes about %" PRId64 " rows, and %" PRId64
                     " more each time. With a KV cache it would take only the new ones.",
                     rows, stride);
    xp_buffer_puts(&out->fix,
                   "Use a KV cache: pass `use_cache=True` to `generate`; in your own loop, feed only the new "
                   "token, with the `past_key_values` or state of the last call.");
    return true;
}

const xp_rule xp_rule_no_cache = {"no_kv_cache",
                                  "recomputation",
                                  "Each token computes its prefix again",
                                  XP_NO_CHANGE,
                                  XP_WITHOUT_COMPUTE,
                                  XP_WORTHWHILE_OVERHEAD_PERCENT,
                                  .finds = finds_growing_prefix};

enum { SMALL_BATCH = 8, AMPLE_BATCH = 64 };

static bool is_large_product(const xp_site_time *op, const void *context) {
    (void)context;
    if (!xp_is_product(op)) return false;
    bool has_bias = xp_is_op(op, "aten::addmm");
    xp_shape left = xp_shape_in(op->op, has_bias);
    bool is_flat = (has_bias || xp_is_op(op, "aten::mm")) && left.rank == 2;
    return !is_flat || XP_MIN(left.sizes[0], left.sizes[1]) > SMALL_BATCH;
}

static bool is_update(const xp_site_time *op, const void *context) {
    (void)context;
    return op->site->pass == XP_UPDATE;
}

static bool is_any_op(const xp_site_time *op, const void *context) { return (void)op, (void)context, true; }

/* So few rows cost what many would: the time goes to reading and updating the weights, and to Python. */
static bool finds_small_batch(const xp_advice_context *self, xp_finding *out) {
    int64_t layers, batch = self->loop->turns.count && self->op_time
                                ? xp_batch_size_of(self->run, self->explained_step, &layers)
                                : 0;
    double arithmetic = xp_op_percent(self, xp_sum_ops(self, is_large_product, NULL).time);
    if (!batch || batch > SMALL_BATCH || self->scope.phase == XP_PHASE_DECODE) return false;
    for (size_t i = 0; i < self->op_times.count; i++)
        if (rows_at(&self->op_times.items[i]) > SMALL_BATCH || xp_is_op(&self->op_times.items[i], "conv")) return false;
    xp_op_sum all = xp_sum_ops(self, is_any_op, NULL);
    out->saving = xp_op_percent(self, all.time) +
                  xp_saved_percent(&self->sums, XP_WITHOUT_DISPATCH) * self->step_share - arithmetic;
    out->saving *= 1 - (double)batch / AMPLE_BATCH;
    out->source =
        xp_find_setting(self, "batch_size|BATCH|batch =|bs =|batchsize", xp_user_location(all.top->site->source));
    xp_buffer_printf(&out->title, "A batch of %" PRId64 " is too small: the weights%s dominate", batch,
                     self->trains ? " and the update" : "");
    xp_buffer_printf(&out->evidence, "Each product reads all its weights for %" PRId64 " row%s", batch,
                     batch > 1 ? "s" : "");
    if (self->trains)
        xp_buffer_printf(&out->evidence, ", and the update takes %.0f%% of the step",
                         xp_op_percent(self, xp_sum_ops(self, is_update, NULL).time));
    xp_buffer_puts(&out->evidence, ". The saving is for each sample, not for each step.");
    xp_describe_op(self, out, all.top);
    xp_buffer_puts(&out->fix, self->trains ? "Raise the batch size, as to 64 or 256, and the learning rate with it."
                                           : "Gather the inputs, and run the model on 64 or more at once.");
    return true;
}

const xp_rule xp_rule_small_batch = {"small_batch",      "batch", "The batch is too small", XP_NO_CHANGE,
                                     XP_WITHOUT_COMPUTE, 50,      finds_small_batch,        .is_general = true};

static bool is_product_in(const xp_site_time *op, const void *is_backward) {
    return xp_is_product(op) && (op->site->pass == XP_BACKWARD) == *(const bool *)is_backward;
}

/* One backward pass has twice the products of the forward pass. */
static bool finds_repeated_backward(const xp_advice_context *self, xp_finding *out) {
    xp_op_sum forward = xp_sum_ops(self, is_product_in, &(bool){false});
    xp_op_sum backward = xp_sum_ops(self, is_product_in, &(bool){true});
    xp_sampled passes = xp_sum_samples(self->loop, (xp_sample_filter){.with = XP_STACK_BACKWARD});
    if (!passes.top || !xp_has_any(xp_code_at(self->run, passes.top->line), "retain_graph")) return false;
    if (!forward.time || backward.time < 3 * forward.time) return false;
    out->source = passes.top->line;
    double ratio = (double)backward.time / (double)forward.time;
    out->saving = fmax(xp_op_percent(self, backward.time), xp_sampled_saving(self, &passes)) * (1 - 2 / ratio);
    out->culprit.longest = backward.top->longest;
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, " goes back through the same layers several times a step");
    xp_buffer_printf(&out->evidence,
                     "The backward products take %.1f times as long as the forward ones; one pass takes about twice.",
                     ratio);
    xp_buffer_puts(&out->fix, "Add the losses up, and call `backward` once, without `retain_graph`.");
    return true;
}

const xp_rule xp_rule_repeated_backward = {"repeated_backward",
                                           "recomputation",
                                           "Each step has several backward passes",
                                           XP_NO_CHANGE,
                                           XP_WITHOUT_COMPUTE,
                                           XP_WORTHWHILE_OVERHEAD_PERCENT,
                                           .finds = finds_repeated_backward};
