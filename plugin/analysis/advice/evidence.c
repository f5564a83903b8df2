/* What the rules share. */
#include "analysis/advice/rule.h"

#include <math.h>

xp_overhead xp_overhead_of(const xp_advice_context *self) {
    enum { MANY = 30, PIECES = 3 };
    if (self->dispatches >= MANY) return XP_RUNS_OP_BY_OP;
    if (self->graphs >= PIECES) return XP_BREAKS_GRAPHS;
    if (self->tiny_ops >= MANY && 2 * self->tiny_ops > self->ops) return XP_HAS_TINY_OPS;
    return self->run->framework == XP_PYTORCH && !self->graphs ? XP_IS_EAGER_BY_DEFAULT : XP_DISPATCHES_SLOWLY;
}

void xp_append_share(const xp_advice_context *self, xp_finding *out, const char *what) {
    xp_buffer_puts(&out->evidence, what);
    xp_append_time(&out->evidence, " takes ",
                   (double)self->sums.removed[out->change] / (double)self->sums.explained.count, " of each step");
    xp_buffer_printf(&out->evidence, " (%.0f%%)", xp_removed_percent(&self->sums, out->change));
}

void xp_set_fix(const xp_advice_context *self, xp_finding *out, xp_fix fix) {
    xp_buffer_puts(&out->fix, xp_fix_wording(fix, self->run->framework));
}

double xp_fact_number(const xp_advice_context *self, const char *key) {
    for (const xp_fact *fact = self->run->facts.items; fact < self->run->facts.items + self->run->facts.count; fact++)
        if (fact->host == self->host && !strcmp(fact->key, key)) return strtod(fact->value, NULL);
    return NAN;
}

double xp_mean_in_window(const xp_advice_context *self, const xp_counter *counter) {
    size_t first = xp_samples_from(counter, self->window.start);
    size_t end = xp_samples_from(counter, self->window.end);
    double sum = 0;
    if (self->run->tracks.items[counter->track]->host != self->host || first == end) return NAN;
    for (size_t i = first; i < end; i++) sum += counter->samples.items[i].value;
    return sum / (double)(end - first);
}
