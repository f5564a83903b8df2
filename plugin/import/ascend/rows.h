/* rows.h: turning the rows of a table or a database into a file of the run. All fail only when out of memory. */
#pragma once

#include "import/ascend/reader.h"

typedef struct {
    ascend_reader *reader;
    xp_run *run;
    const char *name;
    uint32_t file;
    int64_t origin_us; /* the file's time 0; XP_UNKNOWN until it has given a time */
    xp_map track_ids, counter_ids;
    int64_t untimed; /* rows left out for that */
    uint64_t records;
} ascend_rows;

/* Takes `reader`, `read_args` and `close` of `file`, which is closed on failure too. */
bool ascend_begin(ascend_rows *rows, ascend_reader *reader, const xp_trace_file *part, xp_file file);
/* Call after ascend_begin, whatever has failed. */
bool ascend_end(ascend_rows *rows);

/* False if the time is weeks from the file's first. */
bool ascend_time(ascend_rows *rows, json_decimal microseconds, int64_t *time);

/* The track of a process named "<noun> <number>", or just the noun. `device` is XP_NONE on the host. */
xp_track *ascend_track(ascend_rows *rows, uint32_t device, const char *process, const char *noun, int64_t number);
/* A symbol for names.c to fill in. It has no name if memory ran out. */
xp_symbol ascend_symbol(xp_run *run, xp_text name);
bool ascend_add_event(ascend_rows *rows, xp_track *track, xp_span span, const xp_symbol *symbol, uint64_t source);
bool ascend_add_step(ascend_rows *rows, uint32_t device, int64_t number, xp_span span, uint64_t source);

typedef struct {
    uint32_t device;
    const char *process, *name, *unit; /* the name is pooled */
    bool only_if_used;                 /* it starts with the first sample that is not 0 */
} ascend_series;

/* A value of NaN adds nothing. */
bool ascend_add_sample(ascend_rows *rows, ascend_series series, xp_sample sample);

/* An allocator's state after it gave out or took back a block. The time is XP_UNKNOWN outside the capture. */
typedef struct {
    int64_t time, allocated_bytes;
} ascend_moment;

typedef struct {
    uint32_t device;
    bool is_workspace; /* from the graph engine's pool, which has totals of its own */
    xp_text op;
    int64_t bytes;
    ascend_moment allocation, release;
} ascend_block;

bool ascend_add_block(ascend_rows *rows, const ascend_block *block);
