#include "analysis/advice/rule.h"

/* Any compiled step that is short spends a good part of its time being called. */
enum { WORTHWHILE_PERCENT = 50 };

static bool finds(const xp_advice_context *self, xp_finding *out) {
    if (xp_overhead_of(self) != XP_DISPATCHES_SLOWLY) return false;
    xp_append_share(self, out, "Calling and launching the step's work");
    if (out->culprit.name) xp_buffer_printf(&out->evidence, ", most of all in %s", out->culprit.name);
    xp_buffer_putc(&out->evidence, '.');
    xp_set_fix(self, out, XP_FIX_DISPATCH);
    return true;
}

const xp_rule xp_rule_dispatch = {"dispatch",
                                  "launch",
                                  "Handing out the work takes longer than the work",
                                  XP_WITHOUT_DISPATCH,
                                  XP_WITHOUT_HOST,
                                  WORTHWHILE_PERCENT,
                                  finds,
                                  .is_general = true};

/* The usual step has one call, or a few. JAX's cannot be told from its eager ops, which have a rule of their own. */
static bool finds_many_calls(const xp_advice_context *self, xp_finding *out) {
    enum { MANY = 12 };
    if (self->programs < MANY || self->run->framework != XP_TENSORFLOW) return false;
    xp_sample_filter calls = {XP_ACTIVITY(XP_RUNNING_OPS), .without = XP_STACK_EAGER | XP_STACK_SETS_UP};
    xp_sampled found = xp_sum_samples(self->loop, calls);
    if (found.turns < 2 || xp_has_any(xp_code_at(self->run, found.top->line), ".fit(")) return false;
    xp_append_subject(&out->title, NULL, found.top->line);
    xp_buffer_puts(&out->title, " calls a compiled function many times a step");
    xp_buffer_printf(&out->evidence, "A step makes %.0f such calls.", self->programs);
    xp_describe_sampled(self, out, &found, found.top->line);
    xp_buffer_puts(&out->evidence, " The estimate leaves out what larger ops would save.");
    out->saving = fmin(out->saving, xp_saved_percent(&self->sums, XP_WITHOUT_HOST) * self->step_share);
    xp_buffer_puts(&out->fix, "Make one call on a larger batch, or move the loop into the `@tf.function`.");
    return true;
}

const xp_rule xp_rule_many_calls = {
    "many_calls",     "launch",          "A compiled function is called many times a step",
    XP_NO_CHANGE,     XP_WITHOUT_HOST,   XP_WORTHWHILE_OVERHEAD_PERCENT,
    finds_many_calls, .is_general = true};
