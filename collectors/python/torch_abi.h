/* torch_abi.h: the few C++ functions of PyTorch's that we call, as C sees them. A test compares them with its headers.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { XP_TORCH_SCOPE_COUNT = 10 };

/* at::RecordFunctionCallback, which is copied as plain bytes. The zeros at its end leave room for it to grow. */
typedef struct {
    void (*start)(void); /* returns a std::unique_ptr, which C cannot declare */
    void (*end)(const void *op, void *context);
    double sampling_probability;
    bool scopes[XP_TORCH_SCOPE_COUNT];
    bool zeros[62];
} xp_torch_callback;

#define XP_TORCH_FUNCTIONS(X)                                                                                          \
    X(uint64_t, add_global_callback, (xp_torch_callback), "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE")    \
    X(void, remove_callback, (uint64_t), "_ZN2at14removeCallbackEm")                                                   \
    X(void, enable_callbacks, (bool), "_ZN2at20enableRecordFunctionEb")                                                \
    X(const char *, name_of, (const void *), "_ZNK2at14RecordFunction4nameEv")                                         \
    X(void, end_op, (const void *), "_ZN2at14RecordFunction3endEv")                                                    \
    X(bool, has_gradients, (void), "_ZN3c108GradMode10is_enabledEv")                                                   \
    X(uint64_t, next_node_number, (void), "_ZN2at15sequence_number4peekEv")                                            \
    X(bool, is_profiling_thread, (void), "_ZN5torch8profiler4impl15profilerEnabledEv")                                 \
    X(void, join_profiler, (void), "_ZN5torch8autograd8profiler27enableProfilerInChildThreadEv")                       \
    X(void, leave_profiler, (void), "_ZN5torch8autograd8profiler28disableProfilerInChildThreadEv")
