/* double.h: a stand-in for two A100s, with their driver, CUPTI and NVML.
 *
 * Its records are NVIDIA's structs. Reading them, naming calls and choosing counters are left to the real libcupti.
 * It aborts when it is used against the rules in NVIDIA's headers. These variables change it:
 *
 *   DOUBLE_FAIL=cuptiSubscribe:15   that function returns that error
 *   DOUBLE_CYCLES=1                 CUPTI's clock counts three to the nanosecond, as it may after PyTorch's profiler
 *   DOUBLE_DEAF=1                   the driver ignores CUDA_INJECTION64_PATH
 *   DOUBLE_CHIP=TU104               the chip whose counters it has
 *   DOUBLE_VERSION=26               what cuptiGetVersion gives, which decides what it can bear
 *   DOUBLE_PEER=1                   with version 130300, another profiler has subscribed first and allows several
 *   DOUBLE_AFTER_XLA=1              CUPTI starts with a count of one dropped record, as XLA's profiler leaves it
 *   DOUBLE_NO_FIELDS=1              NVML is too old to give the power of the moment */
#pragma once

#pragma GCC visibility push(default)

#include <cupti.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define insist(condition) ((condition) ? (void)0 : (fprintf(stderr, "double: %s: %s\n", __func__, #condition), abort()))

/* Returns from a function that DOUBLE_FAIL names. */
#define MAY_FAIL()                                                                                                     \
    do {                                                                                                               \
        insist(!double_has_exited);                                                                                    \
        if (double_failure(__func__)) return double_failure(__func__);                                                 \
    } while (0)

/* What the driver tells CUPTI. A record is unfinished until its end. */
typedef struct {
    void (*record)(const void *record, size_t size, uint64_t end);
    void (*call)(CUpti_CallbackId id, CUpti_CallbackData *data);
    bool (*run)(const char *kernel, uint64_t duration_ns); /* true if it was measured */
} double_tool;

extern const double_tool *_Atomic double_attached;
extern _Atomic size_t double_sample_count;
extern _Atomic bool double_has_exited, double_records_queries, double_has_system_thread_ids;

int double_failure(const char *function);
uint64_t double_now(void);
/* Whether every stream has finished its work. */
bool double_is_idle(void);
uint64_t double_ticks(uint64_t ns);

/* In CUPTI's double. */
void *double_real(const char *function);
bool double_measure(const char *kernel, uint64_t duration_ns);
#define REAL(function) ((__typeof__(&(function)))double_real(#function))

/* Each release writes its newest records. */
#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif
