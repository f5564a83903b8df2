/* sampling_signal.h: the signal that the sampler's timers send, which no handler of the job's can ever get.
 *
 * A job may take any ordinary signal at any time, and we would not hear of it. So we share the one that the C library
 * keeps for setuid, and refuses to let a program handle, ignore or wait for. A timer's signal does not outlive exec. */
#pragma once

#include "collectors/sources/sampler/unwind.h"

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

enum { XP_SAMPLE_SIGNAL = 33 };

/* For a handler and all that it calls. ThreadSanitizer does not know of this signal, which may therefore interrupt it:
 * so nothing may be instrumented, and the only way to the kernel is syscall(). */
#define XP_IN_SIGNAL __attribute__((no_sanitize("thread")))

XP_IN_SIGNAL static inline xp_registers xp_registers_in(const ucontext_t *context) {
#ifdef __aarch64__
    const mcontext_t *saved = &context->uc_mcontext;
    return (xp_registers){saved->pc, saved->sp, saved->regs[29], saved->regs[30]};
#else
    const greg_t *saved = context->uc_mcontext.gregs;
    return (xp_registers){(uintptr_t)saved[REG_RIP], (uintptr_t)saved[REG_RSP], (uintptr_t)saved[REG_RBP], 0};
#endif
}

typedef void xp_signal_handler(int number, siginfo_t *info, void *context);

/* From now on `handler` gets what timers send, and the C library all else. The process must have started a thread. */
bool xp_signal_share(xp_signal_handler *handler);
