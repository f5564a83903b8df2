#include "analysis/advice/rule.h"

#include <inttypes.h>

static bool finds(const xp_advice_context *self, xp_finding *out) {
    const xp_table *ranks = &self->ranks;
    size_t row = xp_straggler_row(self);
    if (row == XP_NONE) return false;
    const xp_host *host = self->run->hosts.items;
    while (!xp_is_row_of_host(ranks, row, host)) host++;
    double late = 1e6 * xp_table_number(ranks, row, "late_us");
    out->saving_percent = XP_MIN(100 * late / (1e6 * xp_table_number(ranks, row, "step_us")), 100);
    out->example = self->run->steps.items[self->steps.first].span;
    if (host->rank == XP_UNKNOWN) xp_buffer_printf(&out->evidence, "The other hosts wait for %s", host->name);
    else xp_buffer_printf(&out->evidence, "The other ranks wait for rank %" PRId64 ", on %s,", host->rank, host->name);
    xp_append_time(&out->evidence, " for ", late, " a step.");
    xp_value instead = xp_table_cell(ranks, row, "instead");
    if (instead.type != XP_NULL) xp_buffer_printf(&out->evidence, " It spends that time on %s.", instead.text);
    xp_buffer_puts(&out->fix, "Give that rank the same work as the others: balance the data, and move logging and "
                              "checkpoints out of its step. If the work is equal, replace its machine.");
    return true;
}

const xp_rule xp_rule_straggler = {"straggler", "straggler", "One rank keeps the others waiting", finds};
