/* The tests that need a GPU and nothing else. They also run on the double, which tests the tests, and under the
 * sanitizers the collector. Usage: hardware TEST, or hardware kernels-in FILE. */
#include "xplainer.h"

#include "base/error.h"
#include "tests/gpu/device.h"
#include "tests/gpu/trace.h"

#include <ftw.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { US = 1000, MS = 1000 * US, COPY_BYTES = 1 << 20 };

#define GPU "/device:GPU:0"

static const trace_filter spins = {GPU, "Stream", SPIN_IN_TRACE, "kernel_details"};

static xp_capture *start_with(const char *metrics, const char *mode, const char *buffer_mb) {
    xp_capture *capture = xp_capture_start((const char *[]){"logdir", "logs", "run", "run", "level", "L1", "metrics",
                                                            metrics, "mode", mode, "buffer_mb", buffer_mb, NULL});
    check(capture, "%s", xp_last_error());
    return capture;
}

static xp_capture *start(const char *metrics, const char *mode) { return start_with(metrics, mode, ""); }

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void stop_and_load(xp_capture *capture) {
    check(xp_capture_stop(capture), "%s", xp_last_error());
    trace_load("logs/plugins/profile/run/*");
    nftw("logs", remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    xp_text denied = trace_warning("no permission");
    if (denied.size) quit(EXIT_SKIPPED, "%.*s", XP_TEXT_ARG(denied));
}

static void expect_no_warning(const char *words) {
    xp_text warning = trace_warning(words);
    check(!warning.size, "%.*s", XP_TEXT_ARG(warning));
}

static trace_sum expect_count(trace_filter filter, long count) {
    trace_sum sum = trace_add_up(filter);
    check(sum.count == count, "%ld of %s with %s, not %ld", sum.count, filter.event, filter.stat, count);
    return sum;
}

static void run_spins(int count, unsigned long long duration_ns, CUstream stream) {
    while (count--) launch(SPIN, duration_ns, stream);
    CU(cuStreamSynchronize, stream);
}

/* The capture starts before CUDA does, so the driver has to tell it. */
static void test_kernels(void) {
    xp_capture *capture = start("", "task");
    use_gpu(0);
    nvtxRangePushA("range");
    run_spins(200, 2 * MS, new_stream());
    nvtxRangePop();
    stop_and_load(capture);
    expect_no_warning("");
    double mean_ms = expect_count(spins, 200).total_ns / 200 / MS;
    check(mean_ms > 2 * 0.98 && mean_ms < 2 * 1.02, "a kernel of 2 ms took %.4f", mean_ms);
    expect_count((trace_filter){GPU, "Stream", SPIN_IN_TRACE, "nvtx_range"}, 200);
    expect_count((trace_filter){GPU, "Stream", SPIN_IN_TRACE, "theoretical_occupancy_pct"}, 200);
    long launches = trace_add_up((trace_filter){"/host:CPU", NULL, "cuLaunchKernel", "correlation_id"}).count +
                    trace_add_up((trace_filter){"/host:CPU", NULL, "cudaLaunchKernel", "correlation_id"}).count;
    check(launches == 200, "%ld launches, not 200", launches);
    check(trace_add_up((trace_filter){.event = "GPU 0 memory", .stat = "bytes"}).greatest > 0, "NVML gave no memory");
}

/* Each capture starts after CUDA has, and after the graph was made. */
static void test_graphs(void) {
    use_gpu(0);
    CUstream stream = new_stream();
    CUgraphExec graph = make_graph(SPIN, 20 * US, 10, stream);
    for (int round = 1; round <= 3; round++) {
        run_spins(5, 20 * US, stream);
        xp_capture *capture = start("", "task");
        for (int i = 0; i < round; i++) CU(cuGraphLaunch, graph, stream);
        CU(cuStreamSynchronize, stream);
        stop_and_load(capture);
        expect_no_warning("");
        expect_count(spins, 10L * round);
        expect_count((trace_filter){GPU, "Stream", SPIN_IN_TRACE, "cuda_graph_id"}, 10L * round);
    }
}

static void test_memory(void) {
    static char source[COPY_BYTES];
    use_gpu(0);
    xp_capture *capture = start("", "task");
    CUstream stream = new_stream();
    CUdeviceptr block;
    CU(cuMemAlloc, &block, COPY_BYTES);
    CU(cuMemcpyHtoDAsync, block, source, COPY_BYTES, stream);
    CU(cuMemsetD8Async, block, 1, COPY_BYTES, stream);
    CU(cuStreamSynchronize, stream);
    CU(cuMemFree, block);
    stop_and_load(capture);
    expect_no_warning("");
    expect_count((trace_filter){GPU, "Stream", "MemcpyH2D", "memcpy_details"}, 1);
    expect_count((trace_filter){GPU, "Stream", "Memset", "Memset_details"}, 1);
    check(trace_add_up((trace_filter){.event = "MemoryAllocation"}).count >= 1, "no allocation");
    check(trace_add_up((trace_filter){.event = "MemoryDeallocation"}).count >= 1, "no free");
}

enum { THREADS = 4, KERNELS_A_THREAD = 3000 };

static void *launch_many(void *unused) {
    use_gpu(0);
    CUstream stream = new_stream();
    for (int i = 0; i < KERNELS_A_THREAD; i++) {
        nvtxRangePushA("range");
        launch(SPIN, 20 * US, stream);
        nvtxRangePop();
    }
    CU(cuStreamSynchronize, stream);
    return unused;
}

static void launch_in_threads(void (*meanwhile)(void)) {
    pthread_t threads[THREADS];
    nvtxMarkA("NVTX starts with a race of its own, unless one thread goes first");
    for (int i = 0; i < THREADS; i++) check(!pthread_create(&threads[i], NULL, launch_many, NULL), "no thread");
    meanwhile();
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void come_and_go(void) {
    for (int i = 0; i < 3; i++) xp_capture_stop(xp_capture_start((const char *[]){"logdir", "others", NULL}));
}

/* Other captures take nothing from the one that spans them, and stopping under load harms nobody. */
static void test_threads(void) {
    use_gpu(0);
    xp_capture *capture = start("", "task");
    launch_in_threads(come_and_go);
    stop_and_load(capture);
    expect_no_warning("");
    expect_count(spins, (long)THREADS * KERNELS_A_THREAD);
    launch_in_threads(come_and_go);
}

static atomic_bool is_load_wanted = true;

static void *keep_gpu_busy(void *unused) {
    use_gpu(0);
    CUstream stream = new_stream();
    while (is_load_wanted) run_spins(2000, 10 * US, stream);
    return unused;
}

/* No other capture keeps CUPTI on, and the buffers overflow. Afterwards, counts must be exact again. */
static void test_restarts(void) {
    use_gpu(0);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) check(!pthread_create(&threads[i], NULL, keep_gpu_busy, NULL), "no thread");
    long count = 0;
    for (int round = 0; round < 8 || !count; round++) {
        check(round < 100, "no kernel was recorded under load");
        xp_capture *capture = start_with("", "task", "1");
        usleep(20000 * (round % 8));
        stop_and_load(capture);
        expect_no_warning("no GPU events");
        count += trace_add_up(spins).count;
    }
    is_load_wanted = false;
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);

    xp_capture *capture = start("", "task");
    run_spins(50, 20 * US, new_stream());
    stop_and_load(capture);
    expect_no_warning("");
    expect_count(spins, 50);
}

/* In the strictest mode, a synchronisation by any thread would spoil the graph. */
static void test_graph_capture(void) {
    use_gpu(0);
    CUstream stream = new_stream();
    CUgraph graph;
    CUgraphExec runnable;
    xp_capture *capture = start("", "task");
    run_spins(5, 20 * US, stream);
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    launch(SPIN, 20 * US, stream);
    stop_and_load(capture);
    expect_count(spins, 5);
    launch(SPIN, 20 * US, stream);
    capture = start("", "task");
    launch(SPIN, 20 * US, stream);
    CU(cuStreamEndCapture, stream, &graph);
    CU(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    CU(cuGraphLaunch, runnable, stream);
    CU(cuStreamSynchronize, stream);
    stop_and_load(capture);
    expect_no_warning("");
    expect_count(spins, 3);
}

static void expect_percentage(trace_filter filter) {
    trace_sum sum = trace_add_up(filter);
    check(sum.greatest > 0 && sum.greatest <= 101, "%s %s was at most %g%%", filter.event, filter.stat, sum.greatest);
}

static void test_counters_by_kernel(void) {
    use_gpu(0);
    CUstream stream = new_stream();
    CUgraphExec graph = make_graph(SPIN, MS, 3, stream);
    xp_capture *capture = start("PipeUtilization", "task");
    run_spins(4, MS, stream);
    CU(cuGraphLaunch, graph, stream);
    run_spins(1, MS, stream);
    stop_and_load(capture);
    expect_no_warning("");
    const trace_filter measured = {GPU, "counters_by_kernel", SPIN_IN_TRACE, "Instruction issue"};
    double mean_ms = expect_count(measured, 5).total_ns / 5 / MS;
    check(mean_ms > 0.9 && mean_ms < 1.2, "a kernel of 1 ms took %.4f", mean_ms);
    expect_percentage(measured);
    mean_ms = expect_count(spins, 8).total_ns / 8 / MS;
    check(mean_ms > 0.9 && mean_ms < 1.2, "on its stream, a kernel of 1 ms took %.4f", mean_ms);
}

static void test_counters_over_time(void) {
    use_gpu(0);
    xp_capture *capture = start("PipeUtilization", "sample");
    run_spins(100, 10 * MS, new_stream());
    stop_and_load(capture);
    expect_no_warning("hardware counters");
    expect_percentage((trace_filter){.event = "GPU 0 Instruction issue busy", .stat = "percent"});
    expect_count(spins, 100);
}

static const struct {
    const char *name;
    void (*run)(void);
} tests[] = {
    {"kernels", test_kernels},
    {"graphs", test_graphs},
    {"memory", test_memory},
    {"threads", test_threads},
    {"restarts", test_restarts},
    {"graph-capture", test_graph_capture},
    {"counters-by-kernel", test_counters_by_kernel},
    {"counters-over-time", test_counters_over_time},
};

static char scratch[] = "/tmp/xplainer-test-XXXXXX";

static void remove_scratch(void) { nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

int main(int count, char **words) {
    if (count == 3 && strcmp(words[1], "kernels-in") == 0) {
        trace_load(words[2]);
        trace_sum sum = trace_add_up((trace_filter){"/device:GPU", .stat = "kernel_details"});
        printf("%ld %.0f\n", sum.count, sum.total_ns);
        return 0;
    }
    for (size_t i = 0; count == 2 && i < XP_COUNT(tests); i++) {
        if (strcmp(words[1], tests[i].name) != 0) continue;
        load_driver();
        check(mkdtemp(scratch) && chdir(scratch) == 0 && atexit(remove_scratch) == 0, "cannot make %s", scratch);
        tests[i].run();
        return 0;
    }
    quit(2, "no such test");
}
