#include "analysis/memory/peak.h"

static const xp_column columns[] = {
    XP_ALLOCATOR_COLUMNS,
    {"op", XP_TEXT, "The op that allocated it"},
    {"shape", XP_TEXT, "The tensor's shape"},
    {"data_type", XP_TEXT, "Its elements' type"},
    {"region", XP_TEXT, "What it is for; \"before the capture\" is what no recorded allocation explains"},
    {"count", XP_INTEGER, "How many like it were live"},
    {"allocated_bytes", XP_INTEGER, "What they took together"},
    {"requested_bytes", XP_INTEGER, "What they asked for"},
    {"first_time_ps", XP_INTEGER, "When the oldest was allocated"},
    {0},
};

typedef struct {
    const xp_allocation *first;
    int64_t count;
} group;

typedef XP_VEC(group) groups;

/* Goes back from the peak: an allocation is live if nothing later happened at its address. */
static bool find_live(const xp_allocator *allocator, const xp_allocation *peak, groups *live) {
    xp_map addresses = {0}, group_ids = {0};
    bool ok = true;
    for (size_t i = (size_t)(peak - allocator->records.items) + 1; ok && i--;) {
        const xp_allocation *record = &allocator->records.items[i];
        if (xp_map_get(&addresses, record->address) != XP_NONE) continue;
        ok = xp_map_put(&addresses, record->address, 0);
        if (!ok || record->is_free || record->bytes == XP_UNKNOWN) continue;
        const uint64_t words[] = {(uintptr_t)record->op,        (uintptr_t)record->shape,
                                  (uintptr_t)record->data_type, (uintptr_t)record->region,
                                  (uint64_t)record->bytes,      (uint64_t)record->requested_bytes};
        uint64_t key = xp_text_hash((xp_text){(const char *)words, sizeof words});
        uint32_t id = xp_map_get(&group_ids, key);
        if (id != XP_NONE) live->items[id] = (group){record, live->items[id].count + 1};
        else {
            ok = xp_map_put(&group_ids, key, (uint32_t)live->count);
            if (ok) ok = xp_vec_push(live, (group){record, 1});
        }
    }
    xp_map_free(&addresses);
    xp_map_free(&group_ids);
    return ok;
}

static xp_value times(int64_t bytes, int64_t count) {
    return bytes == XP_UNKNOWN || __builtin_mul_overflow(bytes, count, &bytes) ? xp_null() : xp_integer(bytes);
}

static void add_remainder(xp_table *out, const xp_run *run, const xp_allocator *allocator, const char *region,
                          xp_sum bytes) {
    if (bytes > 0)
        xp_table_add(out, XP_ALLOCATOR_CELLS(run, allocator), xp_null(), xp_null(), xp_null(), xp_string(region),
                     xp_null(), xp_integer((int64_t)bytes), xp_null(), xp_null());
}

static bool add_allocator(xp_table *out, const xp_run *run, const xp_allocator *allocator, const xp_allocation *peak) {
    groups live = {0};
    bool ok = find_live(allocator, peak, &live);
    xp_sum unexplained = peak->used_bytes;
    for (size_t i = 0; i < live.count; i++) {
        const xp_allocation *first = live.items[i].first;
        int64_t count = live.items[i].count;
        unexplained -= (xp_sum)first->bytes * count;
        xp_table_add(out, XP_ALLOCATOR_CELLS(run, allocator), xp_string(first->op), xp_string(first->shape),
                     xp_string(first->data_type), xp_string(first->region), xp_integer(count),
                     times(first->bytes, count), times(first->requested_bytes, count), xp_integer(first->time));
    }
    add_remainder(out, run, allocator, "before the capture", unexplained);
    add_remainder(out, run, allocator, "reserved", peak->reserved_bytes);
    free(live.items);
    return ok;
}

static bool run_memory_at_peak(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    for (size_t i = 0; i < run->allocators.count; i++) {
        const xp_allocation *peak = xp_peak_of(run, selection, &run->allocators.items[i]);
        if (peak && !add_allocator(out, run, &run->allocators.items[i], peak)) return xp_fail_memory(err);
    }
    xp_table_sort(out, "allocated_bytes");
    return xp_table_finish(out, err);
}

const xp_analysis xp_memory_at_peak = {"memory_at_peak", "What was live at each allocator's peak, largest first",
                                       columns, .run = run_memory_at_peak, XP_NO_MEMORY_EVENTS};
