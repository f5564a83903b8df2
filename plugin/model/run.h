/* run.h: the model of one run, over all its hosts and files, in no vendor's words.
 *
 * Readers fill it through build.h. After that nothing changes, so any thread may read it. Its strings live as long as
 * it does and are pooled: equal ones are the same pointer. Times count from its earliest event. */
#pragma once

#include "base/string_pool.h"
#include "model/collectives.h"
#include "model/events.h"
#include "model/loop.h"
#include "model/problem_codes.h"
#include "model/serving.h"
#include "model/summaries.h"
#include "model/value.h"

#include <pthread.h>

typedef enum {
    XP_KIND_HOST, /* runtime work that is none of the others */
    XP_KIND_COMPUTE,
    XP_KIND_COLLECTIVE,
    XP_KIND_COPY,     /* fills too */
    XP_KIND_INPUT,    /* waiting for data */
    XP_KIND_PIPELINE, /* preparing data, perhaps in the background */
    XP_KIND_LAUNCH,
    XP_KIND_COMPILE,
    XP_KIND_SYNC,
    XP_KIND_PYTHON,
    XP_KIND_STEP,
    XP_KIND_SCOPE, /* only groups other events */
    XP_KIND_MEMORY,
    XP_KIND_COUNT
} xp_kind;

extern const char *const xp_kind_names[XP_KIND_COUNT];
xp_kind xp_kind_named(xp_text name, xp_kind otherwise);

/* Whether an event of this kind keeps a device busy. */
static inline bool xp_kind_is_work(xp_kind kind) {
    return kind == XP_KIND_COMPUTE || kind == XP_KIND_COLLECTIVE || kind == XP_KIND_COPY;
}

/* The arithmetic of an op or kernel. */
typedef enum {
    XP_PRECISION_UNKNOWN,
    XP_FP64,
    XP_FP32,
    XP_TF32, /* 32-bit inputs, rounded for the matrix units */
    XP_FP16,
    XP_BF16,
    XP_FP8,
    XP_INT8,
    XP_FP4,
    XP_PRECISION_COUNT
} xp_precision;

extern const char *const xp_precision_names[XP_PRECISION_COUNT]; /* the first is NULL */

/* The ways to memory, each with a speed of its own. On the chip, some memory is a core's own and some is shared. */
typedef enum {
    XP_MAIN_MEMORY,
    XP_CORE_READS,
    XP_CORE_WRITES,
    XP_CHIP_READS,
    XP_CHIP_WRITES,
    XP_PATH_COUNT
} xp_memory_path;

/* Where a trace says which execution of its op launched a kernel: whether the kernel was that execution's first. */
typedef enum { XP_TURN_UNKNOWN, XP_TURN_FIRST, XP_TURN_LATER } xp_turn;

/* The parts of a training step. For an event's, see sites.h: an op or symbol has only what its own name says. */
typedef enum { XP_NO_PASS, XP_FORWARD, XP_BACKWARD, XP_UPDATE, XP_PASS_COUNT } xp_pass;

extern const char *const xp_pass_names[XP_PASS_COUNT]; /* the first is NULL */

/* What an event's time counts towards: a framework's op, or one compiled instruction or kernel of it. */
typedef struct {
    const char *name;        /* the framework's op; parts before a '/' are name scopes. NULL if it has none */
    const char *type;        /* of that op */
    const char *program;     /* the compiled program; NULL if the op was not compiled */
    const char *instruction; /* in that program, or the kernel; NULL for a plain op */
    const char *category, *expression, *source;
    int64_t flops, moved_bytes; /* of one execution, or XP_UNKNOWN */
    bool on_device;
    uint8_t turn;      /* xp_turn */
    const char *scope; /* the layers around it, parted by '/', if they are no part of its name; else NULL */
    uint8_t precision; /* xp_precision, of its inputs */
    bool has_paths;    /* whether the trace tells how the moved bytes are shared out: */
    int64_t path_bytes[XP_PATH_COUNT];
    const char *original; /* shared by instructions that compile to the same code, if the trace says; else NULL */
    const char *layer;    /* the user's scopes in its name, parted by '/' and alike in every pass; else NULL */
    const char *own_name; /* its name without any scope; NULL if it is only a layer */
    uint8_t pass;         /* xp_pass */
    bool is_in_pipeline;  /* it is known to be in a function of an input pipeline */
} xp_op;

static inline const char *xp_op_name(const xp_op *op) { return op->name ? op->name : op->instruction; }

typedef enum { XP_DISPATCH_INHERITED, XP_DISPATCH_EAGER, XP_DISPATCH_GRAPH } xp_dispatch;

/* How a kernel or copy was launched. What the trace does not say is XP_UNKNOWN or NaN. */
typedef struct {
    int64_t grid[3], block[3];
    int64_t registers, shared_bytes; /* of a thread; of a block */
    double occupancy;                /* the percentage of a core's threads that it could keep resident */
    int64_t bytes;                   /* copied or filled */
    int64_t pageable;                /* 1 if it copied to or from host memory that was not pinned, else 0 */
} xp_launch;

extern const xp_launch xp_unknown_launch;

/* Whether a kernel multiplies matrices, as convolution and attention do too, and with what. */
typedef enum { XP_NO_PRODUCT, XP_PRODUCT, XP_PRODUCT_ON_CORES, XP_PRODUCT_ON_MATRIX_UNITS } xp_product;

typedef enum {
    XP_NO_STAGE,
    XP_STAGE,
    XP_OPEN_STAGE,  /* runs the user's code */
    XP_INNER_STAGE, /* a stage only inside an open or inner one */
    XP_RELAY_STAGE, /* draws on the pipelines that no step reads */
    XP_PRODUCES,    /* no stage: surrounds one's making of an element in the background */
    XP_CONSUMES     /* no stage: marks another's taking of that element */
} xp_stage_role;

/* What a stage of an input pipeline does. */
typedef enum {
    XP_STAGE_OTHER,
    XP_STAGE_LOADER, /* any part of a loader that can have worker processes */
    XP_STAGE_LOADER_WITH_WORKERS,
    XP_STAGE_PARALLEL_MAP,
    XP_STAGE_MAP,
    XP_STAGE_READ,
    XP_STAGE_INTERLEAVE,
    XP_STAGE_SEQUENTIAL,
    XP_STAGE_SHUFFLE,
    XP_STAGE_GENERATOR,
    XP_STAGE_TYPE_COUNT
} xp_stage_type;

/* An event's place in an input pipeline. */
typedef struct {
    xp_stage_role role;
    const char *path;        /* parted by '/', not pooled; NULL if the stage is below whichever one calls it */
    const char *element_arg; /* the argument that pairs a producer with its consumer; not pooled */
} xp_stage;

/* An event's place in the serving of requests. */
typedef enum {
    XP_NO_SERVICE,
    XP_IS_REQUEST,
    XP_IS_BATCH,
    XP_SERVES, /* works for the requests that it names, and may prove a batch */
    XP_PREPARES_BATCH,
    XP_MARKS_QUEUED,
    XP_MARKS_DEQUEUED,
    XP_MARKS_TOKEN
} xp_service;

/* What the account and the advice need to know of an event, beyond its kind. */
typedef enum {
    XP_NO_TRAIT,
    XP_COLLECTS_GARBAGE,
    XP_DISPATCHES_ONE_OP, /* outside any compiled function, in a framework that has them */
    XP_RUNS_ONE_OP,       /* the arithmetic of such an op, where that has no event of its own */
    XP_AWAITS_RESULT,     /* a Python function that only waits */
    XP_MOVES_DATA,        /* on the host: it copies or converts an array */
    XP_ENTERS_GRAPH,      /* a piece of compiled code that Python called */
    XP_LAUNCHES_KERNEL,
    XP_LAUNCHES_GRAPH,
    XP_CAPTURES_GRAPH, /* launches near it are recorded for later, and run nothing */
    XP_CALLS_COPY,     /* asks for a copy to or from a device, and may block until that is done */
    XP_COPIES_IN,      /* from the host to a device */
    XP_COPIES_OUT,
    XP_AWAITS_DEVICE,      /* blocks until a device has caught up */
    XP_AWAITS_ROOM,        /* a launch is waiting, since the device's queue is full */
    XP_PROFILES,           /* the profiler's own work */
    XP_LOADS_CODE,         /* a kernel is loaded for its first use */
    XP_STAYS_IN_FLIGHT,    /* a transfer in the background, for which another instruction waits */
    XP_LASTS_IMPOSSIBLY,   /* device work whose recorded duration cannot be true */
    XP_STANDS_FOR_KERNELS, /* an op's span on a device, idle time and all, from a profiler that sees no kernels */
    XP_IS_UNCLASSIFIED     /* from a writer that we do not know */
} xp_trait;

typedef enum { XP_ANY_FRAMEWORK, XP_TENSORFLOW, XP_JAX, XP_PYTORCH, XP_FRAMEWORK_COUNT } xp_framework;

/* What many events have in common. */
typedef struct {
    const char *name, *label; /* the file's own; what the timeline shows */
    uint32_t op;              /* index into the run's ops, or XP_NONE */
    uint32_t repeats;         /* executions beyond the first that one event sums up */
    uint8_t kind;             /* xp_kind */
    uint8_t dispatch;         /* xp_dispatch: how the ops inside it are run */
    bool is_kernel;
    bool detached;              /* asynchronous: neither a parent nor a child */
    uint8_t product, precision; /* xp_product and xp_precision, of a kernel, as far as its name tells */
    uint32_t launch;            /* for xp_symbol_launch; 0 if nothing is known */
    const char *stack;          /* of a sample: a line for each frame, the outermost first; else NULL */
    int64_t stack_weight;       /* the time that the sample stands for */
    /* Of a Python stack; see stacks.h. */
    const char *user_frames; /* for each frame, '1' if it is the user's; NULL if the capture does not say */
    const char *user_stack;  /* only those frames, or NULL */
    const char *callee;      /* the library's function that they called, or NULL */
    uint32_t doings;
    uint8_t state; /* xp_thread_state */
    xp_stage stage;
    uint8_t service;     /* xp_service */
    uint8_t trait;       /* xp_trait */
    bool copies_to_host; /* known only in a run with requests */
    bool is_user_code;   /* a call of a function outside the libraries; its label says where that is */
    uint8_t pass;        /* xp_pass, of all that happens inside it */
    uint8_t loop_role;   /* xp_loop_role */
    uint8_t phase;       /* xp_phase, for a role that marks, calls or runs aside */
    uint8_t signs;       /* see loop.h */
    const char *layer;   /* the layer or range that it is a call of; else NULL */
} xp_symbol;

typedef struct {
    const char *name;
    int64_t rank;
    bool has_device_work;
    bool has_no_loop;                /* its reader knows that what repeats in it is no step, so none are inferred */
    bool shows_only_runs;            /* its reader knows that nothing was recorded between its calls of a framework */
    xp_span span;                    /* of its events */
    uint32_t first_step, step_count; /* by start */
    xp_member member;
    xp_loop loop;
} xp_host;

typedef struct {
    uint32_t host;
    const char *name;
    const char *type;                         /* "GPU", "TPU"; NULL if unknown */
    const char *model;                        /* NULL if unknown */
    int64_t number;                           /* among the host's devices, or XP_UNKNOWN */
    double peak_flops;                        /* a second, dense and in 16 bits; or NaN */
    double peak_memory;                       /* bytes a second, or NaN */
    double peak_flops_in[XP_PRECISION_COUNT]; /* 0 where unknown; see xp_peak_flops */
    const char *flops_source, *memory_source; /* where the peaks come from, in words; not pooled; NULL if unknown */
    double peak_on_chip[XP_PATH_COUNT];       /* bytes a second; 0 where unknown */
    const char *on_chip_source;
} xp_device;

/* FLOPs a second, or NaN. An unknown precision is held to the 16-bit peak. */
static inline double xp_peak_flops(const xp_device *device, xp_precision precision) {
    if (precision == XP_PRECISION_UNKNOWN) return device->peak_flops;
    return device->peak_flops_in[precision] > 0 ? device->peak_flops_in[precision] : NAN;
}

/* What a row of the timeline shows. Only the first kinds can be tracks; all after XP_ROW_COUNTER can be derived. */
typedef enum { XP_ROW_EVENTS, XP_ROW_COUNTER, XP_ROW_STEPS, XP_ROW_MODULES, XP_ROW_SCOPES, XP_ROW_OPS } xp_row_type;

typedef struct xp_track_notes xp_track_notes;

/* A thread or a device's stream. */
typedef struct {
    uint32_t id, host, file;
    uint32_t device; /* XP_NONE on the host's side */
    const char *process, *name;
    int64_t number;     /* the file's own id for it */
    xp_row_type stores; /* a row that the file holds ready-made, and that is therefore not derived */
    bool marks_steps;
    uint32_t first_event; /* the run-wide id of its event 0 */
    xp_events events;
    xp_track_notes *notes; /* only while the run is built */
} xp_track;

typedef struct {
    int64_t time;
    double value;
} xp_sample;

typedef struct {
    uint32_t track;
    const char *name;
    const char *unit; /* "percent", "bytes", "bytes_per_second" or "" */
    XP_VEC(xp_sample) samples;
} xp_counter;

/* One event caused another, usually on another track. Both are run-wide ids. */
typedef struct {
    uint32_t from, to;
} xp_link;

enum { XP_LINK_BLOCK = 32 };

/* Links in the order of one of their ends. */
typedef struct {
    xp_link *items;
    size_t count;
    uint32_t *first_of_block; /* for each XP_LINK_BLOCK ids, and one more: the first link whose end is there or later */
} xp_link_index;

/* One allocation or free, and the allocator's state after it. Integers may be XP_UNKNOWN. */
typedef struct {
    int64_t time;
    uint64_t address;
    int64_t bytes, requested_bytes;
    int64_t used_bytes, reserved_bytes, free_bytes, lifetime_peak_bytes;
    const char *op, *shape, *data_type, *region;
    float fragmentation; /* 0 to 1, or NaN */
    bool is_free;
    uint64_t source; /* orders records of one instant */
} xp_allocation;

typedef struct {
    uint32_t host, file;
    const char *name;
    XP_VEC(xp_allocation) records; /* by time */
    bool on_device;
} xp_allocator;

typedef struct {
    int64_t start;    /* XP_UNKNOWN for a figure that covers the whole capture */
    int64_t duration; /* 0 for a sample; else its weight in an average */
    double fraction;  /* of the time in which the unit was busy, from 0 to 1 */
} xp_use;

/* How busy one unit of a device was (a matrix engine, a load pipe): in each execution of an op, or on a core. */
typedef struct {
    uint32_t file, device;
    uint32_t op;      /* XP_NONE if it was measured by core */
    const char *core; /* NULL if it was measured by op */
    const char *name;
    XP_VEC(xp_use) uses; /* in any order */
} xp_unit;

typedef struct {
    uint32_t host;
    const char *key, *value;
} xp_fact;

/* A line of the user's code, as the collector stored it. */
typedef struct {
    const char *file, *text;
    int64_t line;
    bool has_run; /* false where that is not known */
} xp_code_line;

/* A function that had been compiled before was compiled again. */
typedef struct {
    uint32_t host;
    int64_t time;
    const char *function;
    const char *change; /* in words; NULL if its arguments were the same */
    const char *source; /* the user's call, or NULL */
} xp_compilation;

/* One of a job's first batches of token ids: how wide it is, and how many ids in a row are no padding. */
typedef struct {
    uint32_t host;
    int64_t width, longest, mean;
} xp_padding;

typedef enum { XP_ERROR, XP_WARNING, XP_INFO } xp_severity;

typedef struct {
    xp_severity severity;
    const char *file, *message;
    int64_t count;
    xp_problem_code code;
} xp_problem;

/* `key` and `value` are borrowed for the call. */
typedef void xp_arg_visitor(void *context, const char *key, xp_value value);

typedef struct xp_program xp_program;                 /* see program.h */
typedef struct xp_hardware_reader xp_hardware_reader; /* see hardware.h */

/* Arguments are most of a trace and are seldom looked at, so they stay in the file until asked for. */
typedef struct {
    const char *name;
    int64_t epoch_ns; /* the Unix time of the reader's zero, or XP_UNKNOWN */
    void *reader;
    /* Called from many threads at once. NULL if the format has no arguments. */
    bool (*read_args)(void *reader, const xp_track *track, uint64_t source, xp_arg_visitor *visit, void *context,
                      xp_error *err);
    void (*close)(void *reader);
    const xp_program *programs; /* the reader owns them */
    size_t program_count;
    const xp_hardware_reader *hardware; /* may be NULL */
    bool ends_within_step;              /* its recording stopped before the step that it was in had ended */
    int64_t shift;                      /* what was added to the reader's times to make them the run's */
} xp_file;

/* The one answer that is kept with a run, since so many others start from it: see analysis/account/account.h. */
typedef struct {
    pthread_mutex_t lock;
    void *value;
    void (*free)(void *value);
} xp_memo;

typedef struct xp_run {
    XP_VEC(xp_file) files;
    XP_VEC(xp_host) hosts;
    XP_VEC(xp_device) devices;
    XP_VEC(xp_track *) tracks;
    XP_VEC(xp_symbol) symbols;
    XP_VEC(xp_op) ops;
    XP_VEC(xp_launch) launches;
    XP_VEC(xp_counter) counters;
    XP_VEC(xp_allocator) allocators;
    XP_VEC(xp_unit) units;
    xp_link_index links;  /* by `from` */
    xp_link_index causes; /* the same, by `to` */
    XP_VEC(xp_step) steps;
    XP_VEC(xp_fact) facts;
    XP_VEC(xp_problem) problems;
    XP_VEC(xp_code_line) code;
    XP_VEC(xp_compilation) compilations;
    XP_VEC(xp_padding) paddings;
    bool has_stacks, has_own_turns;
    xp_serving serving;
    xp_memo *account;
    xp_summaries *summaries; /* NULL unless they stand in for its events */
    /* For a piece of a collective. They are many, so this is read on demand. May be NULL. */
    xp_hop (*read_hop)(const struct xp_run *run, xp_track *track, uint32_t index);
    /* By its name and its path from the root, since a stage that only others name has no symbol. */
    xp_stage_type (*stage_type)(xp_text path, xp_text name);
    xp_framework framework;
    uint32_t event_count;
    int64_t duration;
    int64_t epoch_ns; /* the Unix time of zero, or XP_UNKNOWN */
    xp_strings strings, paths;
    XP_VEC(const char *) filtered; /* what is shown for pooled strings that hold a secret, */
    xp_map filtered_ids;           /* by their addresses */
    bool has_pool_failed;          /* memory ran out while one was filtered */
    int64_t hidden_count;          /* the secrets that readers have met, and that no problem tells of yet */
    const char *excess;            /* the limit that a file has passed: see build.h */
    xp_map op_ids, symbol_ids, launch_ids, unit_ids, problem_ids; /* only while it is built */
} xp_run;

void xp_run_free(xp_run *run); /* Accepts NULL. */
/* An event's columns, its place in the timeline's index, and what loading needs beside those for a while. */
enum { XP_BYTES_TO_LOAD_AN_EVENT = 48 };
/* Roughly the memory that it holds. */
size_t xp_run_bytes(const xp_run *run);

/* Whether some file could not be read. The cause may pass, so answers about such a run are not worth keeping. */
bool xp_run_has_errors(const xp_run *run);

/* An event, by its track and its index there. */
typedef struct {
    xp_track *track;
    uint32_t index;
} xp_event_ref;

static inline uint32_t xp_event_id(xp_event_ref event) { return event.track->first_event + event.index; }

/* `id` is below the run's event count. */
xp_event_ref xp_run_event(const xp_run *run, uint32_t id);
/* Keys and texts are valid UTF-8, whatever the file holds, and secrets are hidden. */
bool xp_event_args(const xp_run *run, xp_event_ref event, xp_arg_visitor *visit, void *context, xp_error *err);

static inline const xp_symbol *xp_symbol_at(const xp_run *run, const xp_events *events, uint32_t i) {
    return &run->symbols.items[events->symbol[i]];
}

static inline const xp_launch *xp_symbol_launch(const xp_run *run, const xp_symbol *symbol) {
    return symbol->launch ? &run->launches.items[symbol->launch - 1] : &xp_unknown_launch;
}

/* What a kernel's name says, else what its op's inputs do. Matrix units take 32-bit inputs as TF32. */
xp_precision xp_symbol_precision(const xp_run *run, const xp_symbol *symbol);

typedef struct {
    const xp_link *items;
    size_t count;
} xp_links;

/* The links that leave, or reach, the events with ids from `first` up to `end`. */
xp_links xp_links_from(const xp_run *run, uint32_t first, uint32_t end);
xp_links xp_links_to(const xp_run *run, uint32_t first, uint32_t end);

/* The index of the counter's first sample at `time` or later. */
size_t xp_samples_from(const xp_counter *counter, int64_t time);

/* The host's latest step to have begun by `time`, if it has not ended; else XP_NO_STEP. */
uint32_t xp_step_at(const xp_run *run, uint32_t host, int64_t time);

static inline int64_t xp_step_number(const xp_run *run, uint32_t step) {
    return step == XP_NO_STEP ? XP_UNKNOWN : run->steps.items[step].number;
}

/* In use and reserved together. */
static inline int64_t xp_allocation_usage(const xp_allocation *record) {
    return record->used_bytes + (record->reserved_bytes == XP_UNKNOWN ? 0 : record->reserved_bytes);
}
