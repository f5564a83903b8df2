#include "collectors/sources/cupti/metrics.h"

#include "collectors/sources/cupti/find_libraries.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void xp_metrics_warn(const xp_error *why) {
    if (why->code == XP_LIMIT || xp_cuda_counter_access(XP_DRIVER_SETTINGS) == XP_COUNTERS_DENIED)
        xp_gpu_warn("no hardware counters: this user has no permission to read them. Run as root, or set the driver's "
                    "option NVreg_RestrictProfilingToAdminUsers=0; `xplainer doctor` shows how.");
    else xp_gpu_warn("no hardware counters: %s.", why->message);
}

#if XP_HAS_METRICS

#define BUSY(counter) counter ".avg.pct_of_peak_sustained_elapsed"

enum { ARITHMETIC = 1 << XP_ARITHMETIC_UTILIZATION, PIPE = 1 << XP_PIPE_UTILIZATION };

/* The first come first, where a chip cannot sample all at once. Some counters have a variant made for sampling. */
static const struct {
    unsigned sets;
    const char *unit, *metrics[2];
} units[] = {
    {ARITHMETIC | PIPE,
     "Tensor",
     {BUSY("sm__pipe_tensor_cycles_active_realtime"), BUSY("sm__pipe_tensor_cycles_active")}},
    {PIPE, "DRAM", {BUSY("dram__throughput")}},
    {PIPE, "Instruction issue", {BUSY("sm__inst_executed_realtime"), BUSY("sm__inst_executed")}},
    {ARITHMETIC | PIPE, "FMA", {BUSY("sm__pipe_fma_cycles_active"), BUSY("sm__inst_executed_pipe_fma")}},
    {ARITHMETIC, "ALU", {BUSY("sm__inst_executed_pipe_alu_realtime"), BUSY("sm__pipe_alu_cycles_active")}},
    {ARITHMETIC, "XU", {BUSY("sm__inst_executed_pipe_xu_realtime"), BUSY("sm__inst_executed_pipe_xu")}},
    {ARITHMETIC, "FP64", {BUSY("sm__pipe_fp64_cycles_active")}},
    {PIPE, "LSU", {BUSY("sm__inst_executed_pipe_lsu")}},
    {PIPE, "L2", {BUSY("lts__t_sectors")}},
};

bool xp_metrics_prepare(xp_error *err) {
    return xp_load_metrics(err) &&
           xp_cupti_call(err, ProfilerInitialize, &XP_PARAMS(CUpti_Profiler_Initialize_Params, pPriv, .pPriv = NULL));
}

static void drop_config(xp_meter *meter) {
    if (meter->host)
        xp_cupti_api.ProfilerHostDeinitialize(
            &XP_PARAMS(CUpti_Profiler_Host_Deinitialize_Params, pHostObject, .pHostObject = meter->host));
    free(meter->config);
    meter->host = NULL;
    meter->config = NULL;
}

/* Metrics cannot be taken out of a host object, so each try makes a new one. Sampling allows only one pass. */
static bool configure(xp_meter *meter, CUpti_Profiler_Host_Initialize_Params chip, xp_error *err) {
    drop_config(meter);
    if (!xp_cupti_call(err, ProfilerHostInitialize, &chip)) return false;
    meter->host = chip.pHostObject;
    CUpti_Profiler_Host_GetConfigImageSize_Params size =
        XP_PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, configImageSize, .pHostObject = meter->host);
    if (!xp_cupti_call(err, ProfilerHostConfigAddMetrics,
                       &XP_PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, numMetrics, .pHostObject = meter->host,
                                  .ppMetricNames = meter->metrics, .numMetrics = meter->count)))
        return false;
    if (!xp_cupti_call(err, ProfilerHostGetConfigImageSize, &size)) return false;
    meter->config_size = size.configImageSize;
    if (!(meter->config = calloc(1, meter->config_size))) return xp_fail_memory(err);

    CUpti_Profiler_Host_GetNumOfPasses_Params passes =
        XP_PARAMS(CUpti_Profiler_Host_GetNumOfPasses_Params, numOfPasses, .configImageSize = meter->config_size,
                  .pConfigImage = meter->config);
    CUpti_Profiler_Host_GetConfigImage_Params image =
        XP_PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, pConfigImage, .pHostObject = meter->host,
                  .configImageSize = meter->config_size, .pConfigImage = meter->config);
    if (!xp_cupti_call(err, ProfilerHostGetConfigImage, &image)) return false;
    if (!xp_cupti_call(err, ProfilerHostGetNumOfPasses, &passes)) return false;
    if (chip.profilerType != CUPTI_PROFILER_TYPE_PM_SAMPLING || passes.numOfPasses == 1) return true;
    return xp_fail(err, XP_INVALID, "the %s chip cannot sample these counters in one pass", chip.pChipName);
}

static bool try_to_add(xp_meter *meter, CUpti_Profiler_Host_Initialize_Params chip, const char *unit,
                       const char *metric, xp_error *err) {
    meter->units[meter->count] = unit;
    meter->metrics[meter->count++] = metric;
    if (metric && configure(meter, chip, err)) return true;
    meter->count--;
    return false;
}

bool xp_meter_open(xp_meter *meter, xp_metrics metrics, CUpti_ProfilerType type, int gpu, const uint8_t *available,
                   xp_error *err) {
    CUpti_Device_GetChipName_Params name = XP_PARAMS(CUpti_Device_GetChipName_Params, pChipName, .deviceIndex = gpu);
    if (!xp_cupti_call(err, DeviceGetChipName, &name)) return false;
    CUpti_Profiler_Host_Initialize_Params chip =
        XP_PARAMS(CUpti_Profiler_Host_Initialize_Params, pHostObject, .profilerType = type, .pChipName = name.pChipName,
                  .pCounterAvailabilityImage = available);
    bool is_by_kernel = type == CUPTI_PROFILER_TYPE_RANGE_PROFILER;
    if (is_by_kernel && !try_to_add(meter, chip, NULL, "gpu__time_duration.sum", err)) return false;

    char missing[128] = "";
    for (size_t i = 0; i < XP_COUNT(units); i++)
        if (units[i].sets >> metrics & 1 && !try_to_add(meter, chip, units[i].unit, units[i].metrics[0], err) &&
            !try_to_add(meter, chip, units[i].unit, units[i].metrics[1], err))
            snprintf(missing + strlen(missing), sizeof missing - strlen(missing), ", %s", units[i].unit);
    if (meter->count == is_by_kernel) return false;
    if (*missing)
        xp_gpu_warn("the %s chip cannot measure these units beside the others: %s.", name.pChipName, missing + 2);
    return configure(meter, chip, err);
}

bool xp_meter_read(xp_meter *meter, size_t index, double values[static XP_MAX_METRICS], xp_error *err) {
    return xp_cupti_call(
        err, ProfilerHostEvaluateToGpuValues,
        &XP_PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, pMetricValues, .pHostObject = meter->host,
                   .pCounterDataImage = meter->image, .counterDataImageSize = meter->image_size, .rangeIndex = index,
                   .ppMetricNames = meter->metrics, .numMetrics = meter->count, .pMetricValues = values));
}

void xp_meter_close(xp_meter *meter) {
    drop_config(meter);
    free(meter->image);
    *meter = (xp_meter){0};
}

#else

static void refuse(void) {
    xp_error why;
    if (!xp_load_metrics(&why)) xp_metrics_warn(&why);
}

void xp_kernel_metrics_start(xp_metrics metrics, CUpti_SubscriberHandle subscriber) {
    (void)metrics, (void)subscriber;
    refuse();
}

void xp_sampled_metrics_start(xp_metrics metrics, double rate) {
    (void)metrics, (void)rate;
    refuse();
}

void CUPTIAPI xp_kernel_metrics_on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                        const void *data) {
    (void)unused, (void)domain, (void)id, (void)data;
}

void xp_kernel_metrics_stop(void) {}
void xp_sampled_metrics_read(uint64_t gpus) { (void)gpus; }
void xp_sampled_metrics_stop(void) {}

#endif
