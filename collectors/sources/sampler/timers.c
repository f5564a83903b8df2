#include "collectors/sources/sampler/timers.h"

#include "collectors/buffer/clock.h"
#include "collectors/sources/proc_files.h"
#include "collectors/sources/sampler/sampling_signal.h"

#include <errno.h>
#include <signal.h>

static struct timespec timespec_of(int64_t ns) { return (struct timespec){ns / XP_NS_PER_S, ns % XP_NS_PER_S}; }

static void see_thread(void *context, int32_t id) {
    xp_timers *timers = context;
    uint32_t index = xp_map_get(&timers->by_thread, (uint64_t)id);
    if (index != XP_NONE) {
        timers->all.items[index].is_seen = true;
        return;
    }
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = XP_SAMPLE_SIGNAL, ._sigev_un._tid = id};
    xp_thread_timer new = {id, .is_seen = true};
    if (timer_create(xp_thread_clock(id), &event, &new.timer) != 0) {
        timers->has_failed |= errno != EINVAL; /* which means that it has just ended */
        return;
    }
    /* A first period of random length, so that threads which run for less than one are sampled fairly. */
    int64_t first_ns = 1 + (int64_t)(xp_hash((uint64_t)id) % (uint64_t)timers->period_ns);
    struct itimerspec times = {timespec_of(timers->period_ns), timespec_of(first_ns)};
    if (timer_settime(new.timer, 0, &times, NULL) != 0 || !xp_vec_push(&timers->all, new)) timer_delete(new.timer);
}

void xp_timers_update(xp_timers *timers) {
    xp_visit_threads("/proc", see_thread, timers);
    xp_map_clear(&timers->by_thread);
    size_t kept = 0;
    for (size_t i = 0; i < timers->all.count; i++) {
        xp_thread_timer old = timers->all.items[i];
        if (old.is_seen && xp_map_put(&timers->by_thread, (uint64_t)old.thread_id, (uint32_t)kept))
            timers->all.items[kept++] = (xp_thread_timer){old.thread_id, old.timer, false};
        else timer_delete(old.timer);
    }
    timers->all.count = kept;
}

void xp_timers_free(xp_timers *timers) {
    for (size_t i = 0; i < timers->all.count; i++) timer_delete(timers->all.items[i].timer);
    free(timers->all.items);
    xp_map_free(&timers->by_thread);
}
