#include "collectors/sources/cupti/measured_times.h"

#include "base/map.h"
#include "base/vec.h"

#include <pthread.h>

typedef struct {
    int64_t start_ns, end_ns;
} interval;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_ended;
    uint32_t measuring; /* a correlation id; 0 between launches */
    xp_map indexes;     /* by correlation id */
    XP_VEC(interval) intervals;
} all = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_ended = PTHREAD_COND_INITIALIZER};

void xp_measured_times_begin(uint32_t correlation) {
    pthread_mutex_lock(&all.lock);
    all.measuring = correlation;
    pthread_mutex_unlock(&all.lock);
}

void xp_measured_times_end(int64_t start_ns, int64_t end_ns) {
    pthread_mutex_lock(&all.lock);
    if (end_ns && xp_vec_push(&all.intervals, (interval){start_ns, end_ns}))
        xp_map_put(&all.indexes, all.measuring, (uint32_t)all.intervals.count - 1);
    all.measuring = 0;
    pthread_cond_broadcast(&all.has_ended);
    pthread_mutex_unlock(&all.lock);
}

void xp_measured_times_find(uint32_t correlation, int64_t *start_ns, int64_t *end_ns) {
    pthread_mutex_lock(&all.lock);
    while (all.measuring && all.measuring == correlation) pthread_cond_wait(&all.has_ended, &all.lock);
    uint32_t index = xp_map_get(&all.indexes, correlation);
    if (index != XP_NONE) {
        *start_ns = all.intervals.items[index].start_ns;
        *end_ns = all.intervals.items[index].end_ns;
    }
    pthread_mutex_unlock(&all.lock);
}

void xp_measured_times_clear(void) {
    pthread_mutex_lock(&all.lock);
    xp_map_free(&all.indexes);
    free(all.intervals.items);
    memset(&all.intervals, 0, sizeof all.intervals);
    pthread_mutex_unlock(&all.lock);
}
