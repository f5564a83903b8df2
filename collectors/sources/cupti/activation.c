/* Decides when CUPTI is ours: while a capture wants it, the program has started CUDA, and no other profiler has it.
 *
 * We never start CUDA, and load nothing until the program has. The driver tells us when it does, by injection. */
#include "collectors/sources/cupti/activation.h"

#include "base/text.h"
#include "collectors/buffer/clock.h"
#include "collectors/buffer/log.h"
#include "collectors/session/thread.h"
#include "collectors/sources/cupti/activity_records.h"
#include "collectors/sources/cupti/devices.h"
#include "collectors/sources/cupti/find_libraries.h"
#include "collectors/sources/cupti/session.h"
#include "collectors/sources/injection.h"
#include "collectors/sources/nvml.h"

#include <link.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TURN_NS = 100 * XP_NS_PER_MS, EXIT_HANDLER_RENEWALS = 20 };

typedef struct {
    pthread_mutex_t lock;
    bool is_wanted, has_cuda, has_other_tool;
    bool is_over; /* CUDA is shutting down, or was started before a fork */
    bool is_forked;
    unsigned loans;
    bool may_share, is_tracing;
    xp_error failure; /* of the last try, which is not repeated until something changes */
    xp_session_options options;
    xp_task task;
    xp_wakeup stop;
} state;

static state gpu = {.lock = PTHREAD_MUTEX_INITIALIZER};
static xp_injection injection = {.variable = "CUDA_INJECTION64_PATH"};

/* What we do in a thread of the job's, such as waiting for CUPTI, is not among the job's slow calls. */
static _Thread_local bool was_ours;

static void borrow_thread(void) {
    was_ours = xp_own_writer.is_ours;
    xp_own_writer.is_ours = true;
}

static void return_thread(void) { xp_own_writer.is_ours = was_ours; }

static void lock(void) {
    borrow_thread();
    pthread_mutex_lock(&gpu.lock);
}

static void unlock(void) {
    pthread_mutex_unlock(&gpu.lock);
    return_thread();
}

/* These need the lock. */

static bool is_active(void) { return gpu.is_wanted && gpu.has_cuda && !gpu.is_over; }

static void tell_failure(void) {
    bool is_fault = gpu.failure.code != XP_INVALID;
    if (gpu.failure.code)
        xp_gpu_warn("no GPU events: %s.%s", gpu.failure.message,
                    is_fault ? " `xplainer doctor` shows what to do." : "");
}

static void at_exit(void);

/* Exit handlers run in reverse, so one that is added after CUDA has started runs before CUDA's own. */
static void update(void) {
    static bool watches_exit;
    bool should_trace = is_active() && !gpu.loans && !gpu.has_other_tool;
    if (should_trace && !gpu.is_tracing && !gpu.failure.code) {
        xp_error err;
        gpu.is_tracing = xp_session_begin(&gpu.options, gpu.may_share, &err);
        if (!gpu.is_tracing) gpu.failure = err;
        tell_failure();
    }
    if (!should_trace && gpu.is_tracing) {
        xp_session_end();
        gpu.is_tracing = false;
    }
    if (is_active() && !watches_exit) watches_exit = atexit(at_exit) == 0;
    if (!is_active()) xp_nvml_stop();
}

/* CUPTI's libraries for hardware counters add exit handlers whenever they first need something, and those would run
 * before ours and free what is in use. So ours is added again after each of the first readings of a GPU. */
static void poll_session(void) {
    static unsigned renewals_left;
    static uint64_t watched_gpus;
    xp_session_poll();
    if (!gpu.options.metrics) return;
    uint64_t gpus = xp_gpus_in_use();
    if (gpus & ~watched_gpus) renewals_left = EXIT_HANDLER_RENEWALS;
    watched_gpus |= gpus;
    if (renewals_left && atexit(at_exit) == 0) renewals_left--;
}

static void flush_session(void) {
    if (gpu.is_tracing) xp_session_flush();
}

static void look_for_cuda(void) {
    if (!gpu.has_cuda && !gpu.is_over)
        gpu.has_cuda =
            xp_cuda_may_have_started() && xp_load_driver() && xp_cu.CtxGetCurrent(&(CUcontext){0}) == CUDA_SUCCESS;
    update();
}

/* It also looks for CUDA's start, in case the driver has read its variables already. */
static void run(void *unused) {
    (void)unused;
    int64_t pause_ns = XP_NS_PER_MS;
    while (!xp_wakeup_wait(&gpu.stop, xp_clock_ns(CLOCK_MONOTONIC) + pause_ns)) {
        lock();
        look_for_cuda();
        if (gpu.is_tracing) poll_session();
        if (is_active()) xp_nvml_read(xp_gpus_in_use());
        unlock();
        pause_ns = TURN_NS;
    }
}

static void start_thread(void) {
    if (gpu.is_wanted && !gpu.task.is_running && !xp_task_start(&gpu.task, "xplainer gpu", run, NULL))
        xp_gpu_warn("cannot start a thread, so GPU events are read only when the capture stops.");
}

enum { DRIVER = 1, RUNTIME = 2 };

static int note_library(struct dl_phdr_info *library, size_t size, void *found) {
    (void)size;
    xp_text name = xp_text_after_last(xp_text_of(library->dlpi_name), "/");
    if (xp_text_starts(name, "libcuda.so")) *(int *)found |= DRIVER;
    if (xp_text_starts(name, "libcudart")) *(int *)found |= RUNTIME;
    return 0;
}

/* Not for a forked child, where a thread that is gone may have locked the list. */
static int loaded_libraries(void) {
    int found = 0;
    dl_iterate_phdr(note_library, &found);
    return found;
}

static bool has_driver(int libraries) {
    return libraries & DRIVER || access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

static void explain_silence(void) {
    if (gpu.is_forked) return;
    int found = loaded_libraries();
    if (found & DRIVER && gpu.has_other_tool)
        xp_gpu_warn("no GPU events: CUDA_INJECTION64_PATH names another tool, so they are left to it.");
    if (!has_driver(found) && (found & RUNTIME || gpu.options.metrics))
        xp_gpu_warn("no GPU events: this machine has no NVIDIA driver, or this container was not given it.");
}

/* Ways in */

static void at_exit(void) {
    lock();
    flush_session();
    gpu.is_over = true;
    update();
    unlock();
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's, for C++'s thread_local
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *library);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void before_exit_handlers(void *unused) {
    (void)unused;
    lock();
    bool has_counters = gpu.options.metrics;
    unlock();
    if (has_counters) at_exit();
}

/* With counters, the main thread does not depend on the order of exit handlers: exit begins with the destructors of
 * its caller's thread-local objects. Without them, the work of the job's own handlers is still recorded. */
__attribute__((constructor)) static void watch_main_threads_exit(void) {
    if (syscall(SYS_gettid) == getpid()) __cxa_thread_atexit_impl(before_exit_handlers, NULL, &gpu);
}

/* The driver calls this from within cuInit. Should our thread be waiting for that to end, it will see to the rest. */
__attribute__((visibility("default"))) int InitializeInjection(void) {
    struct timespec until = {time(NULL) + 2, 0};
    borrow_thread();
    if (pthread_mutex_timedlock(&gpu.lock, &until) != 0) {
        return_thread();
        return 1;
    }
    gpu.has_cuda = xp_load_driver();
    update();
    if (gpu.has_cuda) start_thread();
    unlock();
    return 1;
}

bool xp_source_lend_gpu(void) {
    lock();
    flush_session();
    gpu.loans++;
    update();
    if (!gpu.is_over) xp_session_make_way();
    bool is_missed = gpu.is_wanted;
    unlock();
    return is_missed;
}

void xp_source_reclaim_gpu(bool stays_subscribed) {
    lock();
    gpu.loans -= gpu.loans > 0;
    gpu.may_share |= stays_subscribed;
    gpu.failure.code = XP_OK;
    update();
    unlock();
}

bool xp_source_cuda_is_dormant(void) {
    lock();
    int libraries = gpu.is_forked ? DRIVER * xp_load_driver() : loaded_libraries();
    if (libraries & DRIVER) look_for_cuda();
    bool is_dormant = !gpu.has_cuda && has_driver(libraries);
    unlock();
    return is_dormant;
}

static void start(const xp_options *options) {
    lock();
    xp_records_forget_losses();
    gpu.is_wanted = true;
    gpu.failure.code = XP_OK;
    gpu.options = (xp_session_options){
        .buffer_bytes = (size_t)options->number[XP_OPTION_BUFFER_MB] << 20,
        .metrics = (xp_metrics)options->number[XP_OPTION_METRICS],
        .sample_rate = options->number[XP_OPTION_MODE] == XP_MODE_SAMPLE ? options->number[XP_OPTION_RATE] : 0,
    };
    gpu.has_other_tool = !xp_injection_claim(&injection);
    if (!gpu.is_over && (gpu.is_forked ? xp_load_driver() : loaded_libraries() & DRIVER)) {
        /* A thread of ours may be serving one that is loading us, and so must not wait for the loader. */
        if (!was_ours) look_for_cuda();
        if (!was_ours && gpu.is_tracing) poll_session(); /* which sets up any sampling */
        start_thread();
    }
    unlock();
}

/* A capture that joined late has yet to hear of a failure. */
static void flush(void) {
    lock();
    flush_session();
    tell_failure();
    if (is_active()) xp_nvml_read(xp_gpus_in_use());
    if (!gpu.is_tracing) explain_silence();
    unlock();
}

static void stop(void) {
    lock();
    gpu.is_wanted = false;
    xp_injection_release(&injection);
    update();
    xp_task task = gpu.task;
    gpu.task = (xp_task){0};
    unlock();
    if (task.is_running) xp_wakeup_signal(&gpu.stop);
    xp_task_join(&task);
}

/* CUDA does not work in the child of a process that has started it, so what we had then is never touched again. */
static void reset_in_child(void) {
    gpu = (state){.lock = PTHREAD_MUTEX_INITIALIZER, .is_over = gpu.is_over || gpu.has_cuda, .is_forked = true};
    xp_nvml_reset_in_child();
}

const xp_shared_source xp_gpu = {XP_SOURCE_DEVICE, start, flush, stop, reset_in_child};
