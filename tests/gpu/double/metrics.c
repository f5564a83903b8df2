/* libcupti's hardware counters. Tensor cores are 80% busy in a gemm and idle in other kernels, and every other unit is
 * 25% busy. A sample is like a gemm, but the first in an image is partial, and far too high. */
#include "tests/gpu/double/double.h"

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

typedef struct {
    uint64_t start, end;
    bool is_gemm, is_partial;
} measure;

typedef struct {
    size_t count, capacity;
    measure measures[];
} image;

static _Atomic bool is_initialised;

/* The real libraries free their state in exit handlers that they add when they are first used. */
static void shut_down(void) { double_has_exited = true; }

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *params) {
    MAY_FAIL();
    insist(params->structSize == CUpti_Profiler_Initialize_Params_STRUCT_SIZE);
    if (!is_initialised) atexit(shut_down);
    is_initialised = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *params) {
    insist(is_initialised);
    params->pChipName = getenv("DOUBLE_CHIP") ? getenv("DOUBLE_CHIP") : "GA100";
    return CUPTI_SUCCESS;
}

static CUptiResult tell_availability(size_t *size, uint8_t *bytes) {
    insist(is_initialised);
    if (bytes) memset(bytes, 1, *size);
    else *size = 16;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params *params) {
    MAY_FAIL();
    return tell_availability(&params->counterAvailabilityImageSize, params->pCounterAvailabilityImage);
}

CUptiResult cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params *params) {
    MAY_FAIL();
    return tell_availability(&params->counterAvailabilityImageSize, params->pCounterAvailabilityImage);
}

static CUptiResult clear(uint8_t *bytes, size_t size) {
    *(image *)bytes = (image){.capacity = (size - sizeof(image)) / sizeof(measure)};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *params) {
    const image *values = (const image *)params->pCounterDataImage;
    insist(params->pHostObject && params->rangeIndex < values->count);
    measure one = values->measures[params->rangeIndex];
    for (size_t i = 0; i < params->numMetrics; i++) {
        const char *name = params->ppMetricNames[i];
        params->pMetricValues[i] = strstr(name, "duration") ? (double)(one.end - one.start)
                                   : strstr(name, "tensor") ? 80 * one.is_gemm * (one.is_partial ? 100 : 1)
                                                            : 25;
    }
    return CUPTI_SUCCESS;
}

/* By kernel */

struct CUpti_RangeProfiler_Object {
    image *values;
    size_t kernel_count;
    measure last;
};

static CUpti_RangeProfiler_Object *_Atomic running;

/* With no name, the kernel is joining a graph. */
bool double_measure(const char *kernel, uint64_t duration_ns) {
    CUpti_RangeProfiler_Object *profiler = running;
    if (!profiler) return false;
    insist(kernel && !strstr(kernel, "nccl"));
    profiler->kernel_count++;
    profiler->last = (measure){0, duration_ns, .is_gemm = strstr(kernel, "gemm")};
    return true;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params *params) {
    insist(params->ctx && params->structSize <= CUpti_RangeProfiler_Enable_Params_STRUCT_SIZE);
    params->pRangeProfilerObject = calloc(1, sizeof *params->pRangeProfilerObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params *params) {
    MAY_FAIL();
    free(params->pRangeProfilerObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params *params) {
    insist(params->pRangeProfilerObject && params->numMetrics &&
           params->maxNumRangeTreeNodes >= params->maxNumOfRanges);
    params->counterDataSize = sizeof(image) + params->maxNumOfRanges * sizeof(measure);
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiRangeProfilerCounterDataImageInitialize(CUpti_RangeProfiler_CounterDataImage_Initialize_Params *params) {
    return clear(params->pCounterData, params->counterDataSize);
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params *params) {
    insist(params->configSize && params->range == CUPTI_AutoRange && params->numNestingLevels == 1);
    *params->pRangeProfilerObject = (CUpti_RangeProfiler_Object){.values = (image *)params->pCounterDataImage};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params *params) {
    insist(!running && params->pRangeProfilerObject->values);
    running = params->pRangeProfilerObject;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params *params) {
    insist(running == params->pRangeProfilerObject);
    running = NULL;
    params->isAllPassSubmitted = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params *params) {
    MAY_FAIL();
    CUpti_RangeProfiler_Object *profiler = params->pRangeProfilerObject;
    insist(profiler->kernel_count == 1 && profiler->values->count < profiler->values->capacity);
    profiler->values->measures[profiler->values->count++] = profiler->last;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params *params) {
    params->numTotalRanges = ((const image *)params->pCounterDataImage)->count;
    return CUPTI_SUCCESS;
}

/* Over time */

struct CUpti_PmSampling_Object {
    uint64_t interval, decoded_until; /* the second is 0 while it is stopped */
};

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params *params) {
    params->pPmSamplingObject = calloc(1, sizeof *params->pPmSamplingObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params *params) {
    MAY_FAIL();
    insist(!params->pPmSamplingObject->decoded_until);
    free(params->pPmSamplingObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params *params) {
    CUpti_Profiler_Host_GetNumOfPasses_Params passes = {CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE,
                                                        .configImageSize = params->configSize,
                                                        .pConfigImage = (uint8_t *)params->pConfig};
    insist(cuptiProfilerHostGetNumOfPasses(&passes) == CUPTI_SUCCESS && passes.numOfPasses == 1);
    if (!getenv("DOUBLE_CHIP") && params->triggerMode == CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL)
        return CUPTI_ERROR_NOT_SUPPORTED;
    params->pPmSamplingObject->interval = double_ticks(params->samplingInterval);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params *params) {
    params->counterDataSize = sizeof(image) + params->maxSamples * sizeof(measure);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params *params) {
    return clear(params->pCounterData, params->counterDataSize);
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params *params) {
    insist(params->pPmSamplingObject->interval);
    params->pPmSamplingObject->decoded_until = double_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params *params) {
    params->pPmSamplingObject->decoded_until = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params *params) {
    MAY_FAIL();
    CUpti_PmSampling_Object *sampler = params->pPmSamplingObject;
    image *values = (image *)params->pCounterDataImage;
    for (uint64_t now = double_now();
         values->count < values->capacity && sampler->decoded_until + sampler->interval < now;
         sampler->decoded_until += sampler->interval) {
        uint64_t start = sampler->decoded_until;
        values->measures[values->count] =
            (measure){start, start + sampler->interval, true, .is_partial = !values->count};
        values->count++;
    }
    params->decodeStopReason = values->count == values->capacity
                                   ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
                                   : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params *params) {
    params->numCompletedSamples = ((const image *)params->pCounterDataImage)->count;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params *params) {
    measure one = ((const image *)params->pCounterDataImage)->measures[params->sampleIndex];
    double_sample_count++;
    params->startTimestamp = one.start;
    params->endTimestamp = one.end;
    return CUPTI_SUCCESS;
}
