/* reader.h: the state of one XSpace file while it is loaded, and the stages that share it. */
#pragma once

#include "import/formats.h"
#include "import/xspace/hlo.h"
#include "import/xspace/layout.h"

#include <pthread.h>
#include <sched.h>

/* An event that runs a function or dispatches a program, and the id of that call if it has one. */
typedef struct {
    xp_track *track;
    uint32_t index;
    uint64_t call;
} xspace_execution;

typedef struct {
    xspace_layout *layout;
    const char *file_name;
    uint32_t file, host;
    const char *process;  /* names it, unless it is its host's first */
    bool has_whole_plane; /* with events */
    bool has_devices;     /* with events */

    pthread_mutex_t lock; /* guards the rest while events are decoded */
    xp_run *run;
    xspace_hlo hlo;
    xp_map counters;
    xp_map pipeline_calls; /* a set: the functions that tf.data ran */
    XP_VEC(xspace_execution) executions, dispatches;
    XP_VEC(xspace_execution)
    runs; /* XLA's ops on a CPU, with the executions that they name; at least the first of each */
    bool shows_unnamed;
    xp_tally secrets;
    int64_t damaged_events, unnamed_events, mistimed_events, summed_events;
} xspace_reader;

/* It is held for microseconds, and waking a core that has gone to sleep takes far longer. */
static inline void xspace_lock(xspace_reader *reader) {
    enum { TRIES = 200 };
    for (int i = 0; i < TRIES; i++, sched_yield())
        if (pthread_mutex_trylock(&reader->lock) == 0) return;
    pthread_mutex_lock(&reader->lock);
}

/* Makes the host, its devices and facts, and a track with room for its events for each line. */
bool xspace_add_tracks(xspace_reader *reader, const xp_trace_file *file, xp_error *err);
/* Fills the tracks, on all cores. */
bool xspace_decode_events(xspace_reader *reader, xp_error *err);

/* False when out of memory. */
bool xspace_match_executions(xspace_reader *reader);

/* What each event of a symbol needs done beyond storing it. */
typedef enum {
    XSPACE_PLAIN,
    XSPACE_MARKER,
    XSPACE_ALLOCATION,
    XSPACE_FREE,
    XSPACE_EXECUTION,
    XSPACE_DISPATCH,
    XSPACE_PIPELINE_CALL
} xspace_duty;

typedef struct {
    uint32_t symbol; /* XP_DROPPED if its name is lost */
    uint8_t duty;    /* xspace_duty */
    bool inherits;   /* its metadata holds stats that each event needs */
} xspace_class;

/* An event as the wire has it. */
typedef struct {
    uint64_t metadata_id, occurrences;
    bool summed; /* it has a number of occurrences in place of a start */
    int64_t offset, duration;
    xspace_stats stats;
} xspace_event;

/* Events with equal keys have the same class. */
uint64_t xspace_class_key(const xspace_line *line, const xspace_event *event);

/* One worker's allocations. They are many, so it takes the lock only for a new text, and to hand them over. */
typedef struct {
    XP_VEC(xp_allocation) records;
    XP_VEC(const char *) allocators; /* of each record */
    XP_VEC(const char *) texts;
    xp_map text_ids; /* by hash */
    int64_t unsized;
} xspace_allocations;

/* False when out of memory. */
bool xspace_note_allocation(xspace_reader *reader, xspace_allocations *own, const xspace_stats *stats, bool is_free,
                            int64_t time, uint64_t source);
/* Those from `first` on, which came in whatever order the workers met them. */
void xspace_order_allocators(xspace_reader *reader, size_t first);
void xspace_allocations_free(xspace_allocations *own);

/* The rest need the lock, and are false when out of memory unless they take `err`. */
bool xspace_classify(xspace_reader *reader, const xspace_line *line, const xspace_event *event, xspace_class *out,
                     xp_error *err);
bool xspace_add_marker(xspace_reader *reader, const xspace_line *line, const xspace_event *event, uint32_t index);
bool xspace_add_allocations(xspace_reader *reader, xspace_allocations *own);
/* `message` is the event's. */
bool xspace_add_samples(xspace_reader *reader, const xspace_line *line, xp_wire message, uint32_t symbol, int64_t time);
bool xspace_add_uses(xspace_reader *reader, const xspace_line *line, xp_wire message, uint32_t index);

/* Sets the op of `symbol` and the kind that follows from it; leaves both if the event is no op. */
bool xspace_find_op(xspace_reader *reader, const xspace_line *line, const xspace_stats *stats, xp_symbol *symbol,
                    xp_error *err);

/* Stored step groups and link ids have a key space each. Context types, which count from 0, have the rest. */
enum { XSPACE_GROUP_KEYS = -1, XSPACE_CORRELATION_KEYS = -2, XSPACE_STEP_NAME_KEYS = -3, XSPACE_RUN_KEYS = -4 };

static inline uint64_t xspace_key(const xspace_reader *reader, uint64_t space, uint64_t id) {
    return xp_hash_pair(space + ((uint64_t)reader->file << 32), id);
}

/* The run's copy of `text`, or NULL if it is empty. Sets `*failed` when out of memory. */
static inline const char *xspace_intern_optional(xp_run *run, xp_text text, bool *failed) {
    const char *string = text.size ? xp_intern(run, text) : NULL;
    *failed |= text.size && !string;
    return string;
}
