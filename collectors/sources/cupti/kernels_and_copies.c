#include "collectors/sources/cupti/kernels_and_copies.h"
#include "collectors/sources/source_api.h"

#include "base/map.h"
#include "base/vec.h"
#include "collectors/sources/cupti/api_calls.h"
#include "collectors/sources/cupti/clock.h"
#include "collectors/sources/cupti/devices.h"
#include "collectors/sources/cupti/measured_times.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_NAMES = 1 << 13 };

typedef enum { COMPUTE, H2D, D2H, D2D, P2P, OTHER_COPY, FILL } activity;
static const char *const activity_names[] = {"Compute",   "MemcpyH2D",   "MemcpyD2H", "MemcpyD2D",
                                             "MemcpyP2P", "MemcpyOther", "Memset"};

static struct {
    xp_map name_indexes; /* by the hash of a mangled name */
    XP_VEC(char *) names;
    xp_buffer path, op;
} cache;

/* Each value is a track, and above it a bit for each activity seen there. Like the tracks, it outlasts a capture. */
static xp_map streams;

/* Each kind has these members, though not in the same places. */
#define READ(record, member)                                                                                           \
    (memcpy(&work->member, record, sizeof work->member), work->start_ns = xp_gpu_clock_ns(work->member.start),         \
     work->end_ns = xp_gpu_clock_ns(work->member.end), work->device = work->member.deviceId,                           \
     work->stream = work->member.streamId, work->correlation = work->member.correlationId,                             \
     work->graph = work->member.graphId, work->graph_node = work->member.graphNodeId)

bool xp_work_read(const CUpti_Activity *record, xp_gpu_work *work) {
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY: READ(record, copy); break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2: READ(record, peer_copy); break;
    case CUPTI_ACTIVITY_KIND_MEMSET: READ(record, fill); break;
    default: READ(record, kernel);
    }
    if (!work->start_ns) xp_measured_times_find(work->correlation, &work->start_ns, &work->end_ns);
    return work->start_ns && work->end_ns >= work->start_ns && work->device < XP_MAX_GPUS;
}

static xp_track_id track_of(const xp_gpu_work *work, activity what) {
    enum { TRACK_BITS = 8 * sizeof(xp_track_id) };
    uint64_t key = (uint64_t)work->device << 32 | work->stream;
    uint32_t known = xp_map_get(&streams, key), seen = known == XP_NONE ? 0 : known >> TRACK_BITS;
    if (seen >> what & 1) return (xp_track_id)known;

    seen |= 1U << what;
    char name[128];
    int size = snprintf(name, sizeof name, "Stream #%" PRIu32 "(", work->stream);
    for (size_t i = 0; i < XP_COUNT(activity_names); i++)
        if (seen >> i & 1) size += snprintf(name + size, sizeof name - (size_t)size, "%s,", activity_names[i]);
    name[size - 1] = ')';
    xp_track_id track = xp_track_find((int)work->device, work->stream, name);
    if (track) xp_map_put(&streams, key, seen << TRACK_BITS | track);
    return track;
}

/* Viewers draw an op's scopes, parted by slashes, along its stream. A colon would end the op's name. */
static void add_ranges(xp_event event, xp_path_key ranges) {
    cache.path.size = cache.op.size = 0;
    if (!xp_history_path(ranges, &cache.path))
        xp_gpu_warn("NVTX ranges changed too fast to be followed, so some GPU events lack theirs.");
    if (!cache.path.size) return;
    cache.path.size--;
    for (const char *at = xp_buffer_string(&cache.path); *at; at++) {
        if (at[0] == ':' && at[1] == ':') continue;
        xp_buffer_putc(&cache.op, *at == '\n' ? '/' : *at == ':' ? '.' : *at);
    }
    xp_buffer_putc(&cache.op, ':');
    xp_arg_string(event, "tf_op", xp_buffer_string(&cache.op));
    xp_arg_string(event, "nvtx_range", xp_text_after_last(xp_buffer_text(&cache.path), "\n").data);
}

static xp_event begin(const xp_gpu_work *work, activity what, const char *name) {
    xp_gpu_is_used(work->device);
    xp_track_id track = track_of(work, what);
    if (!track) xp_gpu_warn("the job has used too many streams and threads, so new streams are left out.");
    xp_event event = track ? xp_source_span(XP_SOURCE_DEVICE, track, name, work->start_ns, work->end_ns) : 0;
    xp_arg_uint(event, "correlation_id", work->correlation);
    if (work->graph) xp_arg_int(event, "cuda_graph_id", work->graph);
    if (work->graph) xp_arg_uint(event, "cuda_graph_node_id", work->graph_node);
    const xp_cuda_call *call = xp_call_find(work->correlation);
    if (call && call->ranges != XP_NO_PATH) add_ranges(event, call->ranges);
    return event;
}

static void forget_names(void) {
    while (cache.names.count) free(cache.names.items[--cache.names.count]);
    xp_map_clear(&cache.name_indexes);
}

static const char *plain_name(const char *name) {
    if (!name) return "(unnamed kernel)";
    uint64_t key = xp_text_hash(xp_text_of(name));
    uint32_t index = xp_map_get(&cache.name_indexes, key);
    if (index == XP_NONE) {
        if (cache.names.count == MAX_NAMES) forget_names();
        index = (uint32_t)cache.names.count;
        if (!xp_vec_reserve(&cache.names, index + 1) || !xp_map_put(&cache.name_indexes, key, index)) return name;
        cache.names.items[cache.names.count++] = xp_demangle(name);
    }
    return cache.names.items[index] ? cache.names.items[index] : name;
}

static void record_kernel(const xp_gpu_work *work) {
    const CUpti_ActivityKernel9 *kernel = &work->kernel;
    xp_event event = begin(work, COMPUTE, plain_name(kernel->name));
    char details[256];
    int size =
        snprintf(details, sizeof details, "regs:%d static_shared:%d dynamic_shared:%d grid:%d,%d,%d block:%d,%d,%d",
                 kernel->registersPerThread, kernel->staticSharedMemory, kernel->dynamicSharedMemory, kernel->gridX,
                 kernel->gridY, kernel->gridZ, kernel->blockX, kernel->blockY, kernel->blockZ);
    double occupancy = xp_gpu_occupancy(kernel);
    int parts = (int)(occupancy * 10000 + 0.5); /* by hand, since the job's locale may write 12,5 */
    if (occupancy >= 0) {
        snprintf(details + size, sizeof details - (size_t)size, " occ_pct:%d.%04d", parts / 10000, parts % 10000);
        xp_arg_double(event, "theoretical_occupancy_pct", occupancy);
    }
    xp_arg_string(event, "kernel_details", details);
}

static const char *memory_name(unsigned kind) {
    static const char *const names[] = {
        [CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN] = "unknown",
        [CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE] = "pageable",
        [CUPTI_ACTIVITY_MEMORY_KIND_PINNED] = "pinned",
        [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE] = "device",
        [CUPTI_ACTIVITY_MEMORY_KIND_ARRAY] = "array",
        [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED] = "managed",
        [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC] = "device_static",
        [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC] = "managed_static",
    };
    return names[kind < XP_COUNT(names) ? kind : 0];
}

/* An array is in the device's memory. */
static activity direction_of(unsigned kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return H2D;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return D2H;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA: return D2D;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return P2P;
    default: return OTHER_COPY;
    }
}

_Static_assert(offsetof(CUpti_ActivityMemcpy5, bytes) == offsetof(CUpti_ActivityMemcpyPtoP4, bytes),
               "the two kinds of copy begin alike");

static void record_copy(const xp_gpu_work *work, uint32_t destination) {
    const CUpti_ActivityMemcpy5 *copy = &work->copy;
    activity direction = direction_of(copy->copyKind);
    char details[160];
    snprintf(details, sizeof details, "kind_src:%s kind_dst:%s size:%" PRIu64 " dest:%" PRIu32 " async:%d",
             memory_name(copy->srcKind), memory_name(copy->dstKind), copy->bytes, destination,
             (copy->flags & CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC) != 0);
    xp_arg_string(begin(work, direction, activity_names[direction]), "memcpy_details", details);
}

static void record_fill(const xp_gpu_work *work) {
    char details[96];
    snprintf(details, sizeof details, "kind:%s num_bytes:%" PRIu64 " async:%d", memory_name(work->fill.memoryKind),
             work->fill.bytes, (work->fill.flags & CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC) != 0);
    xp_arg_string(begin(work, FILL, activity_names[FILL]), "Memset_details", details);
}

void xp_work_record(const xp_gpu_work *work) {
    xp_source_hold(XP_GPU_EVENT_BYTES);
    switch (work->kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY: record_copy(work, work->device); break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2: record_copy(work, work->peer_copy.dstDeviceId); break;
    case CUPTI_ACTIVITY_KIND_MEMSET: record_fill(work); break;
    default: record_kernel(work);
    }
    xp_source_show();
}

void xp_work_end(void) {
    forget_names();
    free((void *)cache.names.items);
    xp_map_free(&cache.name_indexes);
    xp_buffer_free(&cache.path);
    xp_buffer_free(&cache.op);
    memset(&cache, 0, sizeof cache);
}
