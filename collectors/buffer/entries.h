/* entries.h: the log's records matched up into whole events, a batch at a time: spans with their ends, and all with
 * their arguments. A batch ends at a time, the cut, so it is in order across threads. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vec.h"
#include "collectors/buffer/clock.h"
#include "collectors/buffer/log.h"

typedef struct {
    const xp_record *record;
    const xp_thread *thread;
    int64_t start_ns; /* monotonic */
    union {
        int64_t end_ns;        /* of a span; for an open one, the cut */
        const char *enclosing; /* of an allocation: the innermost span that its thread had open, or NULL */
    };
    uint32_t first_arg, arg_count;
} xp_entry;

typedef XP_VEC(xp_entry) xp_entry_list;

typedef struct {
    xp_entry_list spans;        /* in long runs of one line, each in order */
    xp_entry_list open_spans;   /* as of the cut, in the same way; they come again in a later batch */
    xp_entry_list heap_changes; /* by time */
    xp_entry_list others;       /* counters' values, and warnings */
    XP_VEC(const xp_record *) args;
    int64_t cut_ns;
    size_t step_count; /* among `spans` */
} xp_entry_batch;

/* A span that has outlived its batch. */
typedef struct {
    uint64_t id, end;
    xp_buffer records; /* copies of its record and arguments */
    xp_chunk *chunk;   /* where its thread may still put its end, or NULL */
    xp_thread thread;
    int64_t start_ns;
    bool is_done;
} xp_open_span;

typedef struct {
    xp_record *record;
    size_t size;
    uint32_t next, last; /* of the same subject; `last` is kept in the first */
} xp_detail;

/* All zeros, but for `chunks`, until xp_entries_begin. */
typedef struct {
    xp_entry_batch batch;
    xp_chunk *chunks; /* kept from one capture to the next */
    uint64_t first_ticks, first_id;
    xp_timebase timebase;
    XP_VEC(xp_open_span) open;

    /* Scratch. */
    XP_VEC(xp_chunk *) order;
    XP_VEC(xp_detail) details;
    xp_map first_details;
    xp_entry_list loose;
    XP_VEC(xp_entry) enclosing;
    bool has_allocations;
} xp_entries;

/* What was recorded before `now` will be ignored. */
void xp_entries_begin(xp_entries *entries, xp_instant now);

/* Replaces the batch with the next one, and returns its cut: `until`, or earlier if there is much to read. The
 * timebase must have an instant at or after `until`. What there is no memory for counts as dropped. */
uint64_t xp_entries_read(xp_entries *entries, uint64_t until);

void xp_entries_end(xp_entries *entries);
