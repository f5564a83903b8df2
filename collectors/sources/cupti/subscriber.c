#include "collectors/sources/cupti/subscriber.h"

#include <stdatomic.h>

/* Older headers lack these. */
enum { ALL_SYNC_RECORDS = 16, THREAD_ID_TYPE = 21 };

typedef struct {
    size_t size;
    const char *name;
    char *other_name;
    size_t other_name_size;
    uint8_t allows_peers, padding[7];
} subscriber_attributes;

#if CUPTI_API_VERSION >= 130500
_Static_assert(ALL_SYNC_RECORDS == (int)CUPTI_ACTIVITY_ATTR_ENABLE_ALL_SYNC_RECORDS, "as in the header");
_Static_assert(THREAD_ID_TYPE == (int)CUPTI_ACTIVITY_ATTR_THREAD_ID_TYPE, "as in the header");
_Static_assert(sizeof(subscriber_attributes) == CUpti_SubscriberParams_STRUCT_SIZE, "as in the header");
_Static_assert(offsetof(subscriber_attributes, allows_peers) ==
                   offsetof(CUpti_SubscriberParams, allowMultipleSubscribers),
               "as in the header");
#endif

static _Atomic(CUpti_SubscriberHandle) own;
static atomic_bool has_peers;
static CUpti_ActivityThreadIdType former_thread_ids;
static const xp_buffer_source *_Atomic buffers;

CUpti_SubscriberHandle xp_subscriber(void) { return own; }

static bool is_taken(CUptiResult result) {
    return result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED || result == CUPTI_ERROR_NOT_COMPATIBLE;
}

/* One use of a _v2 activity call, even to ask whether there are peers, makes CUPTI refuse the plain calls from then on,
 * to us and to the frameworks' profilers. So the _v2 calls are used only once the plain subscription is refused. */
bool xp_subscribe(CUpti_CallbackFunc callback, bool may_share, xp_error *err) {
    CUpti_SubscriberHandle handle = NULL;
    subscriber_attributes attributes = {sizeof attributes, "xplainer", .allows_peers = true};
    CUptiResult result = xp_cupti_api.Subscribe(&handle, callback, NULL);
    has_peers = false;
    if (is_taken(result) && xp_cupti_version >= XP_CUPTI_13_3) {
        result = xp_cupti_api.Subscribe_v2(&handle, callback, NULL, &attributes);
        has_peers = result == CUPTI_SUCCESS;
    }
    own = result == CUPTI_SUCCESS ? handle : NULL;
    if (!is_taken(result)) return xp_cupti_check(result, "cuptiSubscribe", err);
    return may_share || xp_fail(err, XP_INVALID, "another profiler holds CUPTI, so they are left to it");
}

static bool set_thread_ids(CUpti_ActivityThreadIdType type, xp_error *err) {
    if (!has_peers) return xp_cupti_call(err, SetThreadIdType, type);
    return xp_cupti_call(err, ActivitySetAttribute_v2, own, THREAD_ID_TYPE, &(size_t){sizeof type}, &type);
}

/* A loop that polls an event would otherwise fill the buffers with a record for each turn. */
static void record_queries(uint8_t on) {
    if (has_peers) xp_cupti_api.ActivitySetAttribute_v2(own, ALL_SYNC_RECORDS, &(size_t){sizeof on}, &on);
    else if (xp_cupti_api.ActivityEnableAllSyncRecords) xp_cupti_api.ActivityEnableAllSyncRecords(on);
}

void xp_subscriber_configure(void) {
    former_thread_ids = CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    if (!has_peers) xp_cupti_api.GetThreadIdType(&former_thread_ids);
    xp_error err;
    if (!set_thread_ids(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM, &err))
        xp_gpu_warn("CUDA's calls are on lines of their own, and kernels lack their NVTX ranges: %s.", err.message);
    record_queries(false);
}

/* Finalising CUPTI would be tidier, but can crash any thread that is in CUDA meanwhile. */
void xp_unsubscribe(void) {
    xp_error ignored;
    set_thread_ids(former_thread_ids, &ignored);
    record_queries(true);
    if (own) xp_cupti_api.Unsubscribe(own);
    own = NULL;
}

static void give(uint8_t **bytes, size_t *size, size_t *max_records) { buffers->give(bytes, size, max_records); }

static void give_v2(uint8_t **bytes, size_t *size, size_t *max_records, void *details) {
    (void)details;
    buffers->give(bytes, size, max_records);
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t used) {
    (void)context, (void)stream, (void)size;
    buffers->take_back(bytes, used);
}

static void take_back_v2(uint8_t *bytes, size_t size, size_t used, void *details) {
    (void)size, (void)details;
    buffers->take_back(bytes, used);
}

bool xp_cupti_offer_buffers(const xp_buffer_source *source, xp_error *err) {
    buffers = source;
    if (has_peers) return xp_cupti_call(err, ActivityRegisterCallbacks_v2, own, give_v2, take_back_v2);
    return xp_cupti_call(err, ActivityRegisterCallbacks, give, take_back);
}

bool xp_cupti_enable(CUpti_ActivityKind kind, xp_error *err) {
    return has_peers ? xp_cupti_call(err, ActivityEnable_v2, own, kind, NULL)
                     : xp_cupti_call(err, ActivityEnable, kind);
}

void xp_cupti_disable(CUpti_ActivityKind kind) {
    if (has_peers) xp_cupti_api.ActivityDisable_v2(own, kind, NULL);
    else xp_cupti_api.ActivityDisable(kind);
}

void xp_cupti_silence(bool is_runtime, CUpti_CallbackId id) {
    CUptiResult (*alone)(CUpti_CallbackId, uint8_t) =
        is_runtime ? xp_cupti_api.ActivityEnableRuntimeApi : xp_cupti_api.ActivityEnableDriverApi;
    CUptiResult (*shared)(CUpti_SubscriberHandle, CUpti_CallbackId, uint8_t) =
        is_runtime ? xp_cupti_api.ActivityEnableRuntimeApi_v2 : xp_cupti_api.ActivityEnableDriverApi_v2;
    if (has_peers && shared) shared(own, id, false);
    if (!has_peers && alone) alone(id, false);
}

CUptiResult xp_cupti_timestamp(uint64_t *timestamp) {
    return has_peers ? xp_cupti_api.GetTimestamp_v2(own, timestamp) : xp_cupti_api.GetTimestamp(timestamp);
}

size_t xp_cupti_dropped_count(void) {
    size_t count = 0;
    if (!has_peers) xp_cupti_api.ActivityGetNumDroppedRecords(NULL, 0, &count);
    else if (xp_cupti_api.ActivityGetNumDroppedRecords_v2)
        xp_cupti_api.ActivityGetNumDroppedRecords_v2(own, NULL, 0, &count);
    return count;
}

bool xp_cupti_walk(uint8_t *buffer, size_t size, void (*visit)(const CUpti_Activity *record)) {
    for (CUpti_Activity *record = NULL;;) {
        CUptiResult result = has_peers ? xp_cupti_api.ActivityGetNextRecord_v2(own, buffer, size, &record)
                                       : xp_cupti_api.ActivityGetNextRecord(buffer, size, &record);
        if (result != CUPTI_SUCCESS) return result == CUPTI_ERROR_MAX_LIMIT_REACHED;
        visit(record);
    }
}
