#include "collectors/sources/cupti/buffers.h"

#include "base/vec.h"
#include "collectors/buffer/clock.h"
#include "collectors/sources/cupti/subscriber.h"

#include <pthread.h>
#include <stdatomic.h>

/* CUPTI keeps a buffer for as long as any work in it is unfinished, and on a busy GPU that is until it is full. So a
 * buffer takes about as many records as come in a tenth of a second. */
enum { MIN_RECORDS = 64, MAX_RECORDS = 8192, RECORD_BYTES = 256, FILLING_NS = 100 * XP_NS_PER_MS };

typedef struct {
    uint8_t *bytes;
    size_t size, used;
    bool is_back;
} buffer;

typedef struct {
    pthread_mutex_t lock;
    XP_VEC(buffer) buffers;
    size_t waiting_bytes, max_bytes, records;
    int64_t last_given_ns;
} pool;

static pool all = {.lock = PTHREAD_MUTEX_INITIALIZER};
static atomic_size_t dropped_count;

static size_t next_record_count(void) {
    int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC), taken_ns = XP_MAX(now_ns - all.last_given_ns, FILLING_NS / 4);
    all.last_given_ns = now_ns;
    all.records = XP_MIN(XP_MAX(all.records * FILLING_NS / (size_t)taken_ns, MIN_RECORDS), MAX_RECORDS);
    return all.records;
}

static void give(uint8_t **bytes, size_t *size, size_t *max_records) {
    pthread_mutex_lock(&all.lock);
    *max_records = XP_MIN(next_record_count(), XP_MAX(all.max_bytes / 8 / RECORD_BYTES, MIN_RECORDS));
    *size = XP_MAX(*max_records * RECORD_BYTES, 32 << 10);
    *bytes = xp_vec_reserve(&all.buffers, all.buffers.count + 1) ? malloc(*size) : NULL;
    if (*bytes) all.buffers.items[all.buffers.count++] = (buffer){*bytes, .size = *size};
    else *size = 0;
    pthread_mutex_unlock(&all.lock);
}

/* Needs the lock. */
static buffer remove_buffer(buffer *place) {
    buffer removed = *place;
    all.buffers.count--;
    memmove(place, place + 1, (size_t)(all.buffers.items + all.buffers.count - place) * sizeof *place);
    if (removed.is_back) all.waiting_bytes -= removed.size;
    return removed;
}

static void count_dropped(const CUpti_Activity *record) {
    (void)record;
    dropped_count++;
}

/* A buffer that is not ours was another profiler's, and is left alone. */
static void take_back(uint8_t *bytes, size_t used) {
    buffer dropped = {0};
    pthread_mutex_lock(&all.lock);
    bool is_wanted = all.max_bytes != 0;
    for (size_t i = 0; i < all.buffers.count; i++) {
        buffer *own = &all.buffers.items[i];
        if (own->bytes != bytes) continue;
        own->used = XP_MIN(used, own->size);
        own->is_back = all.waiting_bytes + own->size <= all.max_bytes;
        if (own->is_back) all.waiting_bytes += own->size;
        else dropped = remove_buffer(own);
        break;
    }
    pthread_mutex_unlock(&all.lock);
    if (is_wanted && dropped.used) xp_cupti_walk(dropped.bytes, dropped.used, count_dropped);
    free(dropped.bytes);
}

static void set_max_bytes(size_t max_bytes) {
    pthread_mutex_lock(&all.lock);
    all.max_bytes = max_bytes;
    pthread_mutex_unlock(&all.lock);
}

bool xp_buffers_offer(size_t max_bytes, xp_error *err) {
    static const xp_buffer_source source = {give, take_back};
    set_max_bytes(max_bytes);
    return xp_cupti_offer_buffers(&source, err);
}

void xp_buffers_discard(void) {
    set_max_bytes(0);
    xp_buffers_drain(NULL);
}

size_t xp_buffers_dropped_count(void) { return atomic_exchange(&dropped_count, 0); }

/* There must be one. */
static buffer remove_first_back(void) {
    pthread_mutex_lock(&all.lock);
    buffer *place = all.buffers.items;
    while (!place->is_back) place++;
    buffer first = remove_buffer(place);
    pthread_mutex_unlock(&all.lock);
    return first;
}

static size_t count_buffers(bool are_back) {
    pthread_mutex_lock(&all.lock);
    size_t count = 0;
    for (size_t i = 0; i < all.buffers.count; i++) count += all.buffers.items[i].is_back == are_back;
    pthread_mutex_unlock(&all.lock);
    return count;
}

/* Stops at those that were back when it began, since a fast job could keep it going for ever. */
void xp_buffers_drain(void (*read)(uint8_t *records, size_t size)) {
    for (size_t left = count_buffers(true); left; left--) {
        buffer full = remove_first_back();
        if (read && full.used) read(full.bytes, full.used);
        free(full.bytes);
    }
}

bool xp_buffers_are_out(void) { return count_buffers(false); }
