#include "collectors/sources/cupti/measured_times.h"

#include "base/map.h"

#include <pthread.h>

/* Measuring a kernel takes a millisecond or more, and its record is read within a turn or two. */
enum { KEPT_KERNELS = 16384 };

typedef struct {
    uint32_t correlation;
    int64_t start_ns, end_ns;
} interval;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_ended;
    uint32_t measuring; /* a correlation id; 0 between launches */
    xp_map indexes;     /* by correlation id */
    size_t count;
} all = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_ended = PTHREAD_COND_INITIALIZER};

static interval ring[KEPT_KERNELS];

static void keep(interval measured) {
    uint32_t index = all.count % KEPT_KERNELS;
    if (all.count >= KEPT_KERNELS) xp_map_remove(&all.indexes, ring[index].correlation);
    ring[index] = measured;
    xp_map_put(&all.indexes, measured.correlation, index);
    all.count++;
}

void xp_measured_times_begin(uint32_t correlation) {
    pthread_mutex_lock(&all.lock);
    all.measuring = correlation;
    pthread_mutex_unlock(&all.lock);
}

void xp_measured_times_end(int64_t start_ns, int64_t end_ns) {
    pthread_mutex_lock(&all.lock);
    if (end_ns) keep((interval){all.measuring, start_ns, end_ns});
    all.measuring = 0;
    pthread_cond_broadcast(&all.has_ended);
    pthread_mutex_unlock(&all.lock);
}

void xp_measured_times_find(uint32_t correlation, int64_t *start_ns, int64_t *end_ns) {
    pthread_mutex_lock(&all.lock);
    while (all.measuring && all.measuring == correlation) pthread_cond_wait(&all.has_ended, &all.lock);
    uint32_t index = xp_map_get(&all.indexes, correlation);
    if (index != XP_NONE) {
        *start_ns = ring[index].start_ns;
        *end_ns = ring[index].end_ns;
    }
    pthread_mutex_unlock(&all.lock);
}

void xp_measured_times_clear(void) {
    pthread_mutex_lock(&all.lock);
    xp_map_free(&all.indexes);
    all.count = 0;
    pthread_mutex_unlock(&all.lock);
}
