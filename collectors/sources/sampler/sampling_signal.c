#include "collectors/sources/sampler/sampling_signal.h"

#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's struct sigaction, on x86-64 and aarch64. */
typedef struct {
    xp_signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} action;

static xp_signal_handler *_Atomic ours, *_Atomic theirs;

XP_IN_SIGNAL static void dispatch(int number, siginfo_t *info, void *context) {
    xp_signal_handler *handler = info->si_code == SI_TIMER ? ours : theirs;
    handler(number, info, context);
}

bool xp_signal_share(xp_signal_handler *handler) {
    action current;
    if (syscall(SYS_rt_sigaction, XP_SAMPLE_SIGNAL, NULL, &current, sizeof current.mask) != 0) return false;
    if (current.handler == dispatch) return true;
    if (!(current.flags & SA_SIGINFO)) return false; /* it is not glibc's */
    ours = handler;
    theirs = current.handler;
    current.handler = dispatch;
    current.flags |= SA_RESTART | SA_ONSTACK;
    return syscall(SYS_rt_sigaction, XP_SAMPLE_SIGNAL, &current, NULL, sizeof current.mask) == 0;
}
