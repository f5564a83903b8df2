#include "analysis/advice/rule.h"

enum { NEARLY_FULL_PERCENT = 90, FRAGMENTED_PERCENT = 50 };

static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_table memory = {0};
    out->evidence.failed |= !xp_analyse(&xp_memory, self->run, self->selection, &memory, &(xp_error){0});
    for (size_t row = 0; row < xp_table_rows(&memory) && !out->evidence.size; row++) {
        double used =
            100 * xp_table_number(&memory, row, "peak_bytes") / xp_table_number(&memory, row, "capacity_bytes");
        double scattered = xp_table_number(&memory, row, "fragmentation_percent");
        bool is_fragmented = used >= FRAGMENTED_PERCENT && scattered >= FRAGMENTED_PERCENT;
        if (!(used >= NEARLY_FULL_PERCENT) && !is_fragmented) continue;
        xp_buffer_printf(&out->evidence, "At its peak, %s is %.0f%% full",
                         xp_table_cell(&memory, row, "allocator").text, used);
        if (is_fragmented)
            xp_buffer_printf(&out->evidence, ", and %.0f%% of what is free is outside the largest block", scattered);
        xp_buffer_putc(&out->evidence, '.');
        xp_value peak = xp_table_cell(&memory, row, "peak_time_ps");
        uint32_t at = xp_step_at(self->run, self->host, peak.integer);
        if (at != XP_NO_STEP) out->culprit.longest = self->run->steps.items[at].span;
        xp_set_fix(self, out, self->trains ? XP_FIX_MEMORY : XP_FIX_INFERENCE_MEMORY);
    }
    xp_table_free(&memory);
    return out->evidence.size;
}

const xp_rule xp_rule_memory = {"memory",     "memory",     "Memory is nearly full or fragmented",
                                XP_NO_CHANGE, XP_NO_CHANGE, .finds = finds};
