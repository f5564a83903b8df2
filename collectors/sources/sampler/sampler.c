/* sampler.c: the signal handler only copies registers and the top of the stack. A thread of ours makes sense of them.
 */
#include "collectors/sources/sampler/sampler.h"

#include "collectors/buffer/clock.h"
#include "collectors/buffer/log.h"
#include "collectors/session/thread.h"
#include "collectors/sources/sampler/code_map.h"
#include "collectors/sources/sampler/sampling_signal.h"
#include "collectors/sources/sampler/timers.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

/* A function may keep things in the red zone, below its stack pointer. */
enum { SLOTS = 256, STACK_BYTES = 128 << 10, RED_ZONE = 128, TURN_NS = 10 * XP_NS_PER_MS };

typedef enum { FREE, FILLING, FULL } slot_state;

typedef struct {
    xp_thread thread;
    int64_t time_ns, weight_ns;
    xp_registers registers;
    ssize_t size;
    char stack[STACK_BYTES];
} sample;

static struct {
    sample *_Atomic slots; /* never unmapped, since a signal may come late; the first ones are used most */
    _Atomic slot_state states[SLOTS];
    _Atomic int64_t period_ns; /* 0 while stopped */
    xp_task task;
    xp_wakeup wake, drained;
    atomic_bool wants_drain;
} sampler;

XP_IN_SIGNAL static void fill(sample *slot, const ucontext_t *context, int64_t weight_ns) {
    slot->thread.id = (int32_t)syscall(SYS_gettid);
    syscall(SYS_prctl, PR_GET_NAME, slot->thread.name);
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    slot->time_ns = now.tv_sec * XP_NS_PER_S + now.tv_nsec;
    slot->weight_ns = weight_ns;
    slot->registers = xp_registers_in(context);
    /* Through the kernel, which stops where the stack does. NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct iovec to = {slot->stack, STACK_BYTES}, from = {(void *)(slot->registers.sp - RED_ZONE), STACK_BYTES};
    slot->size = syscall(SYS_process_vm_readv, slot->thread.id, &to, 1L, &from, 1L, 0L);
}

/* No thread can block our signal, so blocking the usual profiler's says that it wants no samples. Ours all do. */
XP_IN_SIGNAL static bool wants_no_samples(const ucontext_t *context) {
    return *(const unsigned long *)&context->uc_sigmask >> (SIGPROF - 1) & 1;
}

XP_IN_SIGNAL static void take_sample(int number, siginfo_t *info, void *context) {
    (void)number;
    int64_t period_ns = sampler.period_ns;
    if (!period_ns || wants_no_samples(context)) return;
    for (size_t i = 0; i < SLOTS; i++) {
        if (!atomic_compare_exchange_strong(&sampler.states[i], &(slot_state){FREE}, FILLING)) continue;
        int callers_errno = errno;
        fill(&sampler.slots[i], context, (1 + (int64_t)info->si_overrun) * period_ns);
        errno = callers_errno;
        sampler.states[i] = FULL;
#ifndef __SANITIZE_THREAD__
        if (i >= SLOTS / 8) xp_wakeup_signal(&sampler.wake);
#endif
        return;
    }
    xp_log_dropped++;
}

static void drain(xp_code_map *code, xp_buffer *text) {
    xp_code_refresh(code);
    for (size_t i = 0; i < SLOTS; i++) {
        if (sampler.states[i] != FULL) continue;
        const sample *slot = &sampler.slots[i];
        if (slot->size < 0)
            xp_source_warn(XP_SOURCE_SAMPLER,
                           "xplainer's samples lack their callers, since this sandbox forbids process_vm_readv.");
        xp_stack_copy stack = {slot->registers.sp - RED_ZONE, (size_t)XP_MAX(slot->size, 0), slot->stack};
        text->size = 0;
        xp_code_describe_stack(code, slot->registers, &stack, text);
        xp_source_stack(&(xp_stack_sample){XP_STACK_NATIVE, slot->thread.id, xp_buffer_string(text), slot->thread.name,
                                           .time_ns = slot->time_ns, .weight_ns = slot->weight_ns});
        sampler.states[i] = FREE;
    }
}

static bool load_libdw(void) {
    if (xp_libdw_load()) return true;
    xp_source_warn(XP_SOURCE_SAMPLER, "xplainer takes no native stacks, since it cannot load libdw.so.1. Install "
                                      "elfutils' libraries (libdw1 on Debian).");
    return false;
}

static void run(void *unused) {
    (void)unused;
    if (!load_libdw()) {
        xp_wakeup_signal(&sampler.drained);
        return;
    }
    if (!xp_libdw_suits_thread()) {
        xp_task other = {0};
        if (xp_task_start(&other, "xplainer sample", run, NULL)) xp_task_join(&other);
        return;
    }
    xp_task_leave_descriptors();
    if (!xp_signal_share(take_sample)) {
        xp_source_warn(XP_SOURCE_SAMPLER,
                       "xplainer takes no native stacks, since this C library has no signal for it.");
        xp_wakeup_signal(&sampler.drained);
        return;
    }
    xp_timers timers = {.period_ns = sampler.period_ns};
    xp_code_map code = {0};
    xp_buffer text = {0};
    for (int64_t update_ns = 0; timers.period_ns && sampler.period_ns; xp_wakeup_wait(&sampler.wake, update_ns)) {
        int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC);
        if (now_ns >= update_ns) {
            xp_timers_update(&timers);
            update_ns = now_ns + TURN_NS + (int64_t)timers.all.count * (TURN_NS / 100);
        }
        if (timers.has_failed)
            xp_source_warn(XP_SOURCE_SAMPLER,
                           "xplainer cannot sample some threads, for want of timers; see `ulimit -i`.");
        timers.has_failed = false;
        bool was_wanted = atomic_exchange(&sampler.wants_drain, false);
        drain(&code, &text);
        if (was_wanted) xp_wakeup_signal(&sampler.drained);
    }
    xp_timers_free(&timers);
    xp_code_free(&code);
    xp_buffer_free(&text);
}

static void start(const xp_options *options) {
    /* A thread of ours may be serving one that is loading us, and so leaves the loader to the sampler's thread. */
    if (!xp_own_writer.is_ours && !load_libdw()) return;
    void *slots = sampler.slots
                      ? sampler.slots
                      : mmap(NULL, SLOTS * sizeof(sample), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slots != MAP_FAILED) {
        sampler.slots = slots;
        sampler.period_ns = XP_NS_PER_S / (int64_t)options->number[XP_OPTION_RATE];
    }
    if (slots == MAP_FAILED || !xp_task_start(&sampler.task, "xplainer sample", run, NULL))
        xp_source_warn(XP_SOURCE_SAMPLER, "xplainer takes no native stacks, for want of memory or a thread.");
}

static void flush(void) {
    if (!sampler.task.is_running) return;
    sampler.wants_drain = true;
    xp_wakeup_signal(&sampler.wake);
    xp_wakeup_wait(&sampler.drained, xp_clock_ns(CLOCK_MONOTONIC) + XP_NS_PER_S);
}

static void stop(void) {
    sampler.period_ns = 0;
    xp_wakeup_signal(&sampler.wake);
    xp_task_join(&sampler.task);
}

/* Timers are not inherited. */
static void reset_in_child(void) {
    sampler.period_ns = 0;
    sampler.task = (xp_task){0};
    for (size_t i = 0; i < SLOTS; i++) sampler.states[i] = FREE;
}

const xp_shared_source xp_sampler = {XP_SOURCE_SAMPLER, start, flush, stop, reset_in_child};
