#include "collectors/sources/cupti/activity_records.h"

#include "base/vec.h"
#include "collectors/buffer/clock.h"
#include "collectors/sources/cupti/api_calls.h"
#include "collectors/sources/cupti/clock.h"
#include "collectors/sources/cupti/kernels_and_copies.h"
#include "collectors/sources/cupti/subscriber.h"
#include "collectors/sources/source_api.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_WAITING = 1 << 15, LONGEST_WAIT_NS = 300 * XP_NS_PER_MS };

typedef struct {
    xp_gpu_work work;
    int64_t until_ns;
} waiter;

static XP_VEC(waiter) waiting;
static int64_t lost_count;

/* A graph's kernels have records of their own so long as CUPTI_ACTIVITY_KIND_GRAPH_TRACE is off. */
static const struct {
    CUpti_ActivityKind kind;
    bool is_vital;
} kinds[] = {
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, true},
    {CUPTI_ACTIVITY_KIND_MEMCPY, true},
    {CUPTI_ACTIVITY_KIND_MEMSET, true},
    {CUPTI_ACTIVITY_KIND_RUNTIME, true},
    {CUPTI_ACTIVITY_KIND_DRIVER, true},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, false},
    {CUPTI_ACTIVITY_KIND_MEMORY2, false},
    {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, false},
};

void xp_records_disable(bool with_kernels) {
    for (size_t i = 0; i < XP_COUNT(kinds); i++)
        if (with_kernels || kinds[i].kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) xp_cupti_disable(kinds[i].kind);
}

bool xp_records_enable(xp_error *err) {
    for (size_t i = 0; i < XP_COUNT(kinds); i++) {
        if (xp_cupti_enable(kinds[i].kind, err)) continue;
        if (kinds[i].is_vital) return false;
        xp_gpu_warn("copies between GPUs, allocations or details of waits are missing: %s.", err->message);
    }
    xp_calls_disable_lookups();
    return true;
}

static void count_lost(size_t count) { xp_plane_int(XP_PLANE_COUNTERS, "lost_gpu_records", lost_count += count); }

void xp_records_forget_losses(void) {
    if (lost_count) xp_plane_int(XP_PLANE_COUNTERS, "lost_gpu_records", lost_count = 0);
}

void xp_records_count_dropped(size_t count) {
    if (!count) return;
    count_lost(count);
    xp_gpu_warn("CUPTI dropped records that came faster than they could be read, so some GPU events are missing. "
                "Raise the option buffer_mb.");
}

static void count_unfinished(void) {
    count_lost(1);
    xp_gpu_warn("some GPU events are missing because CUPTI had no times for them. If the GPU was still busy when "
                "recording stopped, wait for it first.");
}

static void read_work(const CUpti_Activity *record) {
    xp_gpu_work work;
    if (!xp_work_read(record, &work)) {
        count_unfinished();
        return;
    }
    bool waits = !xp_call_find(work.correlation) && !xp_history_is_empty() && waiting.count < MAX_WAITING &&
                 xp_vec_push(&waiting, (waiter){work, xp_clock_ns(CLOCK_MONOTONIC) + LONGEST_WAIT_NS});
    if (!waits) xp_work_record(&work);
}

static void read_allocation(const CUpti_ActivityMemory3 *change) {
    char allocator[48];
    switch (change->memoryKind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED: snprintf(allocator, sizeof allocator, "CUDA pinned host"); break;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC: snprintf(allocator, sizeof allocator, "CUDA managed"); break;
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE: return;
    default: snprintf(allocator, sizeof allocator, "CUDA GPU %" PRIu32, change->deviceId);
    }
    bool is_free = change->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    int64_t time_ns = xp_gpu_clock_ns(change->timestamp);
    if (time_ns)
        xp_source_memory(XP_SOURCE_DEVICE, allocator, change->address,
                         is_free ? -1 : (int64_t)XP_MIN(change->bytes, INT64_MAX), time_ns);
    else count_unfinished();
}

static void note(const CUpti_Activity *record) {
    if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME || record->kind == CUPTI_ACTIVITY_KIND_DRIVER)
        xp_call_note((const CUpti_ActivityAPI *)record);
    else if (record->kind == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION)
        xp_call_note_wait((const CUpti_ActivitySynchronization *)record);
}

static void read_record(const CUpti_Activity *record) {
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_MEMCPY:
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
    case CUPTI_ACTIVITY_KIND_MEMSET: read_work(record); break;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER: xp_call_record((const CUpti_ActivityAPI *)record); break;
    case CUPTI_ACTIVITY_KIND_MEMORY2: read_allocation((const CUpti_ActivityMemory3 *)record); break;
    default: break;
    }
}

/* A call's record may come before or after those of what it did. */
void xp_records_read(uint8_t *buffer, size_t size) {
    xp_cupti_walk(buffer, size, note);
    if (!xp_cupti_walk(buffer, size, read_record)) count_unfinished();
}

void xp_records_release(bool all) {
    int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC);
    size_t kept = 0;
    for (size_t i = 0; i < waiting.count; i++) {
        const waiter *one = &waiting.items[i];
        if (all || now_ns >= one->until_ns || xp_call_find(one->work.correlation)) xp_work_record(&one->work);
        else waiting.items[kept++] = *one;
    }
    waiting.count = kept;
}

void xp_records_end(void) {
    xp_records_release(true);
    free(waiting.items);
    memset(&waiting, 0, sizeof waiting);
    xp_work_end();
    xp_calls_end();
}
