// In each step, a copy to the GPU, three kernels that spin for 1 ms, and a copy back; beside them on a second stream,
// a graph of five kernels that spin for 0.1 ms. Prints the mean step in microseconds.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <nvtx3/nvToolsExt.h>

enum { STEPS = 100, BYTES = 16 << 20 };

#define CHECK(call) check(call, #call)

static void check(cudaError_t error, const char *call) {
    if (!error) return;
    fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(error));
    exit(1);
}

__device__ void spin(unsigned long long duration_ns) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now));
    while (now - start < duration_ns);
}

__global__ void long_spin() { spin(1000000); }
__global__ void short_spin() { spin(100000); }

int main() {
    void *host, *device;
    cudaStream_t first, second;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    CHECK(cudaMallocHost(&host, BYTES));
    CHECK(cudaMalloc(&device, BYTES));
    CHECK(cudaStreamCreate(&first));
    CHECK(cudaStreamCreate(&second));
    CHECK(cudaStreamBeginCapture(second, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 5; i++) short_spin<<<1, 32, 0, second>>>();
    CHECK(cudaStreamEndCapture(second, &graph));
    CHECK(cudaGraphInstantiate(&runnable, graph));

    auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < STEPS; step++) {
        nvtxRangePushA("step");
        CHECK(cudaMemcpyAsync(device, host, BYTES, cudaMemcpyHostToDevice, first));
        nvtxRangePushA("compute");
        for (int i = 0; i < 3; i++) long_spin<<<64, 256, 0, first>>>();
        nvtxRangePop();
        CHECK(cudaMemcpyAsync(host, device, BYTES, cudaMemcpyDeviceToHost, first));
        CHECK(cudaGraphLaunch(runnable, second));
        CHECK(cudaDeviceSynchronize());
        nvtxRangePop();
    }
    printf("%.1f\n", std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / STEPS);
    CHECK(cudaFree(device));
    CHECK(cudaFreeHost(host));
}
