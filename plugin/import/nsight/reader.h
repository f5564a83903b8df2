/* reader.h: what the parts of the Nsight Systems reader share. Its functions fail only when out of memory. */
#pragma once

#include "codec/sqlite/database.h"
#include "import/formats.h"

/* What a table holds: the host's events, then from NSIGHT_KERNELS on a device's. */
typedef enum {
    NSIGHT_RANGES,
    NSIGHT_CUDA_CALLS,
    NSIGHT_OS_CALLS,
    NSIGHT_LIBRARY_CALLS,
    NSIGHT_COLLECTIVE_CALLS,
    NSIGHT_OVERHEAD,
    NSIGHT_KERNELS,
    NSIGHT_GRAPHS,
    NSIGHT_COPIES,
    NSIGHT_FILLS,
    NSIGHT_WAITS
} nsight_content;

typedef struct {
    const char *name;
    nsight_content content;
} nsight_table;

/* The tables of events. Ends with an entry that has no name. */
extern const nsight_table nsight_tables[];
#define NSIGHT_MEMORY_TABLE "CUDA_GPU_MEMORY_USAGE_EVENTS"

/* One range that has CUDA calls directly in it. */
typedef struct {
    uint32_t op;
    xp_turn turn; /* of the next of its kernels to be read */
} nsight_launch;

/* What one core of a GPU has room for. */
typedef struct {
    double major, warps, blocks, registers, shared_bytes;
} nsight_core;

typedef struct {
    xp_run *run;
    const xp_trace_file *file;
    uint32_t file_id, first_host;
    int64_t epoch_ns;
    sqlite_database *database;
    const sqlite_names *strings;
    sqlite_names process_names;
    sqlite_names thread_names, domain_names; /* given through NVTX */
    xp_map hosts;                            /* by process, where several use a GPU */
    xp_map tracks;                           /* to ids */
    xp_map symbols;                          /* by what a row says of them */
    xp_map context_devices;                  /* by process and context: the device's number */
    XP_VEC(nsight_core) cores;
    xp_map core_ids; /* by device */
    XP_VEC(nsight_launch) launches;
    xp_map launch_ids; /* by nsight_link_key */
    const char *call_category;
    int64_t latest;
    int64_t untimed, backwards, unended, graphs;
    bool lookup_failed; /* for want of memory */
} nsight_reader;

/* Ends a query whose caller has no way to fail. */
static inline void nsight_end_lookup(nsight_reader *self, sqlite_rows *rows) {
    self->lookup_failed |= !sqlite_finish(rows, self->run, self->file->name);
}

/* A global id is a process's, with a thread's in its low bits. Its highest bits tell machines apart. */
enum { NSIGHT_ID_BITS = 24, NSIGHT_ID_MASK = (1 << NSIGHT_ID_BITS) - 1 };

static inline int64_t nsight_process_of(int64_t global_id) { return global_id & ~(int64_t)NSIGHT_ID_MASK; }
static inline int64_t nsight_pid_of(int64_t global_id) { return global_id >> NSIGHT_ID_BITS & NSIGHT_ID_MASK; }

/* Correlation ids hold within one process. */
static inline uint64_t nsight_link_key(const nsight_reader *self, int64_t global_id, int64_t correlation) {
    return xp_hash_pair(xp_hash_pair(self->file_id, (uint64_t)nsight_process_of(global_id)), (uint64_t)correlation);
}

/* threads_and_streams.c */
bool nsight_add_hosts(nsight_reader *self);
uint32_t nsight_host_of(const nsight_reader *self, int64_t global_id);
xp_track *nsight_thread(nsight_reader *self, int64_t global_id);
xp_track *nsight_stream(nsight_reader *self, int64_t process, int64_t device, int64_t stream);

/* rows.c. Every selection of events begins with these columns. */
enum { NSIGHT_START, NSIGHT_END, NSIGHT_OWNER, NSIGHT_CORRELATION, NSIGHT_OWN_COLUMNS };
#define NSIGHT_COLUMNS(...) SQL_COLUMNS("start", "end", "globalTid|globalPid", "correlationId", __VA_ARGS__)

/* False if the time is missing or impossible. */
bool nsight_time(const nsight_reader *self, const sqlite_rows *rows, int column, int64_t *time);
/* Adds the current row as the track's last event, or counts it as untimed. */
bool nsight_add_event(nsight_reader *self, const nsight_table *table, const sqlite_rows *rows, xp_track *track,
                      uint32_t symbol);
/* Remembers the symbol under `key`, with its op if that is not NULL. */
uint32_t nsight_add_symbol(nsight_reader *self, uint64_t key, xp_symbol symbol, const xp_op *op);

/* launches.c */
bool nsight_find_launches(nsight_reader *self, xp_track *thread); /* which must be sorted */
/* The innermost range around a call, or NULL. */
nsight_launch *nsight_range_around(const nsight_reader *self, int64_t process, int64_t correlation);

/* occupancy.c. The row has these columns from `first` on. */
#define NSIGHT_SHAPE_COLUMNS                                                                                           \
    "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ", "registersPerThread", "staticSharedMemory",               \
        "dynamicSharedMemory", "bytes", "srcKind", "dstKind"
xp_launch nsight_read_shape(const nsight_reader *self, const sqlite_rows *rows, int first, uint32_t device);

/* args.c */
enum { NSIGHT_ROW_BITS = 35 }; /* an event's source is its table's index, then its row */
/* Takes over the database and adds the file to the run. */
bool nsight_add_file(nsight_reader *self);

/* In the order of their use. */
bool nsight_read_range_names(nsight_reader *self, const nsight_table *table);
bool nsight_read_calls(nsight_reader *self, const nsight_table *table);
bool nsight_read_ranges(nsight_reader *self, const nsight_table *table);
bool nsight_read_work(nsight_reader *self, const nsight_table *table);
bool nsight_read_memory(nsight_reader *self);
