#include "collectors/buffer/log.h"

#include "base/sanitizer.h"
#include "base/vec.h"
#include "collectors/buffer/clock.h"
#include "collectors/session/thread.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A thread that records little takes little. */
enum { SMALL_BYTES = 4 << 10, USUAL_BYTES = 64 << 10, SLAB_BYTES = 2 << 20, LARGEST_RECORD = 16 << 20 };

_Thread_local xp_thread_writer xp_own_writer;
_Atomic uint64_t xp_log_dropped;

static _Atomic(xp_chunk *) new_chunks;
static _Atomic uint64_t next_id = XP_RECORD_WORD;
static atomic_size_t budget, waiting_bytes;
static xp_wakeup wakeup;

/* Reused, since a new page costs more than the records in it. Whoever finds the list in use does without. */
static xp_chunk *spares;
static atomic_flag spares_in_use = ATOMIC_FLAG_INIT;

static pthread_key_t thread_exit; /* only there for its destructor */
static atomic_bool watching_exits;

static xp_chunk *take_spare(void) {
    if (atomic_flag_test_and_set(&spares_in_use)) return NULL;
    xp_chunk *chunk = spares;
    if (chunk) spares = chunk->next;
    atomic_flag_clear(&spares_in_use);
    return chunk;
}

void xp_log_recycle(xp_chunk *chunk) {
    waiting_bytes -= chunk->bytes;
    bool is_reusable = chunk->bytes == USUAL_BYTES;
#ifndef __SANITIZE_THREAD__
    if (xp_has_thread_sanitizer()) is_reusable = false; /* it would not see the chunk pass from thread to thread */
#endif
    if (!is_reusable || atomic_flag_test_and_set(&spares_in_use)) {
        munmap(chunk, chunk->bytes);
        return;
    }
    chunk->next = spares;
    spares = chunk;
    atomic_flag_clear(&spares_in_use);
}

static void release(xp_thread_writer *writer) {
    if (!writer->chunk) return;
    atomic_store_explicit(&writer->chunk->used, writer->used, memory_order_release);
    size_t waiting = atomic_fetch_add(&waiting_bytes, writer->chunk->bytes) + writer->chunk->bytes;
    atomic_store(&writer->chunk->released_at, xp_ticks());
    writer->chunk = NULL;
    writer->used = writer->limit = 0;
    if (waiting >= XP_MIN(SLAB_BYTES, budget / 4)) xp_log_wake();
}

static void release_at_exit(void *writer) { release(writer); }

static bool begin_chunk(xp_thread_writer *writer, size_t bytes) {
    xp_chunk *chunk = bytes == USUAL_BYTES ? take_spare() : NULL;
    if (!chunk) chunk = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED) return false;
    *chunk = (xp_chunk){.first_id = atomic_fetch_add(&next_id, bytes), .bytes = bytes};
    chunk->thread.id = (int32_t)syscall(SYS_gettid);
    prctl(PR_GET_NAME, chunk->thread.name);

    if (!writer->chunk && watching_exits) pthread_setspecific(thread_exit, writer);
    release(writer);
    writer->chunk = chunk;
    xp_chunk *head = new_chunks;
    do chunk->next = head;
    while (!atomic_compare_exchange_weak(&new_chunks, &head, chunk));
    return true;
}

static size_t room_in(const xp_chunk *chunk) { return chunk ? chunk->bytes - sizeof *chunk : 0; }

__attribute__((cold)) bool xp_log_make_room(xp_thread_writer *writer, xp_record_kind kind, size_t size) {
    int callers_errno = errno;
    /* Ends go over the budget, so that no span is left open. They are few, since no more spans begin. */
    bool is_over = waiting_bytes >= budget, is_vital = kind == XP_RECORD_END || kind == XP_RECORD_WARNING;
    size_t usual = writer->chunk && !is_over ? USUAL_BYTES : SMALL_BYTES;
    bool ok = (!is_over || (is_vital && waiting_bytes < 2 * budget)) && size <= LARGEST_RECORD;
    if (ok && writer->used + size > room_in(writer->chunk))
        ok = begin_chunk(writer, XP_MAX(usual, sizeof(xp_chunk) + size));
    writer->limit = is_over ? 0 : room_in(writer->chunk);
    if (!ok) atomic_fetch_add_explicit(&xp_log_dropped, 1, memory_order_relaxed);
    errno = callers_errno;
    return ok;
}

void xp_source_hold(size_t size) {
    xp_thread_writer *writer = &xp_own_writer;
    writer->is_holding = true;
    if (writer->is_busy || writer->used + size <= room_in(writer->chunk) || waiting_bytes >= budget) return;
    writer->is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (begin_chunk(writer, XP_MAX(writer->chunk ? USUAL_BYTES : SMALL_BYTES, sizeof(xp_chunk) + size)))
        writer->limit = room_in(writer->chunk);
    atomic_signal_fence(memory_order_seq_cst);
    writer->is_busy = false;
}

void xp_source_show(void) {
    xp_thread_writer *writer = &xp_own_writer;
    writer->is_holding = false;
    if (writer->chunk) atomic_store_explicit(&writer->chunk->used, writer->used, memory_order_release);
}

void xp_log_set_budget(size_t bytes) {
    if (!watching_exits) watching_exits = pthread_key_create(&thread_exit, release_at_exit) == 0;
    budget = bytes;
    for (xp_chunk *chunk; !bytes && (chunk = take_spare());) munmap(chunk, chunk->bytes);
}

void xp_log_collect(xp_chunk **list) {
    for (xp_chunk *chunk = atomic_exchange(&new_chunks, NULL), *next; chunk; chunk = next) {
        next = chunk->next;
        chunk->next = *list;
        *list = chunk;
    }
}

uint64_t xp_log_next_id(void) { return next_id; }

void xp_log_wait(int64_t until_ns) {
    bool is_filling = waiting_bytes > budget / 2; /* once it is full, no chunk is released, and nobody rings */
    xp_wakeup_wait(&wakeup, is_filling ? XP_MIN(until_ns, xp_clock_ns(CLOCK_MONOTONIC) + XP_NS_PER_MS) : until_ns);
}

void xp_log_wake(void) { xp_wakeup_signal(&wakeup); }

/* The chunks are abandoned, not freed: the child shares their pages with the parent until it touches them. */
void xp_log_reset_in_child(void) {
    new_chunks = NULL;
    spares = NULL;
    atomic_flag_clear(&spares_in_use);
    budget = waiting_bytes = 0;
    xp_own_writer = (xp_thread_writer){0};
}
