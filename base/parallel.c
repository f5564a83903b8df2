#include "base/parallel.h"

#include "base/load_progress.h"
#include "base/vec.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    xp_parallel_job *job;
    void *context;
    size_t count;
    xp_loading *loading;
    atomic_size_t next;
    atomic_uint workers;
    pthread_mutex_t lock; /* guards the two below */
    size_t failed_index;
    xp_error *err;
} loop;

static unsigned core_count = 1;

static void count_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        core_count = (unsigned)XP_MIN(CPU_COUNT(&allowed), XP_MAX_WORKERS);
}

unsigned xp_worker_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_cores);
    return core_count;
}

static void *work(void *argument) {
    loop *self = argument;
    unsigned worker = self->workers++;
    xp_error err;
    xp_loading_adopt(self->loading);
    for (size_t index; (index = self->next++) < self->count;) {
        if (self->job(self->context, index, worker, &err)) continue;
        self->next = self->count;
        pthread_mutex_lock(&self->lock);
        if (index < self->failed_index) {
            self->failed_index = index;
            *self->err = err;
        }
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

bool xp_parallel(size_t count, xp_parallel_job *job, void *context, xp_error *err) {
    loop self = {
        job,       context, count, xp_loading_current(), .lock = PTHREAD_MUTEX_INITIALIZER, .failed_index = SIZE_MAX,
        .err = err};
    pthread_t helpers[XP_MAX_WORKERS];
    size_t started = 0, wanted = XP_MIN(count, xp_worker_count());
    /* A thread that cannot start only makes the loop slower. */
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, work, &self) == 0) started++;
    work(&self);
    while (started) pthread_join(helpers[--started], NULL);
    return self.failed_index == SIZE_MAX;
}
