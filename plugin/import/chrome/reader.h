/* reader.h: the state of one trace-event file while it is loaded, and the stages that share it.
 *
 * Scanning keeps only numbers of each event: its times, its place in the file and a hash for its class. Placing then
 * goes through those in the file's order, and parses again the few events whose text it needs. So the result does not
 * depend on how the file was cut into chunks. */
#pragma once

#include "base/parallel.h"
#include "import/chrome/dialect.h"

/* One event. A word follows it for each bit of `numbers`. */
typedef struct {
    uint32_t class;                     /* index into its worker's classes */
    uint32_t numbers : CHROME_MAX_ARGS; /* which of the dialect's it has */
    uint32_t number_count : 7;
    uint32_t has_args : 1;
    int64_t microseconds; /* XP_UNKNOWN without a `ts` */
    uint64_t source : 40, picoseconds : 24;
    int64_t extra; /* of X, the duration or XP_UNKNOWN; else a hash of the id */
} chrome_record;

enum { CHROME_RECORD_WORDS = sizeof(chrome_record) / sizeof(int64_t) };

typedef struct {
    uint64_t start, limit; /* it has the events that start from the one up to the other */
    uint64_t stop;         /* where the next event starts, or else just after the array */
    bool is_last;
    unsigned worker;
    XP_VEC(int64_t) words; /* records */
    size_t count;
    xp_pairs metadata;  /* the offsets of those events, as keys */
    int64_t non_events; /* items that are no events */
    json_repairs repairs;
    int64_t secrets;
} chrome_chunk;

/* The record at word `*at`, which it moves past the record's numbers. */
static inline chrome_record chrome_next_record(const chrome_chunk *chunk, size_t *at) {
    chrome_record record;
    memcpy(&record, chunk->words.items + *at, sizeof record);
    *at += CHROME_RECORD_WORDS + record.number_count;
    return record;
}

/* What stays of a file, for its arguments. */
typedef struct {
    xp_input input;
    xp_pairs ends; /* the offsets of a slice's two events, where the second has arguments; sorted */
} chrome_file;

/* Parses single events in full. */
typedef struct {
    json_scanner json;
    chrome_event event;
    bool binds_to_enclosing;
    xp_text id;
    XP_VEC(chrome_arg) args;
    xp_buffer key, texts;
} chrome_parser;

/* Of a process, or of a thread in one. */
typedef struct {
    const char *name, *labels;
    xp_track *track; /* a thread's first */
} chrome_owner;

typedef struct {
    uint64_t key;
    int64_t time;
    uint32_t thread; /* index into the owners */
    char phase;
    bool binds_to_next;
} chrome_flow_point;

typedef struct {
    chrome_trace trace; /* first, so that the hooks' pointer leads back here */
    const chrome_dialect *dialect;
    chrome_file *file;
    json_repairs repairs;
    XP_VEC(chrome_chunk) chunks;
    XP_VEC(uint64_t) class_hashes[XP_MAX_WORKERS];
    int64_t far_start_us; /* where the events start, if that is too late for a `ts` of 0 to be meant; else 0 */
    chrome_parser parser;
    xp_map owner_ids;
    XP_VEC(chrome_owner) owners;
    XP_VEC(chrome_flow_point) flow_points;
} chrome_reader;

void chrome_chunk_clear(chrome_chunk *chunk);
/* Makes chunks of the array of events that `json` has just opened, and leaves `json` after it. */
bool chrome_scan(chrome_reader *reader, json_scanner *json, xp_error *err);

/* The rest are false, NULL or XP_NONE when out of memory. */

/* Fills the parser's event, but for the names of its process and thread. */
bool chrome_parse(chrome_parser *parser, uint64_t source);
chrome_parser chrome_parser_open(const xp_input *input);
bool chrome_parser_close(chrome_parser *parser, xp_error *err);
bool chrome_read_args(void *file, const xp_track *track, uint64_t source, xp_arg_visitor *visit, void *context,
                      xp_error *err);

/* Each gives an index into the owners. */
uint32_t chrome_process_of(chrome_reader *reader, const chrome_event *event);
uint32_t chrome_thread_of(chrome_reader *reader, const chrome_event *event);
bool chrome_read_metadata(chrome_reader *reader);
/* The event at `source` with the names of its process and thread. */
const chrome_event *chrome_event_at(chrome_reader *reader, uint64_t source);

/* Turns the chunks into tracks, counters and flow points, and frees them. */
bool chrome_place_events(chrome_reader *reader);
/* Turns the flow points into notes, once the tracks are sorted. */
bool chrome_bind_flows(chrome_reader *reader);
