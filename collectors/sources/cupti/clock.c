#include "collectors/sources/cupti/clock.h"

#include "collectors/buffer/clock.h"
#include "collectors/sources/cupti/subscriber.h"

static xp_timebase base;
static int64_t started_ns;

/* The thread may be preempted between the two clocks, so keep the quickest of a few tries. */
static xp_instant read_both(void) {
    xp_instant best = {0};
    int64_t shortest_ns = INT64_MAX;
    for (int i = 0; i < 5; i++) {
        uint64_t timestamp = 0;
        int64_t before_ns = xp_clock_ns(CLOCK_MONOTONIC);
        xp_cupti_timestamp(&timestamp);
        int64_t taken_ns = xp_clock_ns(CLOCK_MONOTONIC) - before_ns;
        if (taken_ns >= shortest_ns) continue;
        shortest_ns = taken_ns;
        best = (xp_instant){.ticks = timestamp, .monotonic_ns = before_ns + taken_ns / 2};
    }
    return best;
}

/* Two readings give the rate, which is not one a nanosecond if the clock is the CPU's cycle counter. */
static void begin_afresh(void) {
    base.count = base.tick_count = 0;
    xp_timebase_add(&base, read_both());
    nanosleep(&(struct timespec){0, XP_NS_PER_MS}, NULL);
    xp_timebase_add(&base, read_both());
}

bool xp_gpu_clock_start(xp_error *err) {
    if (!xp_cupti_check(xp_cupti_timestamp(&(uint64_t){0}), "cuptiGetTimestamp", err)) return false;
    begin_afresh();
    started_ns = base.instants[0].monotonic_ns;
    return true;
}

void xp_gpu_clock_compare(void) {
    xp_instant last = base.instants[base.count - 1], now = read_both();
    if (now.ticks < last.ticks) begin_afresh(); /* by default it is the wall clock, which may be set back */
    else if (now.monotonic_ns - last.monotonic_ns >= XP_NS_PER_MS) xp_timebase_add(&base, now);
}

int64_t xp_gpu_clock_ns(uint64_t timestamp) {
    const xp_instant *first = &base.instants[0], *last = &base.instants[base.count - 1];
    const uint64_t far = UINT64_C(1) << 40; /* minutes on any clock; farther could overflow */
    if (timestamp == CUPTI_TIMESTAMP_UNKNOWN || timestamp > last->ticks + far || timestamp + far < first->ticks)
        return 0;
    int64_t time_ns = xp_timebase_ns(&base, timestamp);
    return time_ns > started_ns - XP_NS_PER_S && time_ns < last->monotonic_ns + XP_NS_PER_S ? time_ns : 0;
}
