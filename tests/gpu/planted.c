/* Jobs for the double, whose every event is known. Only `steps` knows of xplainer. Usage: planted JOB... */
#include "xplainer.h"

#include "base/error.h"
#include "tests/gpu/device.h"

#include <dlfcn.h>
#include <limits.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { US = 1000, MS = 1000 * US, MIB = 1 << 20 };

static void train_one_step(CUstream compute, CUstream comms, CUdeviceptr block) {
    nvtxRangePushA("forward");
    CU(cuMemcpyHtoDAsync, block, "", 16 * MIB, compute);
    nvtxRangePushA("aten::mm");
    launch_shaped("ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_tn", (shape){216, 256, 0}, 3 * MS, compute);
    nvtxRangePop();
    launch_shaped("_Z4reluIfEvPT_", (shape){1000, 96, 60000}, 500 * US, compute);
    nvtxRangePop();
    CU(cuMemsetD8Async, block, 0, MIB, compute);
    CU(cuStreamSynchronize, compute);
    launch("_Z40ncclDevKernel_AllReduce_Sum_bf16_RING_LLPv", 2 * MS, comms);
    CU(cuStreamSynchronize, comms);
}

static void steps(void) {
    CUcontext peer = use_gpu(1), own = use_gpu(0);
    CUstream compute = new_stream(), comms = new_stream();
    CUdeviceptr block, spare;
    CU(cuMemAlloc, &block, 16 * MIB);
    CU(cuMemAlloc, &spare, 4 * MIB);
    CU(cuMemFree, spare);
    CUgraphExec graph = make_graph("update", 100 * US, 3, compute);
    for (int i = 0; i < 4; i++) {
        xp_event step = xp_step_begin("train", i);
        usleep(20000); /* the GPU waits for the host */
        CU(cuCtxGetCurrent, &own);
        train_one_step(compute, comms, block);
        CU(cuGraphLaunch, graph, compute);
        CU(cuStreamSynchronize, compute);
        xp_span_end(step);
    }
    CU(cuMemcpyPeerAsync, block, peer, block, own, 2 * MIB, comms);
    CU(cuStreamSynchronize, comms);
    use_gpu(1);
    launch("elsewhere", 50 * US, NULL);
    CU(cuStreamSynchronize, NULL);
}

/* Its ranges never repeat, and its calls and kernels fall on both sides of many buffers' ends. */
static void ranges(void) {
    use_gpu(0);
    for (int i = 0; i < 3000; i++) {
        char name[32];
        snprintf(name, sizeof name, "range %d", i);
        nvtxRangePushA(name);
        launch("kernel", 100 * US, NULL);
        if (i % 7 == 0) CU(cuCtxGetCurrent, &(CUcontext){0});
        nvtxRangePop();
    }
    CU(cuStreamSynchronize, NULL);
}

static void one(void) {
    use_gpu(0);
    launch("kernel", MS, NULL);
    CU(cuStreamSynchronize, NULL);
}

static void poll_stream(void) {
    use_gpu(0);
    launch("kernel", 100 * MS, NULL);
    CUresult (*query)(CUstream) = (CUresult (*)(CUstream))driver_function("cuStreamQuery");
    while (query(NULL) == CUDA_ERROR_NOT_READY) continue;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "libcupti.so.%d", getenv("DOUBLE_PEER") ? 13 : 12);
    size_t (*count)(void) = (size_t (*)(void))dlsym(dlopen(path, RTLD_NOW | RTLD_NOLOAD), "double_record_count");
    printf("%zu\n", count());
}

/* As nvcc would name them. Only the last two compute. */
static void communicate(void) {
    static const char *const names[] = {
        "_ZN4vllm26cross_device_reduce_1stageI6__halfLi2EEEvPNS_8RankDataE",
        "_ZN7deep_ep9intranode8dispatchILi8EEEvP4int4",
        "_ZN12_GLOBAL__N_126multimem_all_reduce_kernelIfLi16EEEvPT_",
        "_Z32userbuffers_fp16_sum_inplace_gpuILi8EEvi",
        "mscclKernel_Sum_half_Simple",
        "triton_poi_fused_one_shot_all_reduce_0",
        "_Z10AsyncClearv",
    };
    use_gpu(0);
    for (size_t i = 0; i < XP_COUNT(names); i++) launch(names[i], MS, NULL);
    CU(cuStreamSynchronize, NULL);
}

static void linger(void) { usleep(400000); }

static void be_sampled(void) {
    const _Atomic size_t *count = driver_function("double_sample_count");
    for (int i = 0; i < 6000 && *count < 10; i++) usleep(10000);
}

static void hang(void) {
    use_gpu(0);
    launch("endless", 3600ULL * 1000 * MS, NULL);
}

/* The GPU is behind from the first kernel on, so CUPTI can return nothing. */
static void flood(void) {
    use_gpu(0);
    launch("slow", 1000ULL * MS, NULL);
    for (int i = 0; i < 20000; i++) launch("kernel", 1, NULL);
    CU(cuStreamSynchronize, NULL);
}

/* The GPU is never idle, until the job is killed. */
static void busy(void) {
    use_gpu(0);
    for (int i = 0; i < 10000; i++) {
        launch("kernel", 10 * MS, NULL);
        if (i >= 4) usleep(9800);
    }
}

static void in_child(void (*job)(void)) {
    int status;
    pid_t child = fork();
    if (!child) {
        job();
        exit(0);
    }
    check(waitpid(child, &status, 0) == child && status == 0, "the child failed");
}

static void child_uses_gpu(void) { in_child(one); }
static void child_lingers(void) { in_child(linger); }

static void launch_late(void) {
    launch("late", MS, NULL);
    CU(cuStreamSynchronize, NULL);
}

static void work_at_exit(void) { atexit(launch_late); }

static void *exit_process(void *unused) {
    (void)unused;
    exit(0);
}

static void exit_in_a_thread(void) {
    pthread_t thread;
    check(pthread_create(&thread, NULL, exit_process, NULL) == 0, "no thread");
    pthread_join(thread, NULL);
}

static void end_main_thread(void) { pthread_exit(NULL); }

static void list_libraries(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[1024]; maps && fgets(line, sizeof line, maps);) fputs(line, stdout);
    if (maps) fclose(maps);
}

static const struct {
    const char *name;
    void (*run)(void);
} jobs[] = {
    {"steps", steps},
    {"ranges", ranges},
    {"one", one},
    {"poll", poll_stream},
    {"communicate", communicate},
    {"linger", linger},
    {"be-sampled", be_sampled},
    {"hang", hang},
    {"flood", flood},
    {"busy", busy},
    {"load", load_driver},
    {"child-uses-gpu", child_uses_gpu},
    {"child-lingers", child_lingers},
    {"work-at-exit", work_at_exit},
    {"exit-in-a-thread", exit_in_a_thread},
    {"end-main-thread", end_main_thread},
    {"list-libraries", list_libraries},
};

int main(int count, char **words) {
    for (int word = 1; word < count; word++) {
        size_t i = 0;
        while (i < XP_COUNT(jobs) && strcmp(jobs[i].name, words[word]) != 0) i++;
        check(i < XP_COUNT(jobs), "no job %s", words[word]);
        jobs[i].run();
    }
    return 0;
}
