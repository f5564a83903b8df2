/* libcupti's tracing. */
#include "tests/gpu/double/double.h"

#include <dlfcn.h>
#include <pthread.h>

enum { MAX_BUFFERS = 4096 };

typedef struct {
    uint8_t *bytes;
    size_t size, used, room; /* the last is in records */
    uint64_t finished_at;
    pthread_t thread;
} buffer;

static struct {
    pthread_mutex_t lock;
    CUpti_CallbackFunc subscriber;
    bool hears[CUPTI_DRIVER_TRACE_CBID_SIZE], records[CUPTI_ACTIVITY_KIND_COUNT];
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    void (*request_v2)(uint8_t **, size_t *, size_t *, void *);
    void (*complete_v2)(uint8_t *, size_t, size_t, void *);
    buffer buffers[MAX_BUFFERS];
    size_t buffer_count, dropped;
    _Atomic size_t record_count;
} all = {.lock = PTHREAD_MUTEX_INITIALIZER};

#define LOCKED(...) (pthread_mutex_lock(&all.lock), (__VA_ARGS__), pthread_mutex_unlock(&all.lock), CUPTI_SUCCESS)

static uint32_t version(void) {
    const char *posed = getenv("DOUBLE_VERSION");
    return posed ? (uint32_t)strtoul(posed, NULL, 10) : CUPTI_API_VERSION;
}

static bool has_peer(void) { return getenv("DOUBLE_PEER"); }

/* The two sets of calls do not mix. */
static _Atomic bool has_used_second_set;

#define FIRST_SET()                                                                                                    \
    do {                                                                                                               \
        MAY_FAIL();                                                                                                    \
        if (has_used_second_set) return CUPTI_ERROR_NOT_COMPATIBLE;                                                    \
        if (has_peer()) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;                                         \
    } while (0)
#define SECOND_SET(handle) insist(version() >= 130300 && has_peer() && (handle) == (CUpti_SubscriberHandle) & all)

static void *real_library;

static void load_real_library(void) { insist(real_library = dlopen(REAL_CUPTI, RTLD_NOW)); }

void *double_real(const char *function) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_real_library);
    return dlsym(real_library, function);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t size, CUpti_Activity **record) {
    FIRST_SET();
    return REAL(cuptiActivityGetNextRecord)(bytes, size, record);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    return REAL(cuptiGetCallbackName)(domain, id, name);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **name) {
    return REAL(cuptiGetResultString)(result, name);
}

CUptiResult cuptiGetVersion(uint32_t *number) {
    *number = version();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    FIRST_SET();
    *timestamp = double_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
    FIRST_SET();
    double_has_system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetThreadIdType(CUpti_ActivityThreadIdType *type) {
    *type = double_has_system_thread_ids ? CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM : CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    return CUPTI_SUCCESS;
}

/* From the driver */

/* From CUDA 13.0 each thread has its own. */
static buffer *last_buffer(void) {
    bool is_by_thread = version() >= 130000;
    for (size_t i = all.buffer_count; i--;)
        if (!is_by_thread || pthread_equal(all.buffers[i].thread, pthread_self())) return &all.buffers[i];
    return NULL;
}

static void append(const CUpti_Activity *record, size_t size, uint64_t end) {
    buffer *last = last_buffer();
    all.record_count++;
    if (!last || !last->room || last->used + size > last->size) {
        insist((all.request || all.request_v2) && all.buffer_count < MAX_BUFFERS);
        last = &all.buffers[all.buffer_count];
        *last = (buffer){.thread = pthread_self()};
        if (has_peer()) all.request_v2(&last->bytes, &last->size, &last->room, NULL);
        else all.request(&last->bytes, &last->size, &last->room);
        insist(last->bytes || version() >= 27); /* a refusal can crash it before CUDA 12.9 */
        all.dropped += !last->bytes;
        if (!last->bytes) return;
        insist((uintptr_t)last->bytes % ACTIVITY_RECORD_ALIGNMENT == 0 && last->size >= size);
        if (!last->room) last->room = SIZE_MAX;
        all.buffer_count++;
    }
    memcpy(last->bytes + last->used, record, size);
    last->used += size;
    last->room--;
    if (end > last->finished_at) last->finished_at = end;
}

static void record(const void *given, size_t size, uint64_t end) {
    const CUpti_Activity *activity = given;
    pthread_mutex_lock(&all.lock);
    if (all.records[activity->kind]) append(activity, size, end);
    pthread_mutex_unlock(&all.lock);
}

static void call(CUpti_CallbackId id, CUpti_CallbackData *data) {
    pthread_mutex_lock(&all.lock);
    CUpti_CallbackFunc subscriber = all.hears[id] ? all.subscriber : NULL;
    pthread_mutex_unlock(&all.lock);
    if (subscriber) subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, data);
}

__attribute__((constructor)) static void attach(void) {
    static const double_tool tool = {record, call, double_measure};
    all.dropped = getenv("DOUBLE_AFTER_XLA") != NULL;
    double_attached = &tool;
}

/* Callbacks */

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *context) {
    (void)context;
    MAY_FAIL();
    if (has_peer()) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    pthread_mutex_lock(&all.lock);
    bool is_free = !all.subscriber;
    if (is_free) all.subscriber = callback;
    pthread_mutex_unlock(&all.lock);
    *handle = (CUpti_SubscriberHandle)callback;
    return is_free ? CUPTI_SUCCESS : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    MAY_FAIL();
    if (has_peer()) return LOCKED(SECOND_SET(handle), insist(!all.buffer_count));
    return LOCKED(insist((void *)handle == (void *)all.subscriber), all.subscriber = NULL,
                  memset(all.hears, 0, sizeof all.hears));
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    return LOCKED(insist((void *)handle == (void *)all.subscriber),
                  all.hears[domain == CUPTI_CB_DOMAIN_DRIVER_API ? id : 0] = enable);
}

/* Activity */

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    FIRST_SET();
    return LOCKED(insist(!all.buffer_count || complete == all.complete), all.request = request,
                  all.complete = complete);
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    FIRST_SET();
    return LOCKED(all.records[kind] = true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    FIRST_SET();
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && version() < 130000) insist(double_is_idle()); /* or deadlock */
    return LOCKED(all.records[kind] = false);
}

CUptiResult cuptiActivityEnableAllSyncRecords(uint8_t enable) {
    FIRST_SET();
    double_records_queries = enable;
    return CUPTI_SUCCESS;
}

/* It checks the rule, and keeps its clock. */
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    FIRST_SET();
    return LOCKED(insist(clock && !memchr(all.records, true, sizeof all.records)));
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped) {
    (void)context, (void)stream;
    FIRST_SET();
    return LOCKED(*dropped = all.dropped, all.dropped = 0);
}

static void blank_unfinished_kernels(const buffer *one, uint64_t now) {
    for (CUpti_Activity *at = NULL; REAL(cuptiActivityGetNextRecord)(one->bytes, one->used, &at) == CUPTI_SUCCESS;) {
        kernel_record *kernel = (kernel_record *)at;
        if (at->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->end > now) kernel->start = kernel->end = 0;
    }
}

static void flush(bool is_forced) {
    uint64_t now = double_now();
    size_t kept = 0;
    for (size_t i = 0; i < all.buffer_count; i++) {
        buffer one = all.buffers[i];
        if (one.finished_at > now && !is_forced) {
            all.buffers[kept++] = one;
            continue;
        }
        if (one.finished_at > now) blank_unfinished_kernels(&one, now);
        if (has_peer()) all.complete_v2(one.bytes, one.size, one.used, NULL);
        else all.complete(NULL, 0, one.bytes, one.size, one.used);
    }
    all.buffer_count = kept;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    MAY_FAIL();
    bool is_forced = flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    return LOCKED(insist(!is_forced || !has_peer() || all.buffer_count), flush(is_forced)); /* it spoils the peer's */
}

/* The calls of CUDA 13.3, whose types these headers lack */

enum { SUBSCRIBER_STATE = 12, ALL_SYNC_RECORDS = 16, THREAD_ID_TYPE = 21 };

#if CUPTI_API_VERSION >= 130000
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *context,
                              CUpti_SubscriberParams *attributes) {
    enum { ALLOWS_PEERS_AT = 32 };
    (void)callback, (void)context;
    if (all.subscriber) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *handle = (CUpti_SubscriberHandle)&all;
    SECOND_SET(*handle);
    insist(attributes->structSize > ALLOWS_PEERS_AT && ((const uint8_t *)attributes)[ALLOWS_PEERS_AT] == 1);
    return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiActivityGetAttribute_v2(CUpti_SubscriberHandle handle, int attribute, const size_t *size,
                                         uint8_t *value) {
    enum { ALLOWED = 1, UNDECIDED = 2 };
    insist(version() >= 130300 && !handle && attribute == SUBSCRIBER_STATE && *size == 1);
    has_used_second_set = true;
    *value = has_peer() ? ALLOWED : UNDECIDED;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute_v2(CUpti_SubscriberHandle handle, int attribute, const size_t *size,
                                         const uint8_t *value) {
    SECOND_SET(handle);
    insist(attribute == THREAD_ID_TYPE ? *size == sizeof(CUpti_ActivityThreadIdType) : attribute == ALL_SYNC_RECORDS);
    if (attribute == THREAD_ID_TYPE) double_has_system_thread_ids = *value == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    else double_records_queries = *value;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks_v2(CUpti_SubscriberHandle handle, __typeof__(all.request_v2) request,
                                              __typeof__(all.complete_v2) complete) {
    return LOCKED(SECOND_SET(handle), all.request_v2 = request, all.complete_v2 = complete);
}

CUptiResult cuptiActivityEnable_v2(CUpti_SubscriberHandle handle, CUpti_ActivityKind kind, const void *fields) {
    return LOCKED(SECOND_SET(handle), insist(!fields), all.records[kind] = true);
}

CUptiResult cuptiActivityDisable_v2(CUpti_SubscriberHandle handle, CUpti_ActivityKind kind, const void *fields) {
    return LOCKED(SECOND_SET(handle), insist(!fields), all.records[kind] = false);
}

CUptiResult cuptiActivityGetNextRecord_v2(CUpti_SubscriberHandle handle, uint8_t *bytes, size_t size,
                                          CUpti_Activity **record) {
    SECOND_SET(handle);
    return REAL(cuptiActivityGetNextRecord)(bytes, size, record);
}

CUptiResult cuptiGetTimestamp_v2(CUpti_SubscriberHandle handle, uint64_t *timestamp) {
    SECOND_SET(handle);
    *timestamp = double_now();
    return CUPTI_SUCCESS;
}

/* For tests: how many records it has made. */
size_t double_record_count(void) { return all.record_count; }

/* For tests: whether a profiler that started now would find CUPTI as if nobody had used it. */
bool double_is_pristine(void) {
    pthread_mutex_lock(&all.lock);
    bool is_pristine = !all.buffer_count && !memchr(all.records, true, sizeof all.records) &&
                       !memchr(all.hears, true, sizeof all.hears) && !double_has_system_thread_ids &&
                       double_records_queries;
    pthread_mutex_unlock(&all.lock);
    return is_pristine;
}
