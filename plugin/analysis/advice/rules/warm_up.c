#include "analysis/advice/rule.h"

#include <inttypes.h>

bool xp_compiles_only_at_first(const xp_advice_context *self, const xp_culprit *compiling) {
    uint32_t first = self->run->hosts.items[self->host].first_step;
    return compiling->steps <= 1 && compiling->longest.start < self->run->steps.items[first].span.end;
}

static bool finds_slow_steps(const xp_advice_context *self, xp_finding *out) {
    const xp_step *step = &self->run->steps.items[self->run->hosts.items[self->host].first_step];
    int64_t count = self->sums.warm_up.count;
    if (!count) return false;
    while (!step->is_warm_up) step++;
    if (count == 1) xp_buffer_puts(&out->evidence, "The first step takes ");
    else xp_buffer_printf(&out->evidence, "The first %" PRId64 " steps take on average ", count);
    xp_append_time(&out->evidence, "", xp_mean_ps(self->sums.warm_up), ", and the later ones ");
    xp_append_time(&out->evidence, "", xp_mean_ps(self->sums.timed),
                   ". Means leave warm-up out, but totals of ops include it.");
    out->culprit.longest = step->span;
    return true;
}

static bool finds_compiling(const xp_advice_context *self, xp_finding *out) {
    if (xp_saved_percent(&self->sums, XP_WITHOUT_COMPILING) < XP_WORTHWHILE_PERCENT) return false;
    out->evidence.failed |= !xp_find_culprit(&out->culprit, &self->scope, self->host, XP_WITHOUT_COMPILING);
    if (!xp_compiles_only_at_first(self, &out->culprit)) return false;
    xp_buffer_printf(&out->evidence, "Compiling in the first step takes %.0f%% of the time.",
                     xp_removed_percent(&self->sums, XP_WITHOUT_COMPILING));
    return true;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    /* Our collector chooses its own window, and nobody can skip the first steps of a whole job. */
    if (self->loop->samples && !self->scope.takes_warm_up) return false;
    if (!finds_slow_steps(self, out) && !finds_compiling(self, out)) return false;
    enum { ROOM_TO_SKIP = 20 }; /* for the framework's own fix, which names a range of steps */
    bool is_short = self->run->framework == XP_TENSORFLOW && self->sums.most_steps < ROOM_TO_SKIP;
    xp_set_fix(self, out, is_short ? XP_FIX_SHORT_WARM_UP : XP_FIX_WARM_UP);
    return true;
}

const xp_rule xp_rule_warm_up = {
    "warm_up", "warm_up", "The capture includes warm-up", XP_NO_CHANGE, XP_WITHOUT_COMPILING, .finds = finds};
