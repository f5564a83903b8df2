/* Hardware counters for each kernel, by CUPTI's range profiler. It runs a kernel once for each pass that the counters
 * need, and waits for it. So launches take turns, and the profiler runs only around those that can bear this. */
#include "collectors/sources/cupti/metrics.h"
#include "collectors/sources/source_api.h"

#if XP_HAS_METRICS

#include "base/vec.h"
#include "collectors/buffer/clock.h"
#include "collectors/sources/cupti/measured_times.h"
#include "proto/communication_kernels.h"

#include <math.h>
#include <pthread.h>

/* Not a stream's id. XProf does not draw a line whose name starts as this one's does. */
#define LINE_ID (INT64_C(1) << 32)
#define LINE_NAME "counters_by_kernel"

typedef struct {
    CUcontext context;
    int gpu;
    CUpti_RangeProfiler_Object *profiler;
    xp_meter meter;
} gpu_state;

static struct {
    pthread_mutex_t lock; /* a launch holds it from its entry to its exit */
    xp_metrics metrics;   /* none once it has stopped or failed */
    XP_VEC(gpu_state) gpu_states;
    gpu_state *measuring;
    int64_t launched_ns, ended_ns; /* the second is 0 until the kernel has been measured */
} all = {.lock = PTHREAD_MUTEX_INITIALIZER};

static CUpti_SubscriberHandle listener;
static _Thread_local unsigned depth; /* of launches: the profiler may make its own, while this thread has the lock */
static _Thread_local bool has_lock;

static const CUpti_CallbackId launches[] = {
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
    CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz,
};

/* Each GPU's profiler */

static bool open_meter(gpu_state *own, xp_error *err) {
    CUpti_Profiler_GetCounterAvailability_Params available =
        XP_PARAMS(CUpti_Profiler_GetCounterAvailability_Params, pCounterAvailabilityImage, .ctx = own->context);
    if (!xp_cupti_call(err, ProfilerGetCounterAvailability, &available)) return false;
    uint8_t *image = calloc(1, available.counterAvailabilityImageSize);
    if (!image) return xp_fail_memory(err);
    available.pCounterAvailabilityImage = image;
    bool ok = xp_cupti_call(err, ProfilerGetCounterAvailability, &available);
    if (ok) ok = xp_meter_open(&own->meter, all.metrics, CUPTI_PROFILER_TYPE_RANGE_PROFILER, own->gpu, image, err);
    free(image);
    return ok;
}

static bool open_gpu_state(gpu_state *own, xp_error *err) {
    CUpti_RangeProfiler_Enable_Params enable =
        XP_PARAMS(CUpti_RangeProfiler_Enable_Params, pRangeProfilerObject, .ctx = own->context);
    if (xp_cu.CtxGetDevice(&own->gpu) != CUDA_SUCCESS) return xp_fail(err, XP_IO, "cuCtxGetDevice failed");
    if (!xp_metrics_prepare(err)) return false;
    if (!open_meter(own, err)) return false;
    if (!xp_cupti_call(err, RangeProfilerEnable, &enable)) return false;
    own->profiler = enable.pRangeProfilerObject;
    CUpti_RangeProfiler_GetCounterDataSize_Params size =
        XP_PARAMS(CUpti_RangeProfiler_GetCounterDataSize_Params, counterDataSize, .pRangeProfilerObject = own->profiler,
                  .pMetricNames = own->meter.metrics, .numMetrics = own->meter.count, .maxNumOfRanges = 1,
                  .maxNumRangeTreeNodes = 1);
    if (!xp_cupti_call(err, RangeProfilerGetCounterDataSize, &size)) return false;
    own->meter.image_size = size.counterDataSize;
    return (own->meter.image = calloc(1, size.counterDataSize)) || xp_fail_memory(err);
}

static gpu_state *gpu_state_for(CUcontext context, xp_error *err) {
    for (size_t i = 0; i < all.gpu_states.count; i++)
        if (all.gpu_states.items[i].context == context) return &all.gpu_states.items[i];
    if (!xp_vec_push(&all.gpu_states, (gpu_state){.context = context})) {
        xp_fail_memory(err);
        return NULL;
    }
    return open_gpu_state(xp_vec_last(&all.gpu_states), err) ? xp_vec_last(&all.gpu_states) : NULL;
}

/* With NULL, all of them. */
static void close_gpu_states(CUcontext context) {
    for (size_t i = all.gpu_states.count; i--;) {
        gpu_state *own = &all.gpu_states.items[i];
        if (context && own->context != context) continue;
        if (own->profiler)
            xp_cupti_api.RangeProfilerDisable(&XP_PARAMS(CUpti_RangeProfiler_Disable_Params, pRangeProfilerObject,
                                                         .pRangeProfilerObject = own->profiler));
        xp_meter_close(&own->meter);
        *own = all.gpu_states.items[--all.gpu_states.count];
    }
}

/* One kernel */

static bool begin_measuring(gpu_state *own, xp_error *err) {
    const xp_meter *meter = &own->meter;
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params image = XP_PARAMS(
        CUpti_RangeProfiler_CounterDataImage_Initialize_Params, pCounterData, .pRangeProfilerObject = own->profiler,
        .counterDataSize = meter->image_size, .pCounterData = meter->image);
    CUpti_RangeProfiler_SetConfig_Params config =
        XP_PARAMS(CUpti_RangeProfiler_SetConfig_Params, targetNestingLevel, .pRangeProfilerObject = own->profiler,
                  .configSize = meter->config_size, .pConfig = meter->config, .counterDataImageSize = meter->image_size,
                  .pCounterDataImage = meter->image, .range = CUPTI_AutoRange, .replayMode = CUPTI_KernelReplay,
                  .maxRangesPerPass = 1, .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1);
    if (!xp_cupti_call(err, RangeProfilerCounterDataImageInitialize, &image)) return false;
    if (!xp_cupti_call(err, RangeProfilerSetConfig, &config)) return false;
    return xp_cupti_call(
        err, RangeProfilerStart,
        &XP_PARAMS(CUpti_RangeProfiler_Start_Params, pRangeProfilerObject, .pRangeProfilerObject = own->profiler));
}

static void record(const gpu_state *own, const char *name, const double *values) {
    char *plain = xp_demangle(name);
    xp_track_id track = xp_track_find(own->gpu, LINE_ID, LINE_NAME);
    all.ended_ns = all.launched_ns + (values[0] > 0 && values[0] < 1e15 ? (int64_t)values[0] : 0);
    xp_source_hold(XP_GPU_EVENT_BYTES);
    xp_event event =
        track ? xp_source_span(XP_SOURCE_DEVICE, track, plain ? plain : name, all.launched_ns, all.ended_ns) : 0;
    for (size_t i = 1; i < own->meter.count; i++)
        if (isfinite(values[i])) xp_arg_double(event, own->meter.units[i], values[i]);
    xp_source_show();
    free(plain);
}

/* A launch that failed leaves no range. */
static bool end_measuring(gpu_state *own, const char *name, xp_error *err) {
    CUpti_RangeProfiler_GetCounterDataInfo_Params found =
        XP_PARAMS(CUpti_RangeProfiler_GetCounterDataInfo_Params, numTotalRanges, .pCounterDataImage = own->meter.image,
                  .counterDataImageSize = own->meter.image_size);
    double values[XP_MAX_METRICS] = {0};
    CUpti_RangeProfiler_Stop_Params stop =
        XP_PARAMS(CUpti_RangeProfiler_Stop_Params, isAllPassSubmitted, .pRangeProfilerObject = own->profiler);
    CUpti_RangeProfiler_DecodeData_Params decode =
        XP_PARAMS(CUpti_RangeProfiler_DecodeData_Params, numOfRangeDropped, .pRangeProfilerObject = own->profiler);
    if (!xp_cupti_call(err, RangeProfilerStop, &stop)) return false;
    if (!xp_cupti_call(err, RangeProfilerDecodeData, &decode)) return false;
    if (!xp_cupti_call(err, RangeProfilerGetCounterDataInfo, &found)) return false;
    if (!found.numTotalRanges) return true;
    if (!xp_meter_read(&own->meter, 0, values, err)) return false;
    record(own, name, values);
    return true;
}

/* Launches */

static CUstream or_own(CUstream stream) { return stream ? stream : CU_STREAM_PER_THREAD; }

/* False if it launches a graph. */
static bool find_stream(CUpti_CallbackId id, const void *given, CUstream *stream) {
#define ARGUMENTS(function) ((const function##_params *)given)
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel: *stream = ARGUMENTS(cuLaunchKernel)->hStream; break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz: *stream = or_own(ARGUMENTS(cuLaunchKernel_ptsz)->hStream); break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
        if (!ARGUMENTS(cuLaunchKernelEx)->config) return false;
        *stream = ARGUMENTS(cuLaunchKernelEx)->config->hStream;
        if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz) *stream = or_own(*stream);
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
        *stream = ARGUMENTS(cuLaunchCooperativeKernel)->hStream;
        break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
        *stream = or_own(ARGUMENTS(cuLaunchCooperativeKernel_ptsz)->hStream);
        break;
    default: return false;
    }
    return true;
}

/* A collective that ran twice would wait for ever for its peers. A kernel that joins a graph does not run at all. */
static bool can_be_measured(CUpti_CallbackId id, const CUpti_CallbackData *call) {
    CUstream stream;
    CUstreamCaptureStatus status;
    return call->context && find_stream(id, call->functionParams, &stream) && call->symbolName &&
           !xp_is_communication_kernel(xp_text_of(call->symbolName)) &&
           xp_cu.StreamIsCapturing(stream, &status) == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_NONE;
}

static void give_up(const xp_error *why) {
    xp_metrics_warn(why);
    all.metrics = XP_NO_METRICS;
    close_gpu_states(NULL);
}

static void unlock(void) {
    has_lock = false;
    pthread_mutex_unlock(&all.lock);
}

static void lock(void) {
    pthread_mutex_lock(&all.lock);
    has_lock = true;
    depth = 0;
}

/* Once we have stopped, the exit may never be told, so the lock must not be kept. */
static void enter(CUpti_CallbackId id, const CUpti_CallbackData *call) {
    lock();
    if (all.metrics && can_be_measured(id, call)) {
        xp_error err;
        gpu_state *own = gpu_state_for(call->context, &err);
        if (own && begin_measuring(own, &err)) all.measuring = own;
        else give_up(&err);
        if (all.measuring) xp_measured_times_begin(call->correlationId);
        all.launched_ns = xp_clock_ns(CLOCK_MONOTONIC);
        all.ended_ns = 0;
    }
    if (!all.metrics) unlock();
}

static void leave(const CUpti_CallbackData *call) {
    xp_error err;
    const char *name = call->symbolName ? call->symbolName : "(unnamed kernel)";
    if (all.measuring && !end_measuring(all.measuring, name, &err)) give_up(&err);
    if (all.measuring) xp_measured_times_end(all.launched_ns, all.ended_ns);
    all.measuring = NULL;
    unlock();
}

void CUPTIAPI xp_kernel_metrics_on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                        const void *data) {
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && !has_lock) {
        lock();
        close_gpu_states(((const CUpti_ResourceData *)data)->context);
        unlock();
    }
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
    const CUpti_CallbackData *call = data;
    bool is_entry = call->callbackSite == CUPTI_API_ENTER;
    if (is_entry && !has_lock) enter(id, call);
    else if (is_entry) depth++;
    else if (has_lock && depth) depth--;
    else if (has_lock) leave(call);
}

static bool listen(bool on, xp_error *err) {
    bool ok = xp_cupti_call(err, EnableCallback, on, listener, CUPTI_CB_DOMAIN_RESOURCE,
                            CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    for (size_t i = 0; i < XP_COUNT(launches); i++)
        ok = xp_cupti_call(err, EnableCallback, on, listener, CUPTI_CB_DOMAIN_DRIVER_API, launches[i]) && ok;
    return ok;
}

/* The rest waits for the first launch, since this may be within cuInit. */
void xp_kernel_metrics_start(xp_metrics metrics, CUpti_SubscriberHandle subscriber) {
    xp_error err;
    listener = subscriber;
    bool ok = subscriber || xp_fail(&err, XP_IO, "a framework's profiler has run, and has kept CUPTI's callbacks");
    if (ok) ok = xp_load_metrics(&err);
    if (ok) ok = listen(true, &err);
    if (!ok) xp_metrics_warn(&err);
    lock();
    all.metrics = ok ? metrics : XP_NO_METRICS;
    unlock();
}

void xp_kernel_metrics_stop(void) {
    if (!listener) return;
    lock();
    all.metrics = XP_NO_METRICS;
    close_gpu_states(NULL);
    unlock();
    xp_error ignored;
    listen(false, &ignored);
    listener = NULL;
}

#endif
