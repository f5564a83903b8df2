#include "tests/gpu/device.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* It waits until the GPU's own clock has moved on by its argument. */
static const char program[] = ".version 7.0\n"
                              ".target sm_52\n"
                              ".address_size 64\n"
                              ".visible .entry " SPIN "(.param .u64 duration) {\n"
                              "    .reg .u64 %until, %now;\n"
                              "    .reg .pred %is_early;\n"
                              "    ld.param.u64 %until, [duration];\n"
                              "    mov.u64 %now, %globaltimer;\n"
                              "    add.u64 %until, %until, %now;\n"
                              "again:\n"
                              "    mov.u64 %now, %globaltimer;\n"
                              "    setp.lt.u64 %is_early, %now, %until;\n"
                              "    @%is_early bra again;\n"
                              "    ret;\n"
                              "}\n";

static void *driver;
static _Thread_local CUmodule module;

void quit(int status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    fputs(status == EXIT_SKIPPED ? "skipped: " : "failed: ", stdout);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
    exit(status);
}

void *driver_function(const char *name) {
    void *function = dlsym(driver, name);
    check(function, "the driver has no %s", name);
    return function;
}

void succeed(CUresult result, const char *function) { check(!result, "%s gave error %d", function, (int)result); }

void load_driver(void) {
    if (!driver && !(driver = dlopen("libcuda.so.1", RTLD_NOW))) quit(EXIT_SKIPPED, "no NVIDIA driver: %s", dlerror());
}

CUcontext use_gpu(int number) {
    load_driver();
    CUresult started = ((__typeof__(&cuInit))driver_function("cuInit"))(0);
    if (started) quit(EXIT_SKIPPED, "no GPU: cuInit gave error %d", (int)started);
    CUdevice device;
    CUcontext context;
    CU(cuDeviceGet, &device, number);
    CU(cuDevicePrimaryCtxRetain, &context, device);
    CU(cuCtxSetCurrent, context);
    CU(cuModuleLoadData, &module, program);
    return context;
}

CUstream new_stream(void) {
    CUstream stream;
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
}

void launch_shaped(const char *kernel, shape size, unsigned long long duration_ns, CUstream stream) {
    CUfunction function;
    void *arguments[] = {&duration_ns};
    CU(cuModuleGetFunction, &function, module, kernel);
    CU(cuLaunchKernel, function, size.blocks, 1, 1, size.threads, 1, 1, size.shared_bytes, stream, arguments, NULL);
}

void launch(const char *kernel, unsigned long long duration_ns, CUstream stream) {
    launch_shaped(kernel, (shape){4, 128, 0}, duration_ns, stream);
}

CUgraphExec make_graph(const char *kernel, unsigned long long duration_ns, int count, CUstream stream) {
    CUgraph graph;
    CUgraphExec runnable;
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    while (count--) launch(kernel, duration_ns, stream);
    CU(cuStreamEndCapture, stream, &graph);
    CU(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    return runnable;
}
