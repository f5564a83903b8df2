#include "collectors/buffer/clock.h"

#include "collectors/sources/proc_files.h"

#include <pthread.h>

bool xp_ticks_are_cycles;

__attribute__((noinline)) uint64_t xp_slow_ticks(void) { return (uint64_t)xp_clock_ns(CLOCK_MONOTONIC); }

/* The kernel keeps time by the cycle counter only if it is steady and agrees across cores, so follow its choice. */
static void choose_ticks(void) {
    xp_buffer scratch = {0};
    xp_text source = xp_file_read(&scratch, "/sys/devices/system/clocksource/clocksource0", "current_clocksource");
    xp_ticks_are_cycles = xp_text_is(source, "tsc\n");
    xp_buffer_free(&scratch);
}

xp_instant xp_instant_now(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_ticks);

    /* The thread may be preempted between two clocks, so keep the quickest of a few tries. */
    xp_instant best = {0};
    uint64_t shortest = UINT64_MAX;
    for (int i = 0; i < 5; i++) {
        uint64_t before = xp_ticks();
        int64_t monotonic_ns = xp_clock_ns(CLOCK_MONOTONIC), unix_ns = xp_clock_ns(CLOCK_REALTIME);
        uint64_t taken = xp_ticks() - before;
        if (taken >= shortest) continue;
        shortest = taken;
        best = (xp_instant){before + taken / 2, monotonic_ns, unix_ns};
    }
    return best;
}

void xp_timebase_add(xp_timebase *base, xp_instant now) {
    enum { HALF = XP_COUNT(base->instants) / 2 };
    if (base->count == 2 * HALF) {
        base->count = 0;
        for (size_t i = 0; i < 2 * HALF; i += i < HALF ? 2 : 1) base->instants[base->count++] = base->instants[i];
    }
    base->instants[base->count++] = now;
}

void xp_timebase_seek(xp_timebase *base, uint64_t ticks) {
    const xp_instant *to = &base->instants[base->count - 1], *from = to - 1;
    while (from > base->instants && from->ticks > ticks) {
        from--;
        to--;
    }
    base->first_tick = from->ticks;
    base->first_ns = from->monotonic_ns;
    base->tick_count = to->ticks - from->ticks;
    base->ns_per_tick =
        base->tick_count ? (double)(to->monotonic_ns - from->monotonic_ns) / (double)base->tick_count : 0;
}
