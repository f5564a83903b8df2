/* metrics.h: hardware counters, as how busy each of a GPU's units was. One thread at a time may call. */
#pragma once

#include "collectors/sources/cupti/library.h"

/* In the order of the option's words. */
typedef enum { XP_NO_METRICS, XP_ARITHMETIC_UTILIZATION, XP_PIPE_UTILIZATION } xp_metrics;

/* Each warns of its own failures, and stays off after one. */

/* Measures each kernel as it is launched. The subscriber's callback must be xp_kernel_metrics_on_call. */
void xp_kernel_metrics_start(xp_metrics metrics, CUpti_SubscriberHandle subscriber);
void CUPTIAPI xp_kernel_metrics_on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                        const void *data);
void xp_kernel_metrics_stop(void);

/* Samples whole GPUs at this rate. Read them several times a second; `gpus` has a bit for each that is in use. */
void xp_sampled_metrics_start(xp_metrics metrics, double rate);
void xp_sampled_metrics_read(uint64_t gpus);
void xp_sampled_metrics_stop(void);

/* What those two share */

void xp_metrics_warn(const xp_error *why);

#if XP_HAS_METRICS

/* Later releases have longer structs, which earlier libraries refuse. So each says only as much as we use. */
#define XP_PARAMS(type, last, ...) ((type){.structSize = CUPTI_PROFILER_STRUCT_SIZE(type, last), __VA_ARGS__})

enum { XP_MAX_METRICS = 8 };

/* The counters that one kind of chip has for the chosen metrics. All zeros is a closed one. */
typedef struct {
    CUpti_Profiler_Host_Object *host;
    uint8_t *config;
    size_t config_size, count;
    const char *metrics[XP_MAX_METRICS], *units[XP_MAX_METRICS]; /* for a kernel, the first is its nanoseconds */
    uint8_t *image; /* for the values; its owner makes it, and closing frees it */
    size_t image_size;
} xp_meter;

bool xp_metrics_prepare(xp_error *err);
/* `available` is CUPTI's image of the counters that are free to use. Close the meter whether or not this succeeds. */
bool xp_meter_open(xp_meter *meter, xp_metrics metrics, CUpti_ProfilerType type, int gpu, const uint8_t *available,
                   xp_error *err);
/* The values of the image's `index`th kernel or sample. */
bool xp_meter_read(xp_meter *meter, size_t index, double values[static XP_MAX_METRICS], xp_error *err);
void xp_meter_close(xp_meter *meter);

#endif
