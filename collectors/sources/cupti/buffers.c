#include "collectors/sources/cupti/buffers.h"

#include "base/vec.h"
#include "collectors/core/clock.h"

#include <pthread.h>

/* CUPTI keeps a buffer for as long as any work in it is unfinished, and on a busy GPU that is until it is full. So a
 * buffer takes about as many records as come in a tenth of a second. */
enum { FEWEST_RECORDS = 64, MOST_RECORDS = 8192, RECORD_BYTES = 256, FILLING_NS = 100 * XP_NS_PER_MS };

typedef struct {
    uint8_t *bytes;
    size_t size, used;
    bool is_back;
} buffer;

typedef struct {
    pthread_mutex_t lock;
    XP_VEC(buffer) buffers;
    size_t bytes, most_bytes, records;
    int64_t last_given_ns;
} pool;

static pool all = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t next_record_count(void) {
    int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC), taken_ns = XP_MAX(now_ns - all.last_given_ns, FILLING_NS / 4);
    all.last_given_ns = now_ns;
    all.records = XP_MIN(XP_MAX(all.records * FILLING_NS / (size_t)taken_ns, FEWEST_RECORDS), MOST_RECORDS);
    return all.records;
}

static void CUPTIAPI give(uint8_t **bytes, size_t *size, size_t *most_records) {
    pthread_mutex_lock(&all.lock);
    *most_records = XP_MIN(next_record_count(), XP_MAX(all.most_bytes / 8 / RECORD_BYTES, FEWEST_RECORDS));
    *size = XP_MAX(*most_records * RECORD_BYTES, 32 << 10);
    bool has_room = all.bytes + *size <= all.most_bytes && xp_vec_reserve(&all.buffers, all.buffers.count + 1);
    *bytes = has_room ? malloc(*size) : NULL;
    if (*bytes) all.buffers.items[all.buffers.count++] = (buffer){*bytes, .size = *size};
    else *size = 0;
    all.bytes += *size;
    pthread_mutex_unlock(&all.lock);
}

/* A buffer that is not ours was another profiler's, and is left alone. */
static void CUPTIAPI take_back(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t used) {
    (void)context, (void)stream, (void)size;
    pthread_mutex_lock(&all.lock);
    for (size_t i = 0; i < all.buffers.count; i++) {
        buffer *own = &all.buffers.items[i];
        if (own->bytes != bytes) continue;
        own->used = XP_MIN(used, own->size);
        own->is_back = true;
    }
    pthread_mutex_unlock(&all.lock);
}

bool xp_buffers_offer(size_t most_bytes, xp_error *err) {
    pthread_mutex_lock(&all.lock);
    all.most_bytes = most_bytes;
    pthread_mutex_unlock(&all.lock);
    return xp_cupti_call(err, ActivityRegisterCallbacks, give, take_back);
}

/* There must be one. */
static buffer remove_first_back(void) {
    pthread_mutex_lock(&all.lock);
    buffer *place = all.buffers.items;
    while (!place->is_back) place++;
    buffer first = *place;
    memmove(place, place + 1, (size_t)(all.buffers.items + --all.buffers.count - place) * sizeof *place);
    all.bytes -= first.size;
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
        if (full.used) read(full.bytes, full.used);
        free(full.bytes);
    }
}

bool xp_buffers_are_out(void) { return count_buffers(false); }
