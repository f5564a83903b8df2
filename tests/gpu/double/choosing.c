/* libcupti's choice of hardware counters. */
#include "tests/gpu/double/double.h"

#include <cupti_profiler_host.h>

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

/* It is the real library's, for a chip of which all are free. */

#define FORWARD(function, type)                                                                                        \
    CUptiResult function(type *params) { return REAL(function)(params); } // NOLINT(bugprone-macro-parentheses)

FORWARD(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params)
FORWARD(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params)
FORWARD(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params)
FORWARD(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params)
FORWARD(cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params)

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params *params) {
    insist(params->pCounterAvailabilityImage && *params->pCounterAvailabilityImage == 1);
    CUpti_Profiler_Host_Initialize_Params plain = {params->structSize, .profilerType = params->profilerType,
                                                   .pChipName = params->pChipName};
    CUptiResult result = REAL(cuptiProfilerHostInitialize)(&plain);
    params->pHostObject = plain.pHostObject;
    return result;
}

#else

/* The real library loads its helper with RTLD_DEEPBIND, which sanitizers forbid. Here every counter fits. */

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params *params) {
    params->pHostObject = malloc(1);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params *params) {
    free(params->pHostObject);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params *params) {
    for (size_t i = 0; i < params->numMetrics; i++) insist(strstr(params->ppMetricNames[i], "__"));
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params *params) {
    params->configImageSize = 100;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params *params) {
    memset(params->pConfigImage, 1, params->configImageSize);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params *params) {
    params->numOfPasses = params->pConfigImage[params->configImageSize - 1];
    return CUPTI_SUCCESS;
}

#endif
