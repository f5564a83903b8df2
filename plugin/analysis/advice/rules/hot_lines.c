/* For a mistake that has no rule: the line, layer, op and shape that the time goes to. */
#include "analysis/advice/rule.h"

/* Any model has products and the usual layers between them, and any training an update. */
static bool is_unusual(const xp_site_time *op, const void *context) {
    const xp_advice_context *self = context;
    xp_location at = xp_user_location(op->site->source);
    if (at.line && xp_remedy_for_call(self, at)) return true;
    if (!at.line || xp_is_product(op) || op->site->pass == XP_UPDATE) return false;
    const char *usual =
        "pool|Pool|norm|Norm|dropout|bernoulli|gelu|relu|Relu|threshold|clamp_min|softmax|Softmax|embedding|"
        "rnn|lstm|gru|attention|loss|convolution|conv_general|addmm|BiasAdd|reduce_window|select_and_scatter";
    if (xp_is_op(op, usual) || xp_has_any(op->site->outer_op, usual)) return false;
    return !xp_has_any(xp_code_at(self->run, at),
                       ".fit(|.train(|.generate(|.backward(|.update(|apply_updates|apply_gradients|.step(");
}

static int64_t largest_size(const xp_site_time *op) {
    enum { MAX_SHAPES = 3 };
    int64_t largest = 0;
    for (size_t i = 0; i < MAX_SHAPES; i++) {
        xp_shape shape = xp_shape_in(op->op, i);
        if (shape.rank > 1) largest = XP_MAX(largest, shape.sizes[shape.rank - 1]);
    }
    return largest;
}

typedef struct {
    const xp_advice_context *self;
    xp_location line;
    bool wants_unusual;
} line_filter;

static bool is_at_line(const xp_site_time *op, const void *context) {
    const line_filter *filter = context;
    xp_location at = xp_user_location(op->site->source);
    if (at.line != filter->line.line || !xp_text_equal(at.file, filter->line.file) || op->site->pass == XP_BACKWARD)
        return false;
    return !filter->wants_unusual || is_unusual(op, filter->self);
}

/* A line's ops may grow as the job goes on, long after the window. Its samples show that. */
static void prefer_grown_line(const xp_advice_context *self, xp_op_sum *found, double *saving) {
    xp_sampled lines = xp_sum_samples(
        self->loop, (xp_sample_filter){XP_ACTIVITY(XP_RUNNING_OPS), .without = XP_STACK_BACKWARD | XP_STACK_UPDATES});
    if (!lines.top || self->run->framework != XP_PYTORCH || !self->sums.lacks_device) return;
    xp_op_sum all = xp_sum_ops(self, is_at_line, &(line_filter){self, lines.top->line, false});
    xp_op_sum unusual = xp_sum_ops(self, is_at_line, &(line_filter){self, lines.top->line, true});
    if (!unusual.top || unusual.time < all.time / 10 * 9 || xp_loop_percent(self->loop, lines.line_time) <= *saving)
        return;
    *found = unusual;
    *saving = xp_loop_percent(self->loop, lines.line_time);
}

static bool finds_unusual(const xp_advice_context *self, xp_finding *out) {
    xp_op_sum found = xp_sum_ops(self, is_unusual, self);
    out->saving = xp_op_percent(self, found.line_time);
    prefer_grown_line(self, &found, &out->saving);
    if (!found.top) return false;
    xp_append_time(&out->evidence, "Its ops other than matrix products take ",
                   (double)found.line_time / (double)self->sums.explained.count, " a step in the window.");
    xp_describe_op(self, out, found.top);
    xp_append_subject(&out->title, xp_text_after_last(xp_text_of(xp_op_name(found.top->op)), "/").data, out->source);
    xp_buffer_puts(&out->title, " takes much of the step");
    xp_buffer_puts(&out->fix, xp_remedy_for_op(self, found.top));
    return true;
}

enum { WORTHWHILE_PERCENT = 25, MOST_PERCENT = 50 };

const xp_rule xp_rule_hot_op = {"hot_op",      "compute",          "One line's ops take much of the step",
                                XP_NO_CHANGE,  XP_WITHOUT_COMPUTE, WORTHWHILE_PERCENT,
                                finds_unusual, .is_general = true};

static bool has_line(const xp_site_time *op, const void *context) {
    (void)context;
    return xp_user_location(op->site->source).line && op->site->pass != XP_UPDATE;
}

static bool is_at_place(const xp_site_time *op, const void *context) {
    const xp_site *own = op->site, *other = ((const xp_site_time *)context)->site;
    if (!own->source || strcmp(own->source, other->source) != 0) return false;
    return own->layer && other->layer ? !strcmp(own->layer, other->layer) : own->layer == other->layer;
}

static bool describe_largest(const xp_advice_context *self, xp_finding *out, const xp_site_time *top, int min_percent) {
    if (!top) return false;
    double share = xp_op_percent(self, xp_sum_ops(self, is_at_place, top).time);
    if (share < min_percent || !self->loop->samples) return false;
    xp_buffer_printf(&out->evidence, "The ops of one line%s take %.0f%% of the step.",
                     top->site->layer ? " and layer" : "", share);
    xp_describe_op(self, out, top);
    return true;
}

/* Such a matrix relates all items to all others, as a graph's or a kernel's does. A layer's size is a round number. */
static bool takes_square(const xp_site_time *op, const void *context) {
    enum { LARGE = 2000, MAX_SHAPES = 3 };
    const xp_advice_context *self = context;
    if (!xp_is_product(op) ||
        !xp_has_any(xp_code_at(self->run, xp_user_location(op->site->source)), "@|matmul|mm(|dot(|einsum"))
        return false;
    for (size_t i = 0; i < MAX_SHAPES; i++) {
        xp_shape shape = xp_shape_in(op->op, i);
        if (shape.rank == 2 && shape.sizes[0] >= LARGE && shape.sizes[0] == shape.sizes[1] && shape.sizes[0] % 256)
            return true;
    }
    return false;
}

static bool finds_square(const xp_advice_context *self, xp_finding *out) {
    xp_op_sum found = xp_sum_ops(self, takes_square, self);
    if (!found.top) return false;
    /* A sparse matrix is recorded with the same shape. */
    for (size_t i = 0; i < self->op_times.count; i++)
        if (xp_has_any(self->op_times.items[i].op->name, "sparse|Sparse|_nnz")) return false;
    out->saving = xp_op_percent(self, found.time);
    xp_describe_op(self, out, found.top);
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, " multiplies by a very large square matrix");
    xp_buffer_puts(
        &out->fix,
        "If it is mostly zeros, as a graph's or a diagonal one is, keep it sparse or multiply elementwise. If "
        "only a part of the result is used, compute only that. In a chain, multiply the thin factors first.");
    return true;
}

const xp_rule xp_rule_square = {"square_matrix",      "compute",          "A product takes a very large square matrix",
                                XP_NO_CHANGE,         XP_WITHOUT_COMPUTE, MOST_PERCENT,
                                .finds = finds_square};

static bool makes_one_hot(const xp_site_time *op, const void *context) {
    const xp_advice_context *self = context;
    if (!has_line(op, NULL)) return false;
    return xp_is_op(op, "one_hot|OneHot") ||
           xp_has_any(xp_code_at(self->run, xp_user_location(op->site->source)), "one_hot(");
}

typedef struct {
    const xp_site_time *maker;
    int64_t width;
} one_hot_vectors;

/* A lookup also replaces the ops that take the vectors. */
static bool takes_vectors(const xp_site_time *op, const void *context) {
    const one_hot_vectors *vectors = context;
    if (op->site->pass == XP_UPDATE) return false;
    return largest_size(op) == vectors->width || (has_line(op, NULL) && is_at_place(op, vectors->maker));
}

/* Only inputs have shapes, so the width is that which the ops on the same line or the next are given. */
static int64_t width_near(const xp_advice_context *self, xp_location at) {
    int64_t width = 0;
    for (const xp_site_time *op = self->op_times.items; op < self->op_times.items + self->op_times.count; op++) {
        xp_location own = xp_user_location(op->site->source);
        if (xp_text_equal(own.file, at.file) && (own.line == at.line || own.line == at.line + 1))
            width = XP_MAX(width, largest_size(op));
    }
    return width;
}

static bool finds_one_hot(const xp_advice_context *self, xp_finding *out) {
    enum { MANY_CLASSES = 500 };
    const xp_site_time *maker = xp_sum_ops(self, makes_one_hot, self).top;
    if (!maker) return false;
    one_hot_vectors vectors = {maker, width_near(self, xp_user_location(maker->site->source))};
    if (vectors.width < MANY_CLASSES) return false;
    xp_op_sum found = xp_sum_ops(self, takes_vectors, &vectors);
    if (!found.top) return false;
    out->saving = xp_op_percent(self, found.time);
    out->source = xp_user_location(maker->site->source);
    xp_describe_op(self, out, found.top);
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, " makes wide one-hot vectors");
    xp_buffer_puts(&out->fix,
                   "Use an embedding lookup, or a loss that takes integer labels, in place of one-hot vectors.");
    return true;
}

const xp_rule xp_rule_one_hot = {"one_hot",
                                 "compute",
                                 "Wide one-hot vectors stand for indexes",
                                 XP_NO_CHANGE,
                                 XP_WITHOUT_COMPUTE,
                                 WORTHWHILE_PERCENT,
                                 .finds = finds_one_hot};

/* A layer of ordinary size is what a model is made of, however much of the step it takes. A wide one may be too, so
 * there is no estimate. */
static bool finds_dominant(const xp_advice_context *self, xp_finding *out) {
    enum { WIDE = 1200 };
    const xp_site_time *top = xp_sum_ops(self, has_line, NULL).top;
    if (!top || largest_size(top) < WIDE || !describe_largest(self, out, top, MOST_PERCENT)) return false;
    xp_buffer_puts(&out->title, "Most of the step is at ");
    xp_append_place(&out->title, out->source);
    xp_buffer_puts(&out->fix, "That may be the model's real work. Otherwise compute it only for the positions or rows "
                              "whose result is used, and only once if it is the same in every step.");
    return true;
}

const xp_rule xp_rule_hot_line = {"hot_line",        "compute",    "Most of the step is at one line",
                                  XP_NO_CHANGE,      XP_NO_CHANGE, .finds = finds_dominant,
                                  .is_general = true};

static bool finds_largest(const xp_advice_context *self, xp_finding *out) {
    return describe_largest(self, out, xp_sum_ops(self, has_line, NULL).top, XP_WORTHWHILE_PERCENT);
}

/* Never advice: it is the note of a table that has none. */
const xp_rule xp_rule_largest_line = {"largest_line", "compute",    "The largest line",
                                      XP_NO_CHANGE,   XP_NO_CHANGE, .finds = finds_largest};
