#include "analysis/advice/rule.h"

bool xp_compiles_only_at_first(const xp_advice_context *self, const xp_path_share *compiling, xp_span longest) {
    uint32_t first = self->run->hosts.items[self->host].first_step;
    return compiling->steps <= 1 && longest.start < self->run->steps.items[first].span.end;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    uint32_t first = self->run->hosts.items[self->host].first_step;
    xp_span span = self->run->steps.items[first].span;
    xp_change compiled = {.removed_causes = 1U << XP_CAUSE_COMPILE};
    xp_path_share share;
    int64_t median;
    if (xp_selects_step(self->selection, first) && xp_starts_cold(self->run, self->host, &median)) {
        xp_append_time(&out->evidence, "The first step takes ", (double)(span.end - span.start), ", and the median ");
        xp_append_time(&out->evidence, "", (double)median, ". Means and totals include it.");
        out->example = span;
    } else if (xp_try_change(self, compiled, XP_WORTHWHILE_PERCENT, out, &share) &&
               xp_compiles_only_at_first(self, &share, out->example)) {
        xp_buffer_printf(&out->evidence, "Compiling in the first step takes %.0f%% of the time.", share.percent);
    } else {
        return false;
    }
    out->saving_percent = NAN;
    xp_set_fix(self, out, XP_FIX_WARM_UP);
    return true;
}

const xp_rule xp_rule_warm_up = {"warm_up", "warm_up", "The capture includes warm-up", finds};
