/* reader.h: what the parts of the Neuron reader share. Its functions fail only when out of memory.
 *
 * Each form of a profile is the same tables under other names, so json.c and tables.c only fill rows. */
#pragma once

#include "import/neuron/neuron.h"

typedef enum {
    /* Integers. */
    NEURON_START,
    NEURON_END,
    NEURON_DURATION,
    NEURON_ID,
    NEURON_FROM_ID,
    NEURON_TO_ID,
    NEURON_PHYSICAL_CORE,
    NEURON_CORE,
    NEURON_LANE, /* the DMA engine, collective stream or collective core */
    NEURON_PROCESS,
    NEURON_THREAD,
    NEURON_EXECUTION,
    NEURON_BYTES,
    NEURON_READ_BYTES,
    NEURON_WRITTEN_BYTES,
    NEURON_FLOPS,
    NEURON_PRODUCTS,
    NEURON_ALLOWED,
    NEURON_POSSIBLE,
    NEURON_DEVICE,
    NEURON_HBM,
    /* Reals. */
    NEURON_VALUE,
    NEURON_HBM_RATE,
    /* Texts. */
    NEURON_NAME,
    NEURON_ENGINE,
    NEURON_LAYER,
    NEURON_HLO,
    NEURON_SOURCE_LINE,
    NEURON_VARIABLE,
    NEURON_QUEUE,
    NEURON_QUEUE_TYPE,
    NEURON_AGGREGATED,
    NEURON_COLLECTIVE,
    NEURON_TYPE,
    NEURON_ORIGIN,
    NEURON_INSTANCE,
    NEURON_CPU,
    NEURON_FLOWS,
    NEURON_FIELD_COUNT
} neuron_field;

/* Each field's names, best first and parted by '|'. */
extern const char *const neuron_field_names[NEURON_FIELD_COUNT];

/* What a row lacks is XP_UNKNOWN, NaN or empty. */
typedef struct {
    union {
        int64_t integer;
        double real;
        xp_text text;
    } at[NEURON_FIELD_COUNT];
    uint64_t source;
} neuron_row;

typedef struct neuron_reader neuron_reader;

/* A device profile counts from its own start, and a system profile from 1970. */
typedef enum { NEURON_DEVICE_CLOCK, NEURON_WALL_CLOCK } neuron_clock;

/* When and where a row happened. */
typedef struct {
    neuron_clock clock;
    xp_span span;
    uint32_t host;
    int64_t core; /* XP_UNKNOWN on the host's side */
} neuron_place;

typedef bool neuron_row_reader(neuron_reader *self, const neuron_row *row, neuron_place place);

typedef enum {
    NEURON_EVENTS, /* one such table makes a folder a profile, even as CSV; the others' names are too common */
    NEURON_TIMED,
    NEURON_UNTIMED /* its rows have no place */
} neuron_form;

typedef struct {
    const char *file;        /* without suffix; NULL if only JSON has it */
    const char *json_keys;   /* parted by '|' */
    const char *required;    /* a column by which to find the header */
    neuron_row_reader *read; /* NULL for semaphore updates, which are not shown */
    neuron_form form;
} neuron_table;

/* In the order in which to read them. Ends with an entry that has no `json_keys`. */
extern const neuron_table neuron_tables[];

typedef struct {
    uint64_t flow;
    int64_t start;
    xp_event_ref event;
} neuron_flow_member;

struct neuron_reader {
    xp_run *run;
    const char *name;  /* for messages */
    uint32_t host;     /* the first, or XP_NONE */
    uint32_t files[2]; /* by neuron_clock; the second is XP_NONE until it is needed */
    size_t first_device;
    const char *host_name; /* for rows that name no instance */
    XP_VEC(uint64_t) fact_rows;
    bool has_packets, has_semaphores;
    xp_map tracks, counters, symbols;

    xp_map event_ids; /* by the file's id: an index into `identified` */
    XP_VEC(xp_event_ref) identified;
    xp_pairs dependencies; /* of the file's ids */
    XP_VEC(neuron_flow_member) flow_members;
    int64_t untimed, backwards, unnamed;
};

/* reader.c. The run closes the file's reader, also if starting fails. */
bool neuron_start(neuron_reader *self, xp_run *run, const xp_trace_file *trace, xp_file file);
/* Frees the reader, and if `ok` completes what it added. */
bool neuron_finish(neuron_reader *self, bool ok);
void neuron_clear(neuron_row *row);
bool neuron_read_row(neuron_reader *self, const neuron_table *table, const neuron_row *row);

/* The track whose name is `title`, then `index` unless that is unknown. */
xp_track *neuron_track(neuron_reader *self, const neuron_place *place, int64_t process, xp_text title, int64_t index);
/* Remembers the symbol under `key`, with its op if that is not NULL. */
uint32_t neuron_add_symbol(neuron_reader *self, uint64_t key, xp_symbol symbol, const xp_op *op);
bool neuron_add_event(neuron_reader *self, const neuron_row *row, xp_track *track, xp_span span, uint32_t symbol);

/* device.c */
neuron_row_reader neuron_read_instruction, neuron_read_packet, neuron_read_transfer, neuron_read_collective,
    neuron_read_collective_step, neuron_read_execution, neuron_read_throttle, neuron_read_error;
/* system.c */
neuron_row_reader neuron_read_system_event;
/* counters.c */
neuron_row_reader neuron_read_dma_rate, neuron_read_hbm_rate, neuron_read_pending, neuron_read_sbuf, neuron_read_psum,
    neuron_read_buffer_use, neuron_read_cpu, neuron_read_host_memory, neuron_read_hbm_memory;
/* metadata.c */
neuron_row_reader neuron_read_facts, neuron_read_warning;
bool neuron_add_facts(neuron_reader *self);
/* links.c */
neuron_row_reader neuron_read_dependency;
bool neuron_join_flows(neuron_reader *self, xp_text ids, uint64_t scope, xp_event_ref event);
bool neuron_add_links(neuron_reader *self);
