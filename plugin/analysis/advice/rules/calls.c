/* One call in the user's code that accounts for most of a step's ops. */
#include "analysis/advice/rule.h"

typedef struct {
    const char *frames;
    xp_text last;
} call;

static bool is_in_call(const xp_site_time *op, const void *context) {
    const call *own = context;
    return xp_is_called_through(op, own->frames, own->last);
}

static bool has_callers(const xp_site_time *op, const void *context) {
    (void)context;
    return op->site->callers && op->site->pass != XP_UPDATE;
}

/* The outermost of the op's frames that another call of the same code does not have. Empty if there is none. */
static xp_text own_frame(const xp_advice_context *self, const xp_site_time *top) {
    const char *frames = top->site->callers;
    for (xp_text rest = xp_text_of(frames); rest.size;) {
        xp_text frame = xp_text_cut(&rest, '\n');
        if (xp_text_ends(xp_location_of(frame).function, "forward")) break;
        for (const xp_site_time *op = self->op_times.items; op < self->op_times.items + self->op_times.count; op++) {
            bool is_same_layer = op->site->layer && top->site->layer && !strcmp(op->site->layer, top->site->layer) &&
                                 op->op->name == top->op->name;
            if (is_same_layer && op->site->callers && !xp_is_called_through(op, frames, frame)) return frame;
        }
    }
    return xp_text_of("");
}

/* Training often has two passes by design, and a rule for those that need no gradient. */
static bool finds_second_call(const xp_advice_context *self, xp_finding *out) {
    if (self->trains || self->run->framework != XP_PYTORCH) return false;
    const xp_site_time *top = xp_sum_ops(self, has_callers, NULL).top;
    if (!top) return false;
    call own = {top->site->callers, own_frame(self, top)};
    if (!own.last.size) return false;
    xp_sum time = xp_sum_ops(self, is_in_call, &own).time;
    if (3 * time < 2 * self->op_time) return false;
    out->saving = xp_op_percent(self, time);
    out->source = xp_location_of(own.last);
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, " is the costlier of several calls of the model in each step");
    xp_append_time(&out->evidence, "Its ops take ", (double)time / (double)self->sums.explained.count, " a step.");
    xp_describe_op(self, out, top);
    xp_buffer_puts(&out->fix, "If its input is the same in every step, as a catalogue or a prompt is, run it once, "
                              "before the loop, and keep the result.");
    return true;
}

enum { WORTHWHILE_PERCENT = 25, MOST_PERCENT = 50 };

const xp_rule xp_rule_second_call = {
    "second_call",     "recomputation",       "Each step calls the model several times",
    XP_NO_CHANGE,      XP_WITHOUT_COMPUTE,    MOST_PERCENT,
    finds_second_call, .is_last_resort = true};

static bool is_outside_loops(const xp_site_time *op, const void *context) {
    (void)context;
    return !xp_has_any(op->op->name, "while") && !xp_has_any(op->site->op, "while");
}

/* By count, since such ops are too short for their time to tell. */
static bool is_mostly_in_loops(const xp_advice_context *self) {
    int64_t inside = 0, outside = 0;
    for (const xp_site_time *op = self->op_times.items; op < self->op_times.items + self->op_times.count; op++)
        *(is_outside_loops(op, NULL) ? &outside : &inside) += op->count;
    return inside > outside;
}

/* Its turns do not depend on each other, unlike those of any other compiled loop. Going round costs time between the
 * ops too, so the saving is all that is not another op's. */
static bool finds_mapping(const xp_advice_context *self, xp_finding *out) {
    out->source = xp_find_setting(self, "map_fn(|lax.map(", xp_user_location(NULL));
    if (!out->source.line || !is_mostly_in_loops(self)) return false;
    xp_sum others = xp_sum_ops(self, is_outside_loops, NULL).time;
    xp_sampled compiled = xp_sum_samples(self->loop, (xp_sample_filter){.activities = XP_ACTIVITY(XP_RUNNING_OPS)});
    out->saving = xp_sampled_saving(self, &compiled) - xp_op_percent(self, others);
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, " goes through the batch one item at a time");
    xp_append_time(&out->evidence, "The ops in compiled loops take ",
                   (double)(self->op_time - others) / (double)self->sums.explained.count, " a step.");
    xp_buffer_printf(&out->fix, "Apply the function to the whole batch at once, or use `%s`.",
                     self->run->framework == XP_JAX ? "jax.vmap" : "tf.vectorized_map");
    return true;
}

const xp_rule xp_rule_mapping = {"mapping",
                                 "launch",
                                 "A compiled loop takes one item at a time",
                                 XP_NO_CHANGE,
                                 XP_WITHOUT_COMPUTE,
                                 WORTHWHILE_PERCENT,
                                 .finds = finds_mapping};

/* JAX names an op for the transformations around it, and builds a Jacobian by mapping a derivative over its rows. */
static bool is_in_jacobian(const xp_site_time *op, const void *context) {
    (void)context;
    return xp_has_any(xp_op_name(op->op), "vmap(jvp(|vmap(transpose(");
}

static bool finds_jacobian(const xp_advice_context *self, xp_finding *out) {
    out->source = xp_find_setting(self, XP_JACOBIAN_CALLS, xp_user_location(NULL));
    if (!out->source.line) return false;
    xp_op_sum found = xp_sum_ops(self, is_in_jacobian, NULL);
    if (!found.top) return false;
    out->saving = xp_op_percent(self, found.time);
    xp_append_subject(&out->title, NULL, out->source);
    xp_buffer_puts(&out->title, " builds a whole matrix of derivatives");
    xp_describe_op(self, out, found.top);
    xp_buffer_puts(&out->fix, xp_remedy_for_call(self, out->source));
    return true;
}

const xp_rule xp_rule_jacobian = {"jacobian",
                                  "compute",
                                  "Each step builds a Jacobian or a Hessian",
                                  XP_NO_CHANGE,
                                  XP_WITHOUT_COMPUTE,
                                  MOST_PERCENT,
                                  .finds = finds_jacobian};
