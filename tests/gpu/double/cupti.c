/* libcupti's tracing. */
#include "tests/gpu/double/double.h"

#include <dlfcn.h>
#include <pthread.h>

enum { MOST_BUFFERS = 4096 };

typedef struct {
    uint8_t *bytes;
    size_t size, used, room; /* the last is in records */
    uint64_t finished_at;
} buffer;

static struct {
    pthread_mutex_t lock;
    CUpti_CallbackFunc subscriber;
    bool hears[CUPTI_DRIVER_TRACE_CBID_SIZE], records[CUPTI_ACTIVITY_KIND_COUNT];
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    buffer buffers[MOST_BUFFERS];
    size_t buffer_count, dropped;
} all = {.lock = PTHREAD_MUTEX_INITIALIZER};

#define LOCKED(...) (pthread_mutex_lock(&all.lock), (__VA_ARGS__), pthread_mutex_unlock(&all.lock), CUPTI_SUCCESS)

static void *real_library;

static void load_real_library(void) { insist(real_library = dlopen(REAL_CUPTI, RTLD_NOW)); }

void *double_real(const char *function) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_real_library);
    return dlsym(real_library, function);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t size, CUpti_Activity **record) {
    return REAL(cuptiActivityGetNextRecord)(bytes, size, record);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    return REAL(cuptiGetCallbackName)(domain, id, name);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **name) {
    return REAL(cuptiGetResultString)(result, name);
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    MAY_FAIL();
    *timestamp = double_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
    double_has_system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetThreadIdType(CUpti_ActivityThreadIdType *type) {
    *type = double_has_system_thread_ids ? CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM : CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT;
    return CUPTI_SUCCESS;
}

/* From the driver */

static void append(const CUpti_Activity *record, size_t size, uint64_t end) {
    buffer *last = all.buffer_count ? &all.buffers[all.buffer_count - 1] : NULL;
    if (!last || !last->room || last->used + size > last->size) {
        insist(all.request && all.buffer_count < MOST_BUFFERS);
        last = &all.buffers[all.buffer_count];
        *last = (buffer){0};
        all.request(&last->bytes, &last->size, &last->room);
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
    double_attached = &tool;
}

/* Callbacks */

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *context) {
    (void)context;
    MAY_FAIL();
    pthread_mutex_lock(&all.lock);
    bool is_free = !all.subscriber;
    if (is_free) all.subscriber = callback;
    pthread_mutex_unlock(&all.lock);
    *handle = (CUpti_SubscriberHandle)callback;
    return is_free ? CUPTI_SUCCESS : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    MAY_FAIL();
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
    return LOCKED(insist(!all.buffer_count), all.request = request, all.complete = complete);
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    MAY_FAIL();
    return LOCKED(all.records[kind] = true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    MAY_FAIL();
    return LOCKED(all.records[kind] = false);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped) {
    (void)context, (void)stream;
    return LOCKED(*dropped = all.dropped, all.dropped = 0);
}

static void blank_unfinished_kernels(const buffer *one, uint64_t now) {
    for (CUpti_Activity *at = NULL; cuptiActivityGetNextRecord(one->bytes, one->used, &at) == CUPTI_SUCCESS;) {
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
        all.complete(NULL, 0, one.bytes, one.size, one.used);
    }
    all.buffer_count = kept;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    MAY_FAIL();
    return LOCKED(flush(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
}

/* For tests: whether a profiler that started now would find CUPTI as if nobody had used it. */
bool double_is_pristine(void) {
    pthread_mutex_lock(&all.lock);
    bool is_pristine = !all.buffer_count && !memchr(all.records, true, sizeof all.records) &&
                       !memchr(all.hears, true, sizeof all.hears) && !double_has_system_thread_ids;
    pthread_mutex_unlock(&all.lock);
    return is_pristine;
}
