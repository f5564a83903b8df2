/* reader.h: what the parts of the Nsight Systems reader share. Its functions fail only when out of memory. */
#pragma once

#include "formats/sqlite/database.h"

/* What a table holds: the host's events, then from NS_KERNELS on a device's. */
typedef enum {
    NS_RANGES,
    NS_CUDA_CALLS,
    NS_OS_CALLS,
    NS_LIBRARY_CALLS,
    NS_COLLECTIVE_CALLS,
    NS_OVERHEAD,
    NS_KERNELS,
    NS_GRAPHS,
    NS_COPIES,
    NS_FILLS,
    NS_WAITS
} ns_content;

typedef struct {
    const char *name;
    ns_content content;
} ns_table;

/* The tables of events. Ends with an entry that has no name. */
extern const ns_table ns_tables[];
#define NS_MEMORY_TABLE "CUDA_GPU_MEMORY_USAGE_EVENTS"

/* One range that has CUDA calls directly in it. */
typedef struct {
    uint32_t op;
    xp_turn turn; /* of the next of its kernels to be read */
} ns_launch;

/* What one core of a GPU has room for. */
typedef struct {
    double major, warps, blocks, registers, shared_bytes;
} ns_core;

typedef struct {
    xp_run *run;
    const xp_trace_file *file;
    uint32_t file_id, first_host;
    int64_t epoch_ns;
    xd_database *database;
    const xd_names *strings;
    xd_names process_names;
    xd_names thread_names, domain_names; /* given through NVTX */
    xp_map hosts;                        /* by process, where several use a GPU */
    xp_map tracks;                       /* to ids */
    xp_map symbols;                      /* by what a row says of them */
    xp_map context_devices;              /* by process and context: the device's number */
    XP_VEC(ns_core) cores;
    xp_map core_ids; /* by device */
    XP_VEC(ns_launch) launches;
    xp_map launch_ids; /* by ns_link_key */
    const char *call_category;
    int64_t latest;
    int64_t untimed, backwards, unended, graphs;
    bool lookup_failed; /* for want of memory */
} ns_reader;

/* Ends a query whose caller has no way to fail. */
static inline void ns_end_lookup(ns_reader *self, xd_rows *rows) {
    self->lookup_failed |= !xd_finish(rows, self->run, self->file->name);
}

/* A global id is a process's, with a thread's in its low bits. Its highest bits tell machines apart. */
enum { NS_ID_BITS = 24, NS_ID_MASK = (1 << NS_ID_BITS) - 1 };

static inline int64_t ns_process_of(int64_t global_id) { return global_id & ~(int64_t)NS_ID_MASK; }
static inline int64_t ns_pid_of(int64_t global_id) { return global_id >> NS_ID_BITS & NS_ID_MASK; }

/* Correlation ids hold within one process. */
static inline uint64_t ns_link_key(const ns_reader *self, int64_t global_id, int64_t correlation) {
    return xp_hash_pair(xp_hash_pair(self->file_id, (uint64_t)ns_process_of(global_id)), (uint64_t)correlation);
}

/* owners.c */
bool ns_add_hosts(ns_reader *self);
uint32_t ns_host_of(const ns_reader *self, int64_t global_id);
xp_track *ns_thread(ns_reader *self, int64_t global_id);
xp_track *ns_stream(ns_reader *self, int64_t process, int64_t device, int64_t stream);

/* rows.c. Every selection of events begins with these columns. */
enum { NS_START, NS_END, NS_OWNER, NS_CORRELATION, NS_OWN_COLUMNS };
#define NS_COLUMNS(...) XD_COLUMNS("start", "end", "globalTid|globalPid", "correlationId", __VA_ARGS__)

/* False if the time is missing or impossible. */
bool ns_time(const ns_reader *self, const xd_rows *rows, int column, int64_t *time);
/* Adds the current row as the track's last event, or counts it as untimed. */
bool ns_add_event(ns_reader *self, const ns_table *table, const xd_rows *rows, xp_track *track, uint32_t symbol);
/* Remembers the symbol under `key`, with its op if that is not NULL. */
uint32_t ns_add_symbol(ns_reader *self, uint64_t key, xp_symbol symbol, const xp_op *op);

/* launches.c */
bool ns_find_launches(ns_reader *self, xp_track *thread); /* which must be sorted */
/* The innermost range around a call, or NULL. */
ns_launch *ns_range_around(const ns_reader *self, int64_t process, int64_t correlation);

/* shapes.c. The row has these columns from `first` on. */
#define NS_SHAPE_COLUMNS                                                                                               \
    "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ", "registersPerThread", "staticSharedMemory",               \
        "dynamicSharedMemory", "bytes", "srcKind", "dstKind"
xp_launch ns_read_shape(const ns_reader *self, const xd_rows *rows, int first, uint32_t device);

/* args.c */
enum { NS_ROW_BITS = 35 }; /* an event's source is its table's index, then its row */
/* Takes over the database and adds the file to the run. */
bool ns_add_file(ns_reader *self);

/* In the order of their use. */
bool ns_read_range_names(ns_reader *self, const ns_table *table);
bool ns_read_calls(ns_reader *self, const ns_table *table);
bool ns_read_ranges(ns_reader *self, const ns_table *table);
bool ns_read_work(ns_reader *self, const ns_table *table);
bool ns_read_memory(ns_reader *self);
