#include "analysis/memory/peak.h"

static const xp_column columns[] = {
    XP_ALLOCATOR_COLUMNS,
    {"time_ps", XP_INTEGER, "Just after an allocation or free"},
    {"used_bytes", XP_INTEGER, "In use"},
    {"reserved_bytes", XP_INTEGER, "Set aside, beyond that"},
    {"free_bytes", XP_INTEGER, "Still to be had"},
    {"fragmentation_percent", XP_REAL, "The share of free memory outside the largest free block"},
    {0},
};

enum { SLICES = 700 };

static void add_record(xp_table *out, const xp_run *run, const xp_allocator *allocator, const xp_allocation *record) {
    xp_table_add(out, XP_ALLOCATOR_CELLS(run, allocator), xp_integer(record->time), xp_integer(record->used_bytes),
                 xp_integer(record->reserved_bytes), xp_integer(record->free_bytes), xp_fragmentation(record));
}

/* The lowest, highest and last of the records, which draw the same line as all of them. */
static void add_slice(xp_table *out, const xp_run *run, const xp_allocator *allocator,
                      const xp_allocation *const *records, size_t count) {
    size_t low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        if (xp_allocation_usage(records[i]) < xp_allocation_usage(records[low])) low = i;
        if (xp_allocation_usage(records[i]) >= xp_allocation_usage(records[high])) high = i;
    }
    for (size_t i = 0; i < count; i++)
        if (i == low || i == high || i + 1 == count || count <= 3) add_record(out, run, allocator, records[i]);
}

static bool run_memory_timeline(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    XP_VEC(const xp_allocation *) selected = {0};
    bool ok = true;
    for (size_t a = 0; a < run->allocators.count; a++) {
        const xp_allocator *allocator = &run->allocators.items[a];
        selected.count = 0;
        for (size_t i = 0; ok && xp_selects_host(selection, allocator->host) && i < allocator->records.count; i++)
            if (xp_selects_time(selection, run, allocator->host, allocator->records.items[i].time))
                ok = xp_vec_push(&selected, &allocator->records.items[i]);
        for (size_t first = 0, size = selected.count / SLICES + 1; first < selected.count; first += size)
            add_slice(out, run, allocator, selected.items + first, XP_MIN(size, selected.count - first));
    }
    free((void *)selected.items);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_memory_timeline = {"memory_timeline",
                                        "Memory over time, thinned to 2,100 rows an allocator with highs and lows kept",
                                        columns, .run = run_memory_timeline, XP_NO_MEMORY_EVENTS};
