#include "analysis/advice/rule.h"

static bool is_own_python(const xp_stack_time *stack, const void *context) {
    (void)context;
    bool is_python = stack->activity == XP_RUNNING_PYTHON || stack->activity == XP_READING_FILE ||
                     stack->activity == XP_WRITING_FILE;
    return is_python && stack->line.line && !(stack->doings & XP_STACK_IN_FRAMEWORK);
}

/* A call such as `deepcopy` also costs the ops that it runs, and the garbage collections that it sets off. */
static bool goes_with(const xp_stack_time *stack, const void *context) {
    const xp_stack_time *top = context;
    bool is_same_call =
        top->sample->callee && stack->sample->callee == top->sample->callee && !(stack->doings & XP_STACK_EAGER);
    if (stack->line_key == top->line_key && (is_same_call || stack->activity == XP_COLLECTING_GARBAGE)) return true;
    if (!is_own_python(stack, NULL)) return false;
    for (xp_text rest = xp_text_of(stack->sample->user_stack); rest.size;) {
        xp_location at = xp_location_of(xp_text_cut(&rest, '\n'));
        if (xp_text_equal(at.file, top->line.file) && xp_text_equal(at.function, top->line.function)) return true;
    }
    return false;
}

/* A slow piece of Python has several lines, so the time is that of the function with the slowest. What a library does
 * under its own loop, at the user's one call, is no code of theirs. */
static bool finds_line(const xp_advice_context *self, xp_finding *out) {
    xp_sampled found = xp_sum_samples(self->loop, (xp_sample_filter){.test = is_own_python});
    const xp_stack_time *top = found.top;
    if (found.turns < 2 || xp_has_any(xp_code_at(self->run, top->line), ".fit(|.train(|.generate(")) return false;
    found = xp_sum_samples(self->loop, (xp_sample_filter){.test = goes_with, .context = top});
    found.top = top;
    xp_describe_sampled(self, out, &found, top->line);
    xp_buffer_puts(&out->fix, xp_remedy_for_stack(self, top));
    return true;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    if (self->loop->samples) return finds_line(self, out);
    xp_append_share(self, out, "Host code that runs no op");
    if (out->culprit.name) xp_buffer_printf(&out->evidence, ", most of all %s.", out->culprit.name);
    else xp_buffer_puts(&out->evidence, ", and the capture does not name most of it.");
    xp_buffer_puts(&out->fix, "Run it every few steps, make it cheaper, or move it to another thread or process.");
    return true;
}

const xp_rule xp_rule_own_code = {"host_code",
                                  "python",
                                  "Python or other host code holds the steps up",
                                  XP_WITHOUT_OWN_CODE,
                                  XP_WITHOUT_HOST,
                                  XP_WORTHWHILE_CODE_PERCENT,
                                  finds,
                                  .reads_samples = true};
