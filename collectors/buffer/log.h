/* log.h: where threads put their records, without locks and without malloc.
 *
 * Each thread appends to a chunk of its own, and publishes each record by moving the chunk's `used` past it. A chunk is
 * reused only once its thread has let go of it, so the one reader may read at any time and waits for nobody. The price
 * is that a thread keeps its last chunk from one capture to the next: the reader tells old records by their time. */
#pragma once

#include "collectors/sources/source_api.h"

#include <stddef.h>

typedef enum {
    XP_RECORD_SPAN,       /* text: name; end */
    XP_RECORD_STEP,       /* text: name; end; integer: number */
    XP_RECORD_COUNTER,    /* text: name; subject: unit; real */
    XP_RECORD_ALLOCATION, /* text: allocator; subject: address; integer: bytes */
    XP_RECORD_FREE,       /* text: allocator; subject: address */
    XP_RECORD_WARNING,    /* text */
    /* The rest are details of the event that is their subject. */
    XP_RECORD_END,
    XP_RECORD_INT,    /* text: key; integer */
    XP_RECORD_UINT,   /* text: key; integer */
    XP_RECORD_DOUBLE, /* text: key; real */
    XP_RECORD_STRING, /* text: key, and then the value */
} xp_record_kind;

/* A record that tells of an earlier time has that time after its text. A span's `end` is on the same clock. */
typedef enum { XP_UNDATED, XP_DATED_IN_NS, XP_DATED_IN_TICKS } xp_time_format;

typedef struct {
    uint16_t size_words; /* with the text and its padding; 0 if it fills a chunk of its own */
    xp_track_id track;
    uint8_t kind, source;
    uint8_t time_format; /* xp_time_format */
    bool is_taken;       /* the reader's mark */
    uint64_t ticks;
    union {
        _Atomic uint64_t end; /* 0 until its own thread ends it; once the chunk is full, an END record does */
        uint64_t subject;
    };
    union {
        int64_t integer;
        double real;
    };
    char text[];
} xp_record;

typedef struct {
    int32_t id;
    char name[16];
} xp_thread;

typedef struct xp_chunk {
    struct xp_chunk *next;
    uint64_t first_id; /* a record's id is this plus its offset: unique in the process, and never 0 */
    size_t bytes;      /* with this header */
    xp_thread thread;
    atomic_size_t used;
    _Atomic uint64_t released_at; /* in ticks; 0 while its thread has it */
    struct {                      /* the reader's */
        size_t done, used;
        uint64_t released_at;
    } seen;
    _Alignas(xp_record) char records[];
} xp_chunk;

enum { XP_RECORD_WORD = _Alignof(xp_record), XP_PREFETCH_BYTES = 512 };

static inline xp_record *xp_record_at(xp_chunk *chunk, size_t offset) { return (xp_record *)(chunk->records + offset); }

static inline size_t xp_record_size(const xp_chunk *chunk, const xp_record *record) {
    return record->size_words ? (size_t)record->size_words * XP_RECORD_WORD : chunk->seen.used;
}

/* Writing */

/* A thread's place in the log. */
typedef struct {
    xp_chunk *chunk;
    size_t used, limit, reserved;
    volatile bool is_busy; /* in mid-record: a signal handler's system call must not start another */
    bool is_ours;          /* the thread is doing the collector's work, which is not the job's */
    bool is_holding;       /* the reader is not shown its records yet */
} xp_thread_writer;

extern _Thread_local xp_thread_writer xp_own_writer;

/* The empty asm keeps the compiler from asking the loader for the address again at each use. */
static inline xp_thread_writer *xp_writer_of_thread(void) {
    xp_thread_writer *writer = &xp_own_writer;
    __asm__("" : "+r"(writer));
    return writer;
}

bool xp_log_make_room(xp_thread_writer *writer, xp_record_kind kind, size_t size);

/* Room for one record, to be filled and then published. NULL if the record must be dropped, which is counted. */
static inline xp_record *xp_log_reserve(xp_thread_writer *writer, xp_record_kind kind, size_t text_size) {
    size_t size = (sizeof(xp_record) + text_size + XP_RECORD_WORD - 1) / XP_RECORD_WORD * XP_RECORD_WORD;
    if (writer->is_busy) return NULL;
    writer->is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (writer->used + size > writer->limit && !xp_log_make_room(writer, kind, size)) {
        writer->is_busy = false;
        return NULL;
    }
    if (!writer->chunk) __builtin_unreachable(); /* its limit would be 0 */
    writer->reserved = size;
    xp_record *record = xp_record_at(writer->chunk, writer->used);
    __builtin_prefetch((char *)record + XP_PREFETCH_BYTES, true); /* the writer's core had these lines last */
    *record = (xp_record){size / XP_RECORD_WORD > UINT16_MAX ? 0 : (uint16_t)(size / XP_RECORD_WORD), .kind = kind};
    return record;
}

/* Returns the record's id. */
static inline uint64_t xp_log_publish(xp_thread_writer *writer) {
    uint64_t id = writer->chunk->first_id + writer->used;
    writer->used += writer->reserved;
    if (!writer->is_holding) atomic_store_explicit(&writer->chunk->used, writer->used, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    writer->is_busy = false;
    return id;
}

/* Reading, by one thread at a time */

/* Lets up to `bytes` of full chunks wait for the reader. With 0, gives spare chunks back to the system. */
void xp_log_set_budget(size_t bytes);
/* Moves the chunks that threads have begun since the last call to the front of `*list`. */
void xp_log_collect(xp_chunk **list);
/* Takes back a released chunk. */
void xp_log_recycle(xp_chunk *chunk);
/* The ids given out so far are below this. */
uint64_t xp_log_next_id(void);

/* Returns when chunks are piling up, after xp_log_wake, or at this monotonic time. */
void xp_log_wait(int64_t until_ns);
/* A signal handler may call this. */
void xp_log_wake(void);

/* Since the process began. */
extern _Atomic uint64_t xp_log_dropped;

void xp_log_reset_in_child(void);
