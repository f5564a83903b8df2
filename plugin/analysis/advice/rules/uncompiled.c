/* Work outside any compiled function, in a framework that has them; and Keras's methods for data sets, called a batch
 * at a time. */
#include "analysis/advice/rule.h"

/* Most of JAX's eager ops leave no frame, and look like the call of a compiled step. They are the many. */
static bool is_eager(const xp_stack_time *stack, const void *context) {
    const xp_advice_context *self = context;
    enum { MANY = 8 };
    if (stack->doings & (XP_STACK_EAGER | XP_STACK_TRACES))
        return stack->sample->state != XP_ON_LOCK || self->dispatches >= MANY;
    return self->run->framework == XP_JAX && self->dispatches >= MANY && !(stack->doings & XP_STACK_IN_LIBRARY) &&
           stack->sample->state == XP_RUNNING;
}

static bool is_eager_product(const xp_site_time *op, const void *context) {
    (void)context;
    return xp_is_product(op);
}

static bool finds_eager_lines(const xp_advice_context *self, xp_finding *out) {
    if (self->run->framework != XP_JAX && self->run->framework != XP_TENSORFLOW) return false;
    xp_sample_filter eager = {XP_ACTIVITY(XP_RUNNING_OPS), .test = is_eager, .context = self};
    eager.without = XP_STACK_COMPILED | XP_STACK_SETS_UP | XP_STACK_PREDICTS;
    xp_sampled found = xp_sum_samples(self->loop, eager);
    if (found.turns < 2) return false;
    eager.with = XP_STACK_UPDATES;
    xp_sampled update = xp_sum_samples(self->loop, eager);
    bool is_update = update.time > found.time / 2;
    xp_location source = xp_find_setting(self, "run_eagerly|run_functions_eagerly|disable_jit", xp_user_location(NULL));
    bool is_forced = source.line && xp_loop_percent(self->loop, found.time) > 50;
    if (!is_forced) source = is_update ? update.entry : found.entry;
    xp_append_subject(&out->title, NULL, source);
    xp_buffer_puts(&out->title, is_forced   ? " makes the step run eagerly, op by op"
                                : is_update ? " updates the weights op by op, outside any compiled function"
                                            : " runs op by op, outside any compiled function");
    xp_buffer_printf(&out->evidence, "Python dispatches %.0f ops a step, one by one.", self->dispatches);
    xp_describe_sampled(self, out, &found, source);
    /* The products would remain in a compiled step. */
    double products = xp_op_percent(self, xp_sum_ops(self, is_eager_product, NULL).time);
    out->saving = fmin(out->saving, 100 - products);
    xp_set_fix(self, out, is_forced ? XP_FIX_FORCED_EAGER : XP_FIX_EAGER_LINE);
    if (xp_has_any(xp_code_at(self->run, found.top->line), ".at["))
        xp_buffer_puts(
            &out->fix,
            " `.at[…]` copies the whole array unless that is donated to the function, with `donate_argnums`.");
    return true;
}

const xp_rule xp_rule_uncompiled = {"uncompiled",
                                    "python",
                                    "Ops run outside any compiled function",
                                    XP_NO_CHANGE,
                                    XP_WITHOUT_HOST,
                                    XP_WORTHWHILE_OVERHEAD_PERCENT,
                                    .finds = finds_eager_lines};

static bool finds_set_up(const xp_advice_context *self, xp_finding *out) {
    enum { OFTEN = 5 };
    xp_sampled set_up = xp_sum_samples(self->loop, (xp_sample_filter){.with = XP_STACK_SETS_UP});
    if (set_up.turns < OFTEN || 4 * (size_t)set_up.turns < self->loop->turns.count) return false;
    bool predicts = set_up.top->doings & XP_STACK_PREDICTS;
    xp_sample_filter overhead = {.with = predicts ? XP_STACK_PREDICTS : XP_STACK_SETS_UP | XP_STACK_LOADS};
    xp_sampled found = xp_sum_samples(self->loop, overhead);
    xp_append_subject(&out->title, set_up.top->sample->callee, set_up.top->line);
    xp_buffer_puts(&out->title, " builds a data pipeline at each call");
    xp_describe_sampled(self, out, &found, set_up.top->line);
    out->saving = fmin(out->saving, 100 - xp_op_percent(self, xp_sum_ops(self, is_eager_product, NULL).time));
    xp_buffer_puts(&out->fix, predicts ? "For one batch, use `model.predict_on_batch(x)`, or call `model(x)` in a "
                                         "compiled function. Give `predict` all the data at once."
                                       : "For one batch, use `train_on_batch` or `test_on_batch`. Give `fit` and "
                                         "`evaluate` all the data at once.");
    return true;
}

const xp_rule xp_rule_set_up = {"call_set_up",        "python",        "Each call builds a data pipeline",
                                XP_NO_CHANGE,         XP_WITHOUT_HOST, XP_WORTHWHILE_OVERHEAD_PERCENT,
                                .finds = finds_set_up};
