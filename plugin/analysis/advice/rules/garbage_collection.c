#include "analysis/advice/rule.h"

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_sampled found = xp_sum_samples(self->loop, (xp_sample_filter){.activities = XP_ACTIVITY(XP_COLLECTING_GARBAGE)});
    xp_set_fix(self, out, XP_FIX_GARBAGE);
    if (found.turns >= 2) {
        /* A collection that nobody asked for comes at any line. */
        if (!xp_has_any(xp_code_at(self->run, found.top->line), "collect("))
            xp_buffer_puts(&out->title, xp_rule_garbage.title);
        xp_describe_sampled(self, out, &found, found.top->line);
        return true;
    }
    if (!(out->saving > 0)) return false;
    xp_append_share(self, out, "Garbage collection");
    xp_append_time(&out->evidence, "; the longest pause is ", (double)xp_span_length(out->culprit.longest), ".");
    return true;
}

const xp_rule xp_rule_garbage = {"garbage_collection",
                                 "gc",
                                 "Python's garbage collector holds the steps up",
                                 XP_WITHOUT_GARBAGE,
                                 XP_WITHOUT_HOST,
                                 XP_WORTHWHILE_PERCENT,
                                 finds,
                                 .reads_samples = true};
