/* Hardware counters over time, by CUPTI's PM sampling. The GPU takes the samples itself, and no kernel waits. */
#include "collectors/sources/cupti/metrics.h"

#if XP_HAS_METRICS

#include "collectors/buffer/clock.h"
#include "collectors/sources/cupti/clock.h"
#include "collectors/sources/cupti/devices.h"
#include "collectors/sources/source_api.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { HARDWARE_BYTES = 64 << 20, SAMPLES_AT_ONCE = 512, MAX_ROUNDS = 64 };

typedef struct {
    CUpti_PmSampling_Object *sampler;
    bool was_tried, is_running;
    xp_meter meter;
    size_t next_sample; /* in the meter's image */
} gpu_state;

static xp_metrics chosen;
static uint64_t interval_ns;
static gpu_state gpu_states[XP_MAX_GPUS];

static bool open_meter(gpu_state *own, int gpu, xp_error *err) {
    CUpti_PmSampling_GetCounterAvailability_Params available =
        XP_PARAMS(CUpti_PmSampling_GetCounterAvailability_Params, pCounterAvailabilityImage, .deviceIndex = gpu);
    if (!xp_cupti_call(err, PmSamplingGetCounterAvailability, &available)) return false;
    uint8_t *image = calloc(1, available.counterAvailabilityImageSize);
    if (!image) return xp_fail_memory(err);
    available.pCounterAvailabilityImage = image;
    bool ok = xp_cupti_call(err, PmSamplingGetCounterAvailability, &available);
    if (ok) ok = xp_meter_open(&own->meter, chosen, CUPTI_PROFILER_TYPE_PM_SAMPLING, gpu, image, err);
    free(image);
    return ok;
}

static bool set_trigger(const gpu_state *own, CUpti_PmSampling_TriggerMode trigger, xp_error *err) {
    return xp_cupti_call(err, PmSamplingSetConfig,
                         &XP_PARAMS(CUpti_PmSampling_SetConfig_Params, triggerMode, .pPmSamplingObject = own->sampler,
                                    .configSize = own->meter.config_size, .pConfig = own->meter.config,
                                    .hardwareBufferSize = HARDWARE_BYTES, .samplingInterval = interval_ns,
                                    .triggerMode = trigger));
}

/* Clearing loses part of the sample that is under way, whose percentages then come out in the thousands. So an image is
 * cleared only when it is full, and its first sample is skipped. */
static bool clear_image(gpu_state *own, xp_error *err) {
    own->next_sample = 1;
    return xp_cupti_call(err, PmSamplingCounterDataImageInitialize,
                         &XP_PARAMS(CUpti_PmSampling_CounterDataImage_Initialize_Params, pCounterData,
                                    .pPmSamplingObject = own->sampler, .counterDataSize = own->meter.image_size,
                                    .pCounterData = own->meter.image));
}

static bool open_gpu_state(gpu_state *own, int gpu, xp_error *err) {
    CUpti_PmSampling_Enable_Params enable =
        XP_PARAMS(CUpti_PmSampling_Enable_Params, pPmSamplingObject, .deviceIndex = gpu);
    if (!xp_metrics_prepare(err)) return false;
    if (!open_meter(own, gpu, err)) return false;
    if (!xp_cupti_call(err, PmSamplingEnable, &enable)) return false;
    own->sampler = enable.pPmSamplingObject;
    CUpti_PmSampling_GetCounterDataSize_Params size =
        XP_PARAMS(CUpti_PmSampling_GetCounterDataSize_Params, counterDataSize, .pPmSamplingObject = own->sampler,
                  .pMetricNames = own->meter.metrics, .numMetrics = own->meter.count, .maxSamples = SAMPLES_AT_ONCE);
    /* Turing and the A100 count only cycles, which last about a nanosecond. */
    bool has_trigger = set_trigger(own, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL, err);
    if (!has_trigger && !set_trigger(own, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL, err)) return false;
    if (!xp_cupti_call(err, PmSamplingGetCounterDataSize, &size)) return false;
    own->meter.image_size = size.counterDataSize;
    if (!(own->meter.image = calloc(1, size.counterDataSize))) return xp_fail_memory(err);
    if (!clear_image(own, err)) return false;
    own->is_running =
        xp_cupti_call(err, PmSamplingStart,
                      &XP_PARAMS(CUpti_PmSampling_Start_Params, pPmSamplingObject, .pPmSamplingObject = own->sampler));
    return own->is_running;
}

/* A counter keeps its value until the next, so a sample is set at its start. */
static bool record(gpu_state *own, int gpu, size_t index, xp_error *err) {
    CUpti_PmSampling_CounterData_GetSampleInfo_Params sample = XP_PARAMS(
        CUpti_PmSampling_CounterData_GetSampleInfo_Params, endTimestamp, .pPmSamplingObject = own->sampler,
        .pCounterDataImage = own->meter.image, .counterDataImageSize = own->meter.image_size, .sampleIndex = index);
    double values[XP_MAX_METRICS];
    if (!xp_cupti_call(err, PmSamplingCounterDataGetSampleInfo, &sample) ||
        !xp_meter_read(&own->meter, index, values, err))
        return false;
    int64_t time_ns = xp_gpu_clock_ns(sample.startTimestamp);
    if (!time_ns && sample.startTimestamp) xp_gpu_warn("some samples of hardware counters had impossible times.");
    for (size_t i = 0; time_ns && i < own->meter.count; i++) {
        char name[64];
        snprintf(name, sizeof name, "GPU %d %s busy", gpu, own->meter.units[i]);
        if (isfinite(values[i])) xp_source_counter(XP_SOURCE_DEVICE, name, XP_UNIT_PERCENT, values[i], time_ns);
    }
    return true;
}

static bool read_gpu_state(gpu_state *own, int gpu, xp_error *err) {
    for (int round = 0; round < MAX_ROUNDS; round++) {
        CUpti_PmSampling_DecodeData_Params decoded =
            XP_PARAMS(CUpti_PmSampling_DecodeData_Params, overflow, .pPmSamplingObject = own->sampler,
                      .pCounterDataImage = own->meter.image, .counterDataImageSize = own->meter.image_size);
        CUpti_PmSampling_GetCounterDataInfo_Params found =
            XP_PARAMS(CUpti_PmSampling_GetCounterDataInfo_Params, numCompletedSamples,
                      .pCounterDataImage = own->meter.image, .counterDataImageSize = own->meter.image_size);
        CUptiResult result = xp_cupti_api.PmSamplingDecodeData(&decoded);
        if (decoded.overflow || result == CUPTI_ERROR_OUT_OF_MEMORY)
            xp_gpu_warn("the GPU dropped samples of hardware counters. Lower the option rate.");
        else if (!xp_cupti_check(result, "cuptiPmSamplingDecodeData", err)) return false;
        if (!xp_cupti_call(err, PmSamplingGetCounterDataInfo, &found)) return false;
        xp_gpu_clock_compare();
        for (; own->next_sample < found.numCompletedSamples; own->next_sample++)
            if (!record(own, gpu, own->next_sample, err)) return false;
        if (decoded.decodeStopReason != CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL) break;
        if (!clear_image(own, err)) return false;
    }
    return true;
}

static void close_gpu_state(gpu_state *own) {
    if (own->is_running)
        xp_cupti_api.PmSamplingStop(
            &XP_PARAMS(CUpti_PmSampling_Stop_Params, pPmSamplingObject, .pPmSamplingObject = own->sampler));
    if (own->sampler)
        xp_cupti_api.PmSamplingDisable(
            &XP_PARAMS(CUpti_PmSampling_Disable_Params, pPmSamplingObject, .pPmSamplingObject = own->sampler));
    xp_meter_close(&own->meter);
    *own = (gpu_state){.was_tried = own->was_tried};
}

void xp_sampled_metrics_start(xp_metrics metrics, double rate) {
    chosen = metrics;
    interval_ns = (uint64_t)(XP_NS_PER_S / rate);
}

void xp_sampled_metrics_read(uint64_t gpus) {
    for (int gpu = 0; chosen && gpu < XP_MAX_GPUS; gpu++) {
        gpu_state *own = &gpu_states[gpu];
        xp_error err;
        bool is_new = gpus >> gpu & 1 && !own->was_tried;
        own->was_tried |= is_new;
        if (is_new ? open_gpu_state(own, gpu, &err) : !own->is_running || read_gpu_state(own, gpu, &err)) continue;
        xp_metrics_warn(&err);
        close_gpu_state(own);
    }
}

void xp_sampled_metrics_stop(void) {
    for (gpu_state *own = gpu_states; own < gpu_states + XP_MAX_GPUS; own++) {
        close_gpu_state(own);
        own->was_tried = false;
    }
    chosen = XP_NO_METRICS;
}

#endif
