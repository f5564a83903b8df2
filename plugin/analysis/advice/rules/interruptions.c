/* What a loop does beside its work: in every step, or now and then. */
#include "analysis/advice/rule.h"

/* There, a setting says how often it happens. */
static bool is_under_librarys_loop(const xp_advice_context *self, const xp_stack_time *stack) {
    bool calls_it = false;
    for (xp_text rest = xp_text_of(stack->sample->user_stack ? stack->sample->user_stack : ""); rest.size;) {
        xp_location at = xp_location_of(xp_text_cut(&rest, '\n'));
        if (xp_text_has(at.function, ".on_")) return false; /* the user's own callback */
        calls_it |= xp_has_any(xp_code_at(self->run, at), ".fit(|.train(");
    }
    return calls_it;
}

/* Once is no habit. */
static bool finds_activities(const xp_advice_context *self, xp_finding *out, unsigned activities,
                             const char *settings) {
    xp_sampled found = xp_sum_samples(self->loop, (xp_sample_filter){.activities = activities});
    if (found.turns < 2) return false;
    const xp_stack_time *top = found.top;
    xp_location source = top->activity == XP_VALIDATING ? found.entry : top->line;
    if (settings && is_under_librarys_loop(self, top)) source = xp_find_setting(self, settings, source);
    xp_describe_sampled(self, out, &found, source);
    xp_buffer_puts(&out->fix, xp_remedy_for_stack(self, top));
    return true;
}

/* In a trace with no samples. */
static bool finds_pauses(const xp_advice_context *self, xp_finding *out, xp_phase phase, xp_activity activity) {
    for (const xp_slow_kind *kind = self->slow.items; kind < self->slow.items + self->slow.count; kind++) {
        if (kind->pause != phase || kind->steps.count < 2) continue;
        xp_append_subject(&out->title, NULL, kind->line);
        xp_buffer_printf(&out->title, " %s", kind->what);
        xp_append_frequency(self, &out->title, kind);
        xp_append_slow_steps(self, &out->evidence, kind);
        xp_buffer_puts(&out->fix, xp_remedy_for_stack(self, &(xp_stack_time){.activity = activity}));
        out->saving = xp_excess_percent(self->loop, kind);
        out->source = kind->line;
        out->culprit.longest = kind->longest;
        return true;
    }
    return false;
}

static bool finds_checkpoints(const xp_advice_context *self, xp_finding *out) {
    if (!self->loop->samples) return finds_pauses(self, out, XP_PHASE_CHECKPOINT, XP_SAVING);
    return finds_activities(self, out, XP_ACTIVITY(XP_SAVING), "save_steps|save_freq|ModelCheckpoint|every_n_");
}

static bool finds_evaluation(const xp_advice_context *self, xp_finding *out) {
    if (!self->loop->samples) return finds_pauses(self, out, XP_PHASE_VALIDATION, XP_VALIDATING);
    return finds_activities(self, out, XP_ACTIVITY(XP_VALIDATING), "eval_steps|val_check_interval|validation_data");
}

static bool finds_logging(const xp_advice_context *self, xp_finding *out) {
    return finds_activities(self, out, XP_ACTIVITY(XP_LOGGING), "logging_steps|TensorBoard(|log_every_n_");
}

static void name_other_thread(const xp_advice_context *self, xp_finding *out) {
    xp_stack_time room;
    xp_sampled other = xp_sum_other_threads(self->loop, &room);
    if (!other.top) return;
    xp_buffer_printf(&out->evidence, " Meanwhile another thread mostly %s, at ", xp_activity_verbs[room.activity]);
    xp_append_place(&out->evidence, room.line);
    xp_buffer_putc(&out->evidence, '.');
    out->source = room.line;
}

/* Of the ways to wait, the one with most time. */
static bool finds_waits(const xp_advice_context *self, xp_finding *out) {
    int64_t times[XP_ACTIVITY_COUNT] = {0};
    xp_activity most = XP_IMPORTING;
    for (size_t i = 0; i < self->loop->stacks.count; i++)
        times[self->loop->stacks.items[i].activity] += self->loop->stacks.items[i].time;
    for (xp_activity activity = XP_IMPORTING; activity <= XP_BUILDING; activity++)
        if (times[activity] > times[most]) most = activity;
    if (most == XP_WAITING_FOR_GIL && xp_sum_other_threads(self->loop, &(xp_stack_time){0}).time < times[most] / 2)
        return false;
    if (!finds_activities(self, out, XP_ACTIVITY(most), NULL)) return false;
    if (most == XP_WAITING_FOR_GIL || most == XP_WAITING_FOR_THREAD) name_other_thread(self, out);
    return true;
}

/* Whatever else some steps do again and again. Steps that only do their usual work more slowly are the machine's. */
static bool finds_slow_steps(const xp_advice_context *self, xp_finding *out) {
    const xp_slow_kind *kind = self->slow.items;
    if (!self->slow.count || !kind->stack || kind->steps.count < 2) return false;
    if (kind->stack->activity == XP_LOADING) return false; /* the rules on input say more */
    if (kind->stack->time - kind->stack->slow_time > kind->stack->time / 4 && !xp_period_of(kind)) return false;
    xp_append_subject(&out->title, kind->line.line == kind->stack->line.line ? kind->stack->sample->callee : NULL,
                      kind->line);
    xp_buffer_printf(&out->title, " %s", kind->what);
    xp_append_frequency(self, &out->title, kind);
    xp_append_slow_steps(self, &out->evidence, kind);
    xp_buffer_printf(&out->evidence, " By samples, this line adds %.0f%% of the loop's time to them.",
                     xp_excess_percent(self->loop, kind));
    xp_buffer_puts(&out->fix, xp_remedy_for_stack(self, kind->stack));
    out->saving = xp_excess_percent(self->loop, kind);
    out->source = kind->line;
    out->culprit.longest = kind->longest;
    return true;
}

/* Some evaluation is what a job is for. */
enum { WORTHWHILE_PERCENT = 15, EVALUATION_PERCENT = 25 };

const xp_rule xp_rule_checkpoints = {"checkpoints",   "checkpoint",       "Checkpoints are too frequent", XP_NO_CHANGE,
                                     XP_WITHOUT_HOST, WORTHWHILE_PERCENT, .finds = finds_checkpoints};
const xp_rule xp_rule_evaluation = {"evaluation", "evaluation",       "Evaluation is too frequent", XP_NO_CHANGE,
                                    XP_NO_CHANGE, EVALUATION_PERCENT, .finds = finds_evaluation};
const xp_rule xp_rule_logging = {"logging",       "logging",          "Logging is too frequent", XP_NO_CHANGE,
                                 XP_WITHOUT_HOST, WORTHWHILE_PERCENT, .finds = finds_logging};
const xp_rule xp_rule_waits = {
    "waits", "wait", "The loop waits", XP_NO_CHANGE, XP_WITHOUT_HOST, XP_WORTHWHILE_PART_PERCENT, .finds = finds_waits};
const xp_rule xp_rule_slow_steps = {"slow_steps", "slow_steps",       "Some steps are slow", XP_NO_CHANGE,
                                    XP_NO_CHANGE, EVALUATION_PERCENT, finds_slow_steps,      .is_general = true};
