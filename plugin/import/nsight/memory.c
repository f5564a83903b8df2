/* What CUDA allocated and freed, as recorded with --cuda-memory-usage. */
#include "import/nsight/reader.h"

#include <inttypes.h>

enum { TIME, PROCESS, DEVICE, ADDRESS, BYTES, MEMORY_KIND, OPERATION, CORRELATION };

static bool add_record(nsight_reader *self, const sqlite_rows *rows) {
    enum { PINNED = 1, DEALLOCATION = 1 };
    xp_run *run = self->run;
    int64_t process = sqlite_integer(rows, PROCESS), bytes = sqlite_integer(rows, BYTES);
    const nsight_launch *range = nsight_range_around(self, process, sqlite_integer(rows, CORRELATION));
    xp_allocation record = {.address = (uint64_t)sqlite_integer(rows, ADDRESS),
                            .bytes = bytes < 0 ? XP_UNKNOWN : bytes,
                            .requested_bytes = XP_UNKNOWN,
                            .reserved_bytes = XP_UNKNOWN,
                            .free_bytes = XP_UNKNOWN,
                            .lifetime_peak_bytes = XP_UNKNOWN,
                            .op = range ? run->ops.items[range->op].name : NULL,
                            .fragmentation = NAN,
                            .is_free = sqlite_integer(rows, OPERATION) == DEALLOCATION,
                            .source = (uint64_t)sqlite_rowid(rows)};
    if (!nsight_time(self, rows, TIME, &record.time)) {
        self->untimed++;
        return true;
    }
    const char *name = sqlite_integer(rows, MEMORY_KIND) == PINNED
                           ? xp_intern(run, xp_text_of("Pinned host memory"))
                           : xp_intern_format(run, "GPU %" PRId64, XP_MAX(sqlite_integer(rows, DEVICE), 0));
    uint32_t id = xp_add_allocator(run, nsight_host_of(self, process), self->file_id, name);
    return id != XP_NONE && xp_vec_push(&run->allocators.items[id].records, record);
}

static int compare_records(const void *left, const void *right) {
    const xp_allocation *a = left, *b = right;
    return a->time != b->time ? XP_ORDER(a->time, b->time) : XP_ORDER(a->source, b->source);
}

/* The file has no totals. Freeing what was allocated before the capture leaves ours as it is. */
static bool add_up(xp_allocator *allocator) {
    xp_vec_sort(&allocator->records, compare_records);
    xp_map allocations = {0}; /* by address: the index of the latest record */
    xp_sum used = 0;
    bool ok = true;
    for (uint32_t i = 0; ok && i < allocator->records.count; i++) {
        xp_allocation *record = &allocator->records.items[i];
        uint32_t previous = xp_map_get(&allocations, record->address);
        if (previous != XP_NONE && !allocator->records.items[previous].is_free)
            used -= XP_MAX(allocator->records.items[previous].bytes, 0);
        if (!record->is_free) used += XP_MAX(record->bytes, 0);
        record->used_bytes = (int64_t)XP_MIN(used, INT64_MAX);
        ok = xp_map_put(&allocations, record->address, i);
    }
    xp_map_free(&allocations);
    return ok;
}

bool nsight_read_memory(nsight_reader *self) {
    size_t first = self->run->allocators.count;
    sqlite_rows rows = sqlite_select(self->database, NSIGHT_MEMORY_TABLE,
                                     SQL_COLUMNS("start", "globalPid", "deviceId", "address", "bytes", "memKind",
                                                 "memoryOperationType", "correlationId"));
    bool ok = true;
    while (ok && sqlite_next(&rows)) ok = add_record(self, &rows);
    for (size_t i = first; ok && i < self->run->allocators.count; i++) ok = add_up(&self->run->allocators.items[i]);
    return sqlite_finish(&rows, self->run, self->file->name) && ok;
}
