/* libcuda. A kernel runs for as many nanoseconds as its argument says, after those before it in its stream. */
#include "tests/gpu/double/double.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { GPUS = 2, MAX_STREAMS = 64, MAX_NODES = 64, FIRST_STREAM_ID = 7, LATENCY_NS = 5000, BYTES_A_NS = 16 };

struct CUctx_st {
    _Atomic bool is_active;
};

struct CUstream_st {
    uint64_t free_at;
    struct CUgraph_st *capturing;
};

struct CUgraph_st {
    size_t count;
    kernel_record kernels[MAX_NODES]; /* `end` is the duration */
};

const double_tool *_Atomic double_attached;
_Atomic size_t double_sample_count;
_Atomic bool double_has_exited, double_records_queries = true, double_has_system_thread_ids;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t started_in;
static struct CUctx_st contexts[GPUS];
static struct CUstream_st streams[MAX_STREAMS];
static _Atomic uint32_t stream_count = 1, last_correlation;
static _Thread_local CUcontext current;

int double_failure(const char *function) {
    const char *options = getenv("DOUBLE_FAIL");
    size_t size = strlen(function);
    return options && strncmp(options, function, size) == 0 && options[size] == ':'
               ? (int)strtol(options + size + 1, NULL, 10)
               : 0;
}

uint64_t double_ticks(uint64_t ns) { return getenv("DOUBLE_CYCLES") ? 3 * ns : ns; }

uint64_t double_now(void) {
    struct timespec now;
    clock_gettime(getenv("DOUBLE_CYCLES") ? CLOCK_MONOTONIC : CLOCK_REALTIME, &now);
    return double_ticks((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
}

#define NEEDS_START()                                                                                                  \
    do {                                                                                                               \
        MAY_FAIL();                                                                                                    \
        if (started_in != getpid()) return CUDA_ERROR_NOT_INITIALIZED;                                                 \
    } while (0)

static void shut_down(void) { double_has_exited = true; }

CUresult cuInit(unsigned flags) {
    (void)flags;
    if (started_in) return started_in == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
    atexit(shut_down);
    memfd_create("/dev/nvidiactl", MFD_CLOEXEC); /* the real one keeps that device open */
    const char *path = getenv("DOUBLE_DEAF") ? NULL : getenv("CUDA_INJECTION64_PATH");
    void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
    if (tool) insist(((int (*)(void))dlsym(tool, "InitializeInjection"))() == 1);
    started_in = getpid();
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    *version = CUPTI_API_VERSION >= 130000 ? 13000 : 12090;
    return CUDA_SUCCESS;
}

/* Devices */

CUresult cuDeviceGetCount(int *count) {
    NEEDS_START();
    *count = GPUS;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int number) {
    NEEDS_START();
    *device = number;
    return number < GPUS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    (void)device;
    snprintf(name, (size_t)size, "NVIDIA A100-SXM4-40GB");
    return CUDA_SUCCESS;
}

/* CUDA's first GPU is the machine's second, as under CUDA_VISIBLE_DEVICES=1,0. */
CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device) {
    snprintf(id, (size_t)size, "0000:%02X:00.0", 1 - device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    (void)device;
    *bytes = (size_t)40 << 30;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute name, CUdevice device) {
    static const int a100[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 8,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 108,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1410000,
        [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 1215000,
        [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 5120,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 49152,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 166912,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 167936,
        [CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = 1024,
    };
    (void)device;
    NEEDS_START();
    *value = a100[name];
    return CUDA_SUCCESS;
}

/* Contexts, modules and streams */

static uint32_t gpu(void) { return (uint32_t)(current - contexts); }

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    NEEDS_START();
    *context = &contexts[device];
    contexts[device].is_active = true;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    *flags = 0;
    *active = contexts[device].is_active;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    *device = (int)gpu();
    return current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    *module = (CUmodule)image;
    return CUDA_SUCCESS;
}

/* A function is its name, which must last. */
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    (void)module;
    *function = (CUfunction)name;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    (void)flags;
    *stream = &streams[stream_count++ % MAX_STREAMS];
    return CUDA_SUCCESS;
}

static CUstream or_default(CUstream stream) { return stream ? stream : streams; }
static uint32_t id_of(CUstream stream) { return FIRST_STREAM_ID + (uint32_t)(or_default(stream) - streams); }

/* Calls */

static void tell(const void *record, size_t size, uint64_t end) {
    const double_tool *tool = double_attached;
    if (tool) tool->record(record, size, end);
}

/* Those that the runtime usually makes are reported as the runtime's. */
#define RUNTIME(name) begin_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_##name)
#define DRIVER(name) begin_call(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_##name)

static CUpti_ActivityAPI begin_call(CUpti_ActivityKind kind, CUpti_CallbackId id) {
    uint32_t thread =
        (uint32_t)(double_has_system_thread_ids ? (uintptr_t)syscall(SYS_gettid) : (uintptr_t)pthread_self());
    return (CUpti_ActivityAPI){kind, id, double_now(), .threadId = thread, .correlationId = ++last_correlation};
}

static CUresult end_call(CUpti_ActivityAPI *call) {
    call->end = double_now();
    tell(call, sizeof *call, 0);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    NEEDS_START();
    CUpti_ActivityAPI call = DRIVER(cuCtxGetCurrent);
    *context = current;
    return end_call(&call);
}

/* Queues work, and returns its start. */
static uint64_t enqueue(CUstream stream, uint64_t duration_ns) {
    pthread_mutex_lock(&lock);
    uint64_t start = double_now() + double_ticks(LATENCY_NS), *free_at = &or_default(stream)->free_at;
    if (start < *free_at) start = *free_at;
    *free_at = start + double_ticks(duration_ns);
    pthread_mutex_unlock(&lock);
    return start;
}

#define SUBMIT(record, stream, duration_ns, call)                                                                      \
    ((record).start = enqueue(stream, duration_ns), (record).end = (record).start + double_ticks(duration_ns),         \
     (record).deviceId = gpu(), (record).streamId = id_of(stream), (record).correlationId = (call).correlationId,      \
     tell(&(record), sizeof(record), (record).end))

static void run_kernel(kernel_record kernel, CUstream stream, CUpti_ActivityAPI call) {
    const double_tool *tool = double_attached;
    uint64_t duration_ns = kernel.end;
    bool is_measured = tool && tool->run(kernel.name, duration_ns);
    if (!is_measured) {
        SUBMIT(kernel, stream, duration_ns, call);
        return;
    }
    /* The range profiler waits for the kernel, and leaves its record without times. */
    uint64_t end = enqueue(stream, duration_ns) + double_ticks(duration_ns);
    while (double_now() <= end) usleep(50);
    kernel.end = 0;
    kernel.deviceId = gpu();
    kernel.streamId = id_of(stream);
    kernel.correlationId = call.correlationId;
    tell(&kernel, sizeof kernel, 0);
}

static void call_back(CUpti_CallbackId id, CUpti_CallbackData *data, CUpti_ApiCallbackSite site) {
    const double_tool *tool = double_attached;
    data->callbackSite = site;
    data->context = current;
    if (tool) tool->call(id, data);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
                        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra) {
    (void)extra;
    NEEDS_START();
    CUpti_ActivityAPI call = RUNTIME(cudaLaunchKernel_v7000);
    const char *name = (const char *)f;
    CUpti_CallbackData data = {.functionParams = &(cuLaunchKernel_params){.hStream = hStream},
                               .symbolName = name,
                               .correlationId = call.correlationId};
    kernel_record kernel = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                            .name = name,
                            .end = *(uint64_t *)kernelParams[0],
                            .registersPerThread = strstr(name, "gemm") ? 128 : 32,
                            .staticSharedMemory = strstr(name, "gemm") ? 512 : 0,
                            .dynamicSharedMemory = (int32_t)sharedMemBytes,
                            .gridX = (int32_t)gridDimX,
                            .gridY = (int32_t)gridDimY,
                            .gridZ = (int32_t)gridDimZ,
                            .blockX = (int32_t)blockDimX,
                            .blockY = (int32_t)blockDimY,
                            .blockZ = (int32_t)blockDimZ};
    struct CUgraph_st *graph = or_default(hStream)->capturing;
    CUpti_ActivityAPI look_up = DRIVER(cuKernelGetName); /* as the runtime of CUDA 13 does */
    end_call(&look_up);
    call_back(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &data, CUPTI_API_ENTER);
    if (graph && double_attached) double_attached->run(NULL, 0);
    if (graph) graph->kernels[graph->count++ % MAX_NODES] = kernel;
    else run_kernel(kernel, hStream, call);
    call_back(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &data, CUPTI_API_EXIT);
    return end_call(&call);
}

static uint64_t free_at(CUstream stream) {
    pthread_mutex_lock(&lock);
    uint64_t time = or_default(stream)->free_at;
    pthread_mutex_unlock(&lock);
    return time;
}

CUresult cuStreamSynchronize(CUstream stream) {
    insist(!or_default(stream)->capturing);
    CUpti_ActivityAPI call = RUNTIME(cudaStreamSynchronize_v3020);
    uint64_t until = free_at(stream);
    while (double_now() <= until) usleep(50);
    end_call(&call);
    CUpti_ActivitySynchronization2 wait = {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                                           CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE,
                                           call.start,
                                           call.end,
                                           call.correlationId,
                                           .streamId = id_of(stream),
                                           .cudaEventId = CUPTI_SYNCHRONIZATION_INVALID_VALUE};
    tell(&wait, sizeof wait, 0);
    return CUDA_SUCCESS;
}

bool double_is_idle(void) {
    for (size_t i = 0; i < MAX_STREAMS; i++)
        if (free_at(&streams[i]) > double_now()) return false;
    return true;
}

/* As if its call had been silenced, it leaves only the record of a wait. */
CUresult cuStreamQuery(CUstream stream) {
    bool is_done = free_at(stream) < double_now();
    CUpti_ActivitySynchronization2 wait = {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, .correlationId = ++last_correlation};
    if (is_done || double_records_queries) tell(&wait, sizeof wait, 0);
    return is_done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

/* Graphs */

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    static struct CUgraph_st graph;
    (void)mode;
    graph.count = 0;
    stream->capturing = &graph;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    *status = or_default(stream)->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    *graph = stream->capturing;
    stream->capturing = NULL;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *runnable, CUgraph graph, unsigned long long flags) {
    (void)flags;
    *runnable = (CUgraphExec)graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec runnable, CUstream stream) {
    CUpti_ActivityAPI call = DRIVER(cuGraphLaunch);
    CUpti_CallbackData data = {.functionParams = &(cuGraphLaunch_params){runnable, stream}};
    struct CUgraph_st *graph = (CUgraph)runnable;
    call_back(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &data, CUPTI_API_ENTER);
    for (size_t i = 0; i < graph->count; i++) {
        kernel_record kernel = graph->kernels[i];
        kernel.graphId = 5;
        kernel.graphNodeId = (uint64_t)kernel.graphId << 32 | i;
        run_kernel(kernel, stream, call);
    }
    call_back(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &data, CUPTI_API_EXIT);
    return end_call(&call);
}

/* Memory */

static CUresult change_memory(CUpti_ActivityAPI call, CUpti_ActivityMemoryOperationType how, CUdeviceptr address,
                              size_t bytes) {
    CUpti_ActivityMemory4 change = {CUPTI_ACTIVITY_KIND_MEMORY2,
                                    how,
                                    CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                    call.correlationId,
                                    address,
                                    bytes,
                                    double_now(),
                                    .deviceId = gpu()};
    tell(&change, sizeof change, 0);
    return end_call(&call);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    CUpti_ActivityAPI call = DRIVER(cuMemAlloc_v2);
    *address = (CUdeviceptr)call.correlationId << 32;
    return change_memory(call, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, *address, bytes);
}

CUresult cuMemFree(CUdeviceptr address) {
    return change_memory(DRIVER(cuMemFree_v2), CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, address, 0);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    (void)to, (void)from;
    CUpti_ActivityAPI call = RUNTIME(cudaMemcpyAsync_v3020);
    CUpti_ActivityMemcpy6 copy = {CUPTI_ACTIVITY_KIND_MEMCPY,          CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                                  CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                  CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC,    .bytes = bytes};
    SUBMIT(copy, stream, bytes / BYTES_A_NS, call);
    return end_call(&call);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t bytes,
                           CUstream stream) {
    (void)to, (void)from, (void)from_context;
    CUpti_ActivityAPI call = DRIVER(cuMemcpyPeerAsync);
    CUpti_ActivityMemcpyPtoP4 copy = {CUPTI_ACTIVITY_KIND_MEMCPY2,
                                      CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                      CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                      CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                      .bytes = bytes,
                                      .dstDeviceId = (uint32_t)(to_context - contexts)};
    SUBMIT(copy, stream, bytes / BYTES_A_NS, call);
    return end_call(&call);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    (void)to;
    CUpti_ActivityAPI call = DRIVER(cuMemsetD8Async);
    CUpti_ActivityMemset4 fill = {CUPTI_ACTIVITY_KIND_MEMSET, value, bytes, .flags = CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC,
                                  .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE};
    SUBMIT(fill, stream, bytes / BYTES_A_NS, call);
    return end_call(&call);
}
