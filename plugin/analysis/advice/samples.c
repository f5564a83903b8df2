/* How the rules read the loop's samples, and put what they find into words. */
#include "analysis/advice/rule.h"

#include <inttypes.h>

/* Beside a device, the host's time in a normal step holds nothing up while the device has work. */
double xp_sampled_saving(const xp_advice_context *self, const xp_sampled *found) {
    const xp_step_sums *sums = &self->sums;
    double in_slow = xp_loop_percent(self->loop, found->slow_time);
    double in_normal = xp_loop_percent(self->loop, found->time - found->slow_time);
    double exposed = xp_saved_percent(sums, XP_WITHOUT_HOST) + xp_saved_percent(sums, XP_WITHOUT_INPUT) +
                     xp_saved_percent(sums, XP_WITHOUT_COMPILING);
    return in_slow + (sums->lacks_device ? in_normal : fmin(in_normal, exposed));
}

/* The slow steps that do it, if it is mostly theirs. */
const xp_slow_kind *xp_slow_kind_of(const xp_advice_context *self, const xp_sampled *found) {
    for (size_t i = 0; found->top && found->slow_time > found->time / 3 * 2 && i < self->slow.count; i++) {
        const xp_stack_time *own = self->slow.items[i].stack;
        if (own && (own->activity == found->top->activity || own->doings & found->top->doings & XP_STACK_LOADS))
            return &self->slow.items[i];
    }
    return NULL;
}

void xp_append_frequency(const xp_advice_context *self, xp_buffer *out, const xp_slow_kind *kind) {
    if (xp_period_of(kind)) xp_buffer_printf(out, " every %" PRId64 " steps", xp_period_of(kind));
    else xp_buffer_printf(out, " in %zu of %zu steps", kind->steps.count, self->loop->turns.count);
}

void xp_append_slow_steps(const xp_advice_context *self, xp_buffer *out, const xp_slow_kind *kind) {
    xp_buffer_puts(out, kind->steps.count > 1 ? "Steps " : "Step ");
    xp_append_step_numbers(out, kind);
    xp_append_time(out, kind->steps.count > 1 ? " take " : " takes ", xp_mean_slow_turn(kind), ", and a normal step ");
    xp_append_time(out, "", xp_mean_ps(self->loop->normal), ".");
}

void xp_append_subject(xp_buffer *out, const char *callee, xp_location at) {
    if (callee) xp_buffer_printf(out, "`%.80s`%s", callee, at.line ? " at " : "");
    else if (!at.line) xp_buffer_puts(out, "The program");
    if (at.line) xp_append_place(out, at);
}

static void append_other_line(xp_buffer *out, const char *lead, xp_location at, xp_location source) {
    if (!at.line || (at.line == source.line && xp_text_equal(at.file, source.file))) return;
    xp_buffer_puts(out, lead);
    xp_append_place(out, at);
    xp_buffer_putc(out, '.');
}

void xp_describe_sampled(const xp_advice_context *self, xp_finding *out, const xp_sampled *found, xp_location source) {
    const xp_slow_kind *kind = xp_slow_kind_of(self, found);
    const xp_stack_time *top = found->top;
    double turns = (double)self->loop->turns.count;
    out->saving = xp_sampled_saving(self, found);
    out->source = source;
    out->culprit.longest = found->longest;
    if (!out->title.size) {
        bool is_innermost = source.line == top->line.line && xp_text_equal(source.file, top->line.file);
        xp_append_subject(&out->title, is_innermost ? top->sample->callee : NULL, source);
        xp_buffer_printf(&out->title, " %s", xp_activity_verbs[top->activity]);
        if (kind) xp_append_frequency(self, &out->title, kind);
        else if ((double)found->turns >= 0.8 * turns) xp_buffer_puts(&out->title, " every step");
    }
    if (out->evidence.size) xp_buffer_putc(&out->evidence, ' ');
    xp_append_time(&out->evidence, "By samples, that takes ", (double)found->time / turns, " a step on average, ");
    xp_buffer_printf(&out->evidence, "%.0f%% of the loop.", xp_loop_percent(self->loop, found->time));
    if (kind) {
        xp_buffer_putc(&out->evidence, ' ');
        xp_append_slow_steps(self, &out->evidence, kind);
    }
    append_other_line(&out->evidence, " Most of the time is at ", top->line, source);
    if (found->entry.line != top->line.line)
        append_other_line(&out->evidence, " It is called from ", found->entry, source);
}

bool xp_has_any(const char *text, const char *parts) {
    for (xp_text rest = xp_text_of(parts); text && rest.size;) {
        xp_text part = xp_text_cut(&rest, '|');
        if (memmem(text, strlen(text), part.data, part.size)) return true;
    }
    return false;
}

xp_location xp_find_setting(const xp_advice_context *self, const char *parts, xp_location near) {
    xp_location best = xp_user_location(NULL);
    int most = -1;
    for (size_t i = 0; i < self->run->code.count; i++) {
        const xp_code_line *line = &self->run->code.items[i];
        if (!xp_has_any(line->text, parts) || xp_has_any(line->text, "import |def ")) continue;
        bool is_near = xp_text_is(near.file, line->file);
        int score = 4 * line->has_run + 2 * is_near + (is_near && line->line == near.line) * 8;
        if (score > most) best = (xp_location){xp_text_of(line->file), xp_text_of(""), line->line};
        most = XP_MAX(most, score);
    }
    return best.line ? best : near;
}
