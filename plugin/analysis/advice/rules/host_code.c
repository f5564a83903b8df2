#include "analysis/advice/rule.h"

static bool is_in_function(const xp_stack_time *stack, const void *context) {
    const xp_location *of = context;
    for (xp_text rest = xp_text_of(stack->sample->user_stack ? stack->sample->user_stack : ""); rest.size;) {
        xp_location at = xp_location_of(xp_text_cut(&rest, '\n'));
        if (xp_text_equal(at.file, of->file) && xp_text_equal(at.function, of->function)) return true;
    }
    return false;
}

/* A slow piece of Python has several lines, so the time is that of the function with the slowest. What a library does
 * under its own loop, at the user's one call, is no code of theirs. */
static bool finds_line(const xp_advice_context *self, xp_finding *out) {
    xp_sample_filter python = {XP_ACTIVITY(XP_RUNNING_PYTHON) | XP_ACTIVITY(XP_READING_FILE) |
                                   XP_ACTIVITY(XP_WRITING_FILE),
                               .without = XP_STACK_IN_FRAMEWORK};
    xp_sampled found = xp_sum_samples(self->loop, python);
    if (!found.top || !found.top->line.line || found.turns < 2) return false;
    xp_location function = found.top->line;
    python.test = is_in_function;
    python.context = &function;
    found = xp_sum_samples(self->loop, python);
    if (!found.top || xp_has_any(xp_code_at(self->run, found.top->line), ".fit(|.train(|.generate(")) return false;
    xp_describe_sampled(self, out, &found, found.top->line);
    xp_buffer_puts(&out->fix, xp_remedy_for_stack(self, found.top));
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
