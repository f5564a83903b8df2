#include "analysis/analysis.h"
#include "analysis/ops/event_sums.h"

static const xp_column columns[] = {
    {"name", XP_TEXT, "The events' name in the file"},
    {"label", XP_TEXT, "What the timeline shows"},
    {"kind", XP_TEXT, "Their kind"},
    {"count", XP_INTEGER, "How many there are"},
    {"total_us", XP_REAL, "Their time"},
    {"self_us", XP_REAL, "Their time that no child covers"},
    {0},
};

/* Moves each symbol's sum to the first that looks the same. */
static bool merge_equal_symbols(const xp_run *run, xp_event_sum *sums) {
    xp_map firsts = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < run->symbols.count; i++) {
        const xp_symbol *symbol = &run->symbols.items[i];
        uint64_t key = xp_hash_pair(xp_hash_pair((uintptr_t)symbol->name, (uintptr_t)symbol->label), symbol->kind);
        uint32_t first = xp_map_get(&firsts, key);
        if (first == XP_NONE) ok = xp_map_put(&firsts, key, i);
        else {
            xp_event_sum_add(&sums[first], &sums[i]);
            sums[i].count = 0;
        }
    }
    xp_map_free(&firsts);
    return ok;
}

static bool run_totals(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_event_sum *sums = xp_sum_events(run, selection, selection->window, true);
    bool ok = sums && merge_equal_symbols(run, sums);
    for (size_t i = 0; ok && i < run->symbols.count; i++) {
        const xp_symbol *symbol = &run->symbols.items[i];
        if (sums[i].count)
            xp_table_add(out, xp_string(symbol->name), xp_string(symbol->label), xp_string(xp_kind_names[symbol->kind]),
                         xp_integer(sums[i].count), xp_microseconds(sums[i].total), xp_microseconds(sums[i].self));
    }
    xp_table_sort(out, "self_us");
    free(sums);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_totals = {"totals", "Time by event name, ops or not", columns, .run = run_totals,
                               "No events are selected."};
