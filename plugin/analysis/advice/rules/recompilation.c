#include "analysis/advice/rule.h"

#include <inttypes.h>

/* The first in the steady steps that says what changed, or else the first. */
static const xp_compilation *find_reason(const xp_advice_context *self, xp_location call) {
    const xp_compilation *best = NULL;
    int most = -1;
    for (size_t i = 0; self->loop->turns.count && i < self->run->compilations.count; i++) {
        const xp_compilation *own = &self->run->compilations.items[i];
        if (own->host != self->host || own->time < self->loop->turns.items[0]->span.start) continue;
        int score = 2 * (xp_user_location(own->source).line == call.line) + (own->change != NULL);
        if (score > most) best = own;
        most = XP_MAX(most, score);
    }
    return best;
}

static void explain(const xp_advice_context *self, xp_finding *out, const xp_compilation *reason) {
    if (!reason) {
        xp_set_fix(self, out, XP_FIX_COMPILE);
    } else if (!reason->change) {
        xp_buffer_printf(&out->evidence, "`%s` gets the same arguments, but is itself made anew.", reason->function);
        xp_set_fix(self, out, XP_FIX_NEW_FUNCTION);
    } else {
        xp_buffer_printf(&out->evidence, "`%s` is compiled again since %s.", reason->function, reason->change);
        bool is_shape =
            xp_has_any(reason->change, "] to |) to |size mismatch") && !xp_has_any(reason->change, "the value");
        xp_set_fix(self, out, is_shape ? XP_FIX_CHANGING_SHAPE : XP_FIX_CHANGING_VALUE);
    }
}

/* An epoch's short last batch is the usual reason. It happens once, so a longer job loses less. */
static void name_one_step(const xp_advice_context *self, xp_finding *out, int64_t time) {
    uint32_t id = xp_step_at(self->run, self->host, time), first = self->run->hosts.items[self->host].first_step;
    if (id == XP_NO_STEP) return;
    xp_buffer_printf(&out->title, "Step %" PRId64 " is traced or compiled again", self->run->steps.items[id].number);
    xp_buffer_printf(&out->evidence,
                     "%sIt is number %" PRIu32 " of %" PRId64
                     ", and the only one after the first, so a longer job loses less.",
                     out->evidence.size ? " " : "", id - first + 1, self->sums.most_steps);
    xp_buffer_puts(&out->fix, "If it is an epoch's short last batch, drop or pad that batch. ");
}

/* A new program's first run also sets it up, which no stack shows. So all that such a step takes beyond a normal one
 * counts; and where there is no normal one, all but its ops. */
static bool finds_in_samples(const xp_advice_context *self, xp_finding *out) {
    xp_sampled found =
        xp_sum_samples(self->loop, (xp_sample_filter){XP_ACTIVITY(XP_COMPILING), .without = XP_STACK_SETS_UP});
    if (!found.turns || (found.turns == 1 && !(out->saving > 50))) return false;
    const xp_compilation *reason = find_reason(self, found.entry);
    xp_location call = reason && reason->source ? xp_user_location(reason->source) : found.entry;
    double of_steps = out->saving;
    if (found.turns == 1) name_one_step(self, out, found.longest.end);
    if (out->evidence.size) xp_buffer_putc(&out->evidence, ' ');
    if (!out->title.size) {
        xp_append_subject(&out->title, NULL, call);
        xp_buffer_printf(&out->title, " compiles again in %" PRId64 " of %zu steps", found.turns,
                         self->loop->turns.count);
    }
    explain(self, out, reason);
    xp_describe_sampled(self, out, &found, call);
    const xp_loop_samples *loop = self->loop;
    if (xp_slow_kind_of(self, &found))
        of_steps = 100 * (1 - xp_mean_ps(loop->normal) * (double)loop->turns.count /
                                  (double)(loop->normal.time + loop->slow.time));
    else if (2 * (size_t)found.turns > loop->turns.count && of_steps > 0 && self->sums.lacks_device)
        of_steps = 100 - xp_saved_percent(&self->sums, XP_WITHOUT_COMPUTE);
    if (self->slow.count < 2 || self->slow.items->stack->activity == XP_COMPILING)
        out->saving = fmax(out->saving, of_steps);
    return true;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    if (self->loop->samples) return finds_in_samples(self, out);
    if (xp_compiles_only_at_first(self, &out->culprit)) return false;
    xp_append_share(self, out, "Tracing and compiling");
    xp_buffer_printf(&out->evidence, ", and happens in %" PRId64 " of %" PRId64 " steps.", out->culprit.steps,
                     self->sums.explained.count);
    if (out->culprit.steps == 1 && self->sums.explained.count > 2) name_one_step(self, out, out->culprit.longest.start);
    xp_set_fix(self, out, XP_FIX_COMPILE);
    return true;
}

const xp_rule xp_rule_compile = {"recompilation",
                                 "compile",
                                 "The program is traced or compiled again and again",
                                 XP_WITHOUT_COMPILING,
                                 XP_WITHOUT_COMPILING,
                                 XP_WORTHWHILE_PERCENT,
                                 finds,
                                 .reads_samples = true};
