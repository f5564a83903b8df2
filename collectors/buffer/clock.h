/* clock.h: cheap ticks while recording, turned into time afterwards. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

enum { XP_NS_PER_MS = 1000000, XP_NS_PER_S = 1000000000, XP_PS_PER_NS = 1000 };

/* 0 if there is no such clock. */
static inline int64_t xp_clock_ns(clockid_t clock) {
    struct timespec now;
    return clock_gettime(clock, &now) == 0 ? (int64_t)now.tv_sec * XP_NS_PER_S + now.tv_nsec : 0;
}

/* The CPU time of one of this process's threads, as pthread_getcpuclockid would name it. */
static inline clockid_t xp_thread_clock(int32_t thread_id) {
    enum { SCHEDULER_CLOCK_OF_THREAD = 6 };
    return (clockid_t)(~(unsigned)thread_id << 3 | SCHEDULER_CLOCK_OF_THREAD);
}

extern bool xp_ticks_are_cycles;

/* Out of line, so that the callers of xp_ticks need no room on the stack. */
uint64_t xp_slow_ticks(void);

/* Means nothing before the process's first xp_instant_now. */
static inline uint64_t xp_ticks(void) {
#ifdef __x86_64__
    if (__builtin_expect(xp_ticks_are_cycles, true)) return __builtin_ia32_rdtsc();
#endif
    return xp_slow_ticks();
}

/* One moment on all three clocks. */
typedef struct {
    uint64_t ticks;
    int64_t monotonic_ns, unix_ns;
} xp_instant;

xp_instant xp_instant_now(void);

/* Recent instants, between which ticks are turned into monotonic time, so that it follows the kernel's corrections and
 * never runs backwards. All zeros is an empty one. */
typedef struct {
    xp_instant instants[1024]; /* a full table forgets every other one of its older half */
    size_t count;
    uint64_t first_tick, tick_count; /* the stretch that was used last */
    int64_t first_ns;
    double ns_per_tick;
} xp_timebase;

void xp_timebase_add(xp_timebase *base, xp_instant now);
void xp_timebase_seek(xp_timebase *base, uint64_t ticks);

/* For ticks from the first instant to the last, of which there must be two. */
static inline int64_t xp_timebase_ns(xp_timebase *base, uint64_t ticks) {
    if (ticks - base->first_tick >= base->tick_count) xp_timebase_seek(base, ticks);
    return base->first_ns + (int64_t)((double)(int64_t)(ticks - base->first_tick) * base->ns_per_tick);
}

static inline int64_t xp_seconds_to_ns(double seconds) { return (int64_t)(seconds * XP_NS_PER_S); }
