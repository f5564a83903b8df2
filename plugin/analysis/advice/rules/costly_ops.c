/* Ops that do more work than their result needs. */
#include "analysis/advice/rule.h"

#include <inttypes.h>

/* The title is the line, and then these words. */
static bool name_ops(const xp_advice_context *self, xp_finding *out, xp_op_sum found, const char *words) {
    if (!found.top) return false;
    if (!out->source.line) out->source = xp_user_location(found.top->site->source);
    out->saving = xp_op_percent(self, found.time);
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, words);
    xp_append_time(&out->evidence, "Those ops take ", (double)found.time / (double)self->sums.explained.count,
                   " a step.");
    xp_describe_op(self, out, found.top);
    return true;
}

static bool is_double(const xp_site_time *op, const void *context) {
    (void)context;
    return op->op->precision == XP_FP64 || op->symbol->precision == XP_FP64 ||
           xp_has_any(op->op->expression, "double[|f64[|float64[");
}

/* Half the bytes, and twice the numbers in each vector instruction. A GPU may gain far more. */
static bool finds_doubles(const xp_advice_context *self, xp_finding *out) {
    xp_op_sum found = xp_sum_ops(self, is_double, NULL);
    out->source = xp_find_setting(self, ".double(|float64|x64", xp_user_location(NULL));
    if (!name_ops(self, out, found, " makes the step compute in float64")) return false;
    if (self->sums.lacks_device) {
        out->saving /= 2;
        xp_buffer_puts(&out->evidence,
                       " In float32 a CPU does twice as much at once, so the estimate is half of that.");
    }
    xp_set_fix(self, out, XP_FIX_FLOAT64);
    return true;
}

const xp_rule xp_rule_doubles = {"float64",
                                 "precision",
                                 "The step computes in float64",
                                 XP_NO_CHANGE,
                                 XP_WITHOUT_COMPUTE,
                                 XP_WORTHWHILE_CODE_PERCENT,
                                 .finds = finds_doubles};

static bool is_scores(xp_shape shape, const xp_shape *like) {
    enum { LONG = 64 };
    if (shape.rank < 3) return false;
    const int64_t *last = &shape.sizes[shape.rank - 2];
    if (!like) return last[0] >= LONG && last[1] == last[0];
    return last[0] == like->sizes[like->rank - 2] && last[1] == like->sizes[like->rank - 1];
}

static bool is_softmax_of_scores(const xp_site_time *op, const void *context) {
    (void)context;
    return xp_is_op(op, "aten::_softmax") && op->site->pass != XP_BACKWARD && is_scores(xp_shape_in(op->op, 0), NULL);
}

static bool goes_over_scores(const xp_site_time *op, const void *like) {
    return !xp_is_product(op) && is_scores(xp_shape_in(op->op, 0), like);
}

/* Where the fused op falls back on these itself, the advice would be wrong. */
static bool finds_attention(const xp_advice_context *self, xp_finding *out) {
    xp_op_sum softmax = xp_sum_ops(self, is_softmax_of_scores, NULL);
    if (!softmax.top || xp_has_any(softmax.top->site->outer_op, "_safe_softmax")) return false;
    for (size_t i = 0; i < self->op_times.count; i++)
        if (xp_is_op(&self->op_times.items[i], "_scaled_dot_product_attention_math")) return false;
    xp_shape scores = xp_shape_in(softmax.top->op, 0);
    xp_op_sum found = xp_sum_ops(self, goes_over_scores, &scores);
    out->source = xp_find_setting(self, "attn_implementation", xp_user_location(softmax.top->site->source));
    if (!name_ops(self, out, found, " writes attention out, with its whole matrix of scores")) return false;
    xp_buffer_puts(&out->fix, "Use `torch.nn.functional.scaled_dot_product_attention(q, k, v)`, with `is_causal=True` "
                              "for a causal mask. `MultiheadAttention` does so with `need_weights=False`, and Hugging "
                              "Face's models with `attn_implementation=\"sdpa\"`.");
    return true;
}

const xp_rule xp_rule_attention = {"attention",
                                   "attention",
                                   "Attention is written out",
                                   XP_NO_CHANGE,
                                   XP_WITHOUT_COMPUTE,
                                   XP_WORTHWHILE_OVERHEAD_PERCENT,
                                   .finds = finds_attention};

static bool is_layout_copy(const xp_site_time *op, const void *context) {
    (void)context;
    return xp_is_op(op, "aten::copy_") && xp_has_any(op->site->outer_op, "aten::clone");
}

static bool finds_layout_copies(const xp_advice_context *self, xp_finding *out) {
    xp_op_sum found = xp_sum_ops(self, is_layout_copy, NULL);
    const char *code = found.top ? xp_code_at(self->run, xp_user_location(found.top->site->source)) : NULL;
    if (xp_has_any(code, "clone(|deepcopy")) return false;
    if (!name_ops(self, out, found, " copies tensors only to change their layout")) return false;
    xp_buffer_puts(&out->fix, "Keep one layout throughout: `permute` once, before these layers, and drop the "
                              "`.contiguous()` round trips, or use layers that take the layout as it is.");
    return true;
}

const xp_rule xp_rule_layout_copies = {"layout_copies",
                                       "copy",
                                       "Tensors are copied to change their layout",
                                       XP_NO_CHANGE,
                                       XP_WITHOUT_COMPUTE,
                                       XP_WORTHWHILE_OVERHEAD_PERCENT,
                                       .finds = finds_layout_copies};

static bool goes_over_table(const xp_site_time *op, const void *tables) {
    if (xp_is_op(op, "embedding_dense_backward")) return true;
    return op->site->pass != XP_FORWARD && !xp_is_product(op) &&
           xp_map_get(tables, xp_text_hash(xp_shape_in(op->op, 0).text)) != XP_NONE;
}

static bool finds_dense_gradients(const xp_advice_context *self, xp_finding *out) {
    enum { SPARSE = 10 };
    xp_map tables = {0};
    bool is_dense = false;
    const xp_site_time *lookup = NULL; /* in the largest */
    for (const xp_site_time *op = self->op_times.items; op < self->op_times.items + self->op_times.count; op++) {
        is_dense |= xp_is_op(op, "_dense_backward");
        if (op->op->on_device || !xp_has_any(op->op->name, "aten::embedding") || xp_is_op(op, "backward")) continue;
        xp_shape table = xp_shape_in(op->op, 0), rows = xp_shape_in(op->op, 1);
        int64_t used = rows.rank > 1 ? rows.sizes[0] * rows.sizes[1] : rows.sizes[0];
        if (table.rank != 2 || table.sizes[0] / SPARSE < used) continue;
        out->evidence.failed |= !xp_map_put(&tables, xp_text_hash(table.text), 0);
        if (!lookup || table.sizes[0] > xp_shape_in(lookup->op, 0).sizes[0]) lookup = op;
    }
    xp_op_sum found = xp_sum_ops(self, goes_over_table, &tables);
    xp_map_free(&tables);
    if (!lookup || !found.top || !is_dense) return false;
    out->source = xp_find_setting(self, "Embedding(|EmbeddingBag(", xp_user_location(lookup->site->source));
    name_ops(self, out, found, " gives a large table dense gradients");
    xp_buffer_printf(&out->evidence,
                     " A step uses few of the table's %" PRId64 " rows, but all are zeroed and updated.",
                     xp_shape_in(lookup->op, 0).sizes[0]);
    xp_buffer_puts(&out->fix,
                   "Give the `Embedding` `sparse=True`, and update it with `SparseAdam`, `Adagrad` or plain `SGD`.");
    return true;
}

const xp_rule xp_rule_dense_gradients = {"dense_gradients",
                                         "gradients",
                                         "A large table has dense gradients",
                                         XP_NO_CHANGE,
                                         XP_WITHOUT_COMPUTE,
                                         XP_WORTHWHILE_OVERHEAD_PERCENT,
                                         .finds = finds_dense_gradients};
