#include "analysis/memory/peak.h"

static const xp_column columns[] = {
    XP_ALLOCATOR_COLUMNS,
    {"peak_bytes", XP_INTEGER, "The most in use and reserved at once"},
    {"peak_time_ps", XP_INTEGER, "When that was"},
    {"peak_step", XP_INTEGER, "In which step"},
    {"capacity_bytes", XP_INTEGER, "What the allocator may use"},
    {"fragmentation_percent", XP_REAL, "At the peak, the share of free memory outside the largest free block"},
    {"lifetime_peak_bytes", XP_INTEGER, "The most in use since the process began"},
    {"allocation_count", XP_INTEGER, "Allocations"},
    {"free_count", XP_INTEGER, "Frees"},
    {0},
};

const xp_allocation *xp_peak_of(const xp_run *run, const xp_selection *selection, const xp_allocator *allocator) {
    const xp_allocation *peak = NULL;
    for (size_t i = 0; xp_selects_host(selection, allocator->host) && i < allocator->records.count; i++) {
        const xp_allocation *record = &allocator->records.items[i];
        if ((!peak || xp_allocation_usage(record) >= xp_allocation_usage(peak)) &&
            xp_selects_time(selection, run, allocator->host, record->time))
            peak = record;
    }
    return peak;
}

static bool run_memory(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    for (size_t a = 0; a < run->allocators.count; a++) {
        const xp_allocator *allocator = &run->allocators.items[a];
        const xp_allocation *peak = xp_peak_of(run, selection, allocator);
        if (!peak) continue;
        int64_t counts[2] = {0}, lifetime_peak = XP_UNKNOWN, usage = xp_allocation_usage(peak);
        for (size_t i = 0; i < allocator->records.count; i++) {
            const xp_allocation *record = &allocator->records.items[i];
            counts[record->is_free] += xp_selects_time(selection, run, allocator->host, record->time);
            lifetime_peak = XP_MAX(lifetime_peak, record->lifetime_peak_bytes);
        }
        xp_table_add(out, XP_ALLOCATOR_CELLS(run, allocator), xp_integer(usage), xp_integer(peak->time),
                     xp_integer(xp_step_number(run, xp_step_at(run, allocator->host, peak->time))),
                     peak->free_bytes == XP_UNKNOWN ? xp_null() : xp_integer(usage + peak->free_bytes),
                     xp_fragmentation(peak), xp_integer(lifetime_peak), xp_integer(counts[false]),
                     xp_integer(counts[true]));
    }
    xp_table_sort(out, "peak_bytes");
    return xp_table_finish(out, err);
}

const xp_analysis xp_memory = {"memory", "Each allocator's peak", columns, .run = run_memory, XP_NO_MEMORY_EVENTS};
