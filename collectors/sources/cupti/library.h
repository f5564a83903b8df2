/* library.h: the functions of CUDA's driver and of CUPTI, found at run time, with the types of NVIDIA's headers. */
#pragma once

#include "base/error.h"

#include <cupti.h>

/* Hardware counters by these interfaces came with CUDA 12.6 update 2. */
#if __has_include(<cupti_range_profiler.h>)
#define XP_HAS_METRICS 1
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#else
#define XP_HAS_METRICS 0
#endif

// clang-format off
#define XP_DRIVER_FUNCTIONS(X) \
    X(CtxGetCurrent) X(CtxGetDevice) X(DeviceGet) X(DeviceGetAttribute) X(DeviceGetCount) X(DeviceGetName) \
    X(DeviceGetPCIBusId) X(DevicePrimaryCtxGetState) X(DeviceTotalMem_v2) X(DriverGetVersion) X(StreamIsCapturing)

#define XP_TRACING_FUNCTIONS(X) \
    X(ActivityDisable) X(ActivityEnable) X(ActivityFlushAll) X(ActivityGetNextRecord) X(ActivityGetNumDroppedRecords) \
    X(ActivityRegisterCallbacks) X(EnableCallback) X(GetCallbackName) X(GetResultString) X(GetThreadIdType) \
    X(GetTimestamp) X(GetVersion) X(SetThreadIdType) X(Subscribe) X(Unsubscribe)

#define XP_SHARING_FUNCTIONS(X) \
    X(Subscribe_v2) X(ActivitySetAttribute_v2) X(ActivityRegisterCallbacks_v2) \
    X(ActivityEnable_v2) X(ActivityDisable_v2) X(ActivityGetNextRecord_v2) X(GetTimestamp_v2)

#if XP_HAS_METRICS
#define XP_METRICS_FUNCTIONS(X) \
    X(DeviceGetChipName) X(ProfilerGetCounterAvailability) X(ProfilerInitialize) \
    X(ProfilerHostConfigAddMetrics) X(ProfilerHostDeinitialize) X(ProfilerHostEvaluateToGpuValues) \
    X(ProfilerHostGetConfigImage) X(ProfilerHostGetConfigImageSize) X(ProfilerHostGetNumOfPasses) \
    X(ProfilerHostInitialize) \
    X(RangeProfilerCounterDataImageInitialize) X(RangeProfilerDecodeData) X(RangeProfilerDisable) \
    X(RangeProfilerEnable) X(RangeProfilerGetCounterDataInfo) X(RangeProfilerGetCounterDataSize) \
    X(RangeProfilerSetConfig) X(RangeProfilerStart) X(RangeProfilerStop) \
    X(PmSamplingCounterDataGetSampleInfo) X(PmSamplingCounterDataImageInitialize) X(PmSamplingDecodeData) \
    X(PmSamplingDisable) X(PmSamplingEnable) X(PmSamplingGetCounterAvailability) X(PmSamplingGetCounterDataInfo) \
    X(PmSamplingGetCounterDataSize) X(PmSamplingSetConfig) X(PmSamplingStart) X(PmSamplingStop)
#else
#define XP_METRICS_FUNCTIONS(X)
#endif
// clang-format on

#define XP_DRIVER_MEMBER(name) __typeof__(&cu##name) name;   // NOLINT(bugprone-macro-parentheses)
#define XP_CUPTI_MEMBER(name) __typeof__(&cupti##name) name; // NOLINT(bugprone-macro-parentheses)

extern struct xp_driver_functions {
    XP_DRIVER_FUNCTIONS(XP_DRIVER_MEMBER)
} xp_cu;

extern struct xp_cupti_functions {
    XP_TRACING_FUNCTIONS(XP_CUPTI_MEMBER)
    XP_METRICS_FUNCTIONS(XP_CUPTI_MEMBER)
    /* NULL in early releases of CUDA 12. */
    CUptiResult (*ActivityEnableRuntimeApi)(CUpti_CallbackId call, uint8_t enable);
    CUptiResult (*ActivityEnableDriverApi)(CUpti_CallbackId call, uint8_t enable);
    CUptiResult (*ActivityEnableAllSyncRecords)(uint8_t enable);
    /* Only for CUDA 13.3 and later, where those not in XP_SHARING_FUNCTIONS may still be NULL. Older headers lack their
     * types. */
    CUptiResult (*Subscribe_v2)(CUpti_SubscriberHandle *own, CUpti_CallbackFunc callback, void *context,
                                void *attributes);
    CUptiResult (*ActivitySetAttribute_v2)(CUpti_SubscriberHandle own, int attribute, size_t *size, void *value);
    CUptiResult (*ActivityRegisterCallbacks_v2)(CUpti_SubscriberHandle own,
                                                void (*give)(uint8_t **, size_t *, size_t *, void *),
                                                void (*take_back)(uint8_t *, size_t, size_t, void *));
    CUptiResult (*ActivityEnable_v2)(CUpti_SubscriberHandle own, CUpti_ActivityKind kind, void *fields);
    CUptiResult (*ActivityDisable_v2)(CUpti_SubscriberHandle own, CUpti_ActivityKind kind, void *fields);
    CUptiResult (*ActivityEnableRuntimeApi_v2)(CUpti_SubscriberHandle own, CUpti_CallbackId call, uint8_t enable);
    CUptiResult (*ActivityEnableDriverApi_v2)(CUpti_SubscriberHandle own, CUpti_CallbackId call, uint8_t enable);
    CUptiResult (*ActivityGetNextRecord_v2)(CUpti_SubscriberHandle own, uint8_t *bytes, size_t size,
                                            CUpti_Activity **record);
    CUptiResult (*ActivityGetNumDroppedRecords_v2)(CUpti_SubscriberHandle own, CUcontext context, uint32_t stream,
                                                   size_t *count);
    CUptiResult (*GetTimestamp_v2)(CUpti_SubscriberHandle own, uint64_t *timestamp);
} xp_cupti_api;

/* As cuptiGetVersion counts. Set by xp_load_tracing. */
extern uint32_t xp_cupti_version;
enum { XP_CUPTI_13_0 = 130000, XP_CUPTI_13_3 = 130300 };

/* Each fills its part of those tables, once; one thread at a time may call. */
/* False if the program has not loaded the driver. */
bool xp_load_driver(void);
bool xp_load_tracing(xp_error *err);
/* After xp_load_tracing. */
bool xp_load_metrics(xp_error *err);

/* The code is XP_LIMIT if the cause is want of permission. */
bool xp_cupti_check(CUptiResult result, const char *function, xp_error *err);
#define xp_cupti_call(err, name, ...) xp_cupti_check(xp_cupti_api.name(__VA_ARGS__), "cupti" #name, err)

/* A kernel's name as its source has it, to be freed; NULL if it is plain already. After xp_load_tracing. */
char *xp_demangle(const char *name);

enum { XP_GPU_EVENT_BYTES = 4096 }; /* for xp_source_hold: more than an event takes, unless its name is very long */

void xp_gpu_warn(const char *format, ...) XP_PRINTF(1);
