/* source_api.h: what libxplainer offers to its own sources, and to the libraries that ship with it: the Python
 * extension and the preloaded shim. It may change with any release. The contracts of xplainer.h hold here too. */
#pragma once

#include "xplainer.h"

#include <stdatomic.h>
#include <stddef.h>

#pragma GCC visibility push(default)

/* Who made a record. A capture's level and mode decide which sources it hears. */
typedef enum {
    XP_SOURCE_USER,      /* L0: xplainer.h, and the system's counters */
    XP_SOURCE_FRAMEWORK, /* L1: the frameworks' own profilers, which write files of their own */
    XP_SOURCE_DEVICE,    /* L1 */
    XP_SOURCE_NVTX,      /* L1 */
    XP_SOURCE_OSRT,      /* L1 */
    XP_SOURCE_PYTHON,    /* L2, unless sampling: calls */
    XP_SOURCE_GC,        /* L2 */
    XP_SOURCE_HEAP,      /* L2, unless sampling */
    XP_SOURCE_STACKS,    /* L1, or mode "sample": Python's stacks, its loops, and notes on the user's code */
    XP_SOURCE_SAMPLER,   /* mode "sample" */
} xp_source;

/* A bit for each source that some capture hears now. */
extern atomic_uint xp_enabled_sources;

static inline bool xp_source_is_enabled(xp_source source) {
    return atomic_load_explicit(&xp_enabled_sources, memory_order_relaxed) >> source & 1;
}

/* The options slow_us and large_bytes. */
extern _Atomic int64_t xp_slow_call_ns;
extern atomic_size_t xp_large_block_bytes;

/* Tracks */

/* A line of the file. */
typedef uint16_t xp_track_id;
enum { XP_OWN_THREAD };

/* A plane is one of these, or else a GPU's number. */
enum { XP_PLANE_HOST = -1, XP_PLANE_COUNTERS = -2, XP_PLANE_SAMPLES = -3 };

/* Finds or adds a line, and names it unless `name` is NULL. In XP_PLANE_HOST, a thread's line has the thread's id, so
 * other lines there take negative ones. Takes a lock: keep the result, though not across a fork. When there is no
 * room for another, returns XP_OWN_THREAD. */
xp_track_id xp_track_find(int plane, int64_t line, const char *name);

/* Each sets a stat of the plane itself, for all captures from now on. */
void xp_plane_int(int plane, const char *key, int64_t value);
void xp_plane_string(int plane, const char *key, const char *value);

/* Recording. Times are nanoseconds of CLOCK_MONOTONIC. */

xp_event xp_source_begin(xp_source source, xp_track_id track, const char *name);
xp_event xp_source_step(xp_track_id track, const char *name, int64_t number);
/* A span that is over already, however long ago. */
xp_event xp_source_span(xp_source source, xp_track_id track, const char *name, int64_t start_ns, int64_t end_ns);
void xp_source_past_step(const char *name, int64_t number, int64_t start_ns, int64_t end_ns);
/* A span of this thread that ends now, and began at a reading of xp_source_ticks. */
xp_event xp_source_since(xp_source source, const char *name, uint64_t start_ticks);
uint64_t xp_source_ticks(void);
/* The writer may take a span that is over already before its arguments come, which are then lost. It sees this thread's
 * records between these two calls all at once, if they fit in this many bytes. */
void xp_source_hold(size_t size);
void xp_source_show(void);
enum { XP_SMALL_EVENT_BYTES = 1024 };
void xp_arg_uint(xp_event event, const char *key, uint64_t value);
void xp_source_counter(xp_source source, const char *name, xp_counter_unit unit, double value, int64_t time_ns);
/* An allocation or, with negative `bytes`, a free. A time of 0 is now. */
xp_event xp_source_memory(xp_source source, const char *allocator, uint64_t address, int64_t bytes, int64_t time_ns);

typedef enum { XP_STACK_NATIVE, XP_STACK_PYTHON, XP_STACK_OF_OP } xp_stack_kind;

/* A sample stands for the `weight_ns` before it. The stack of an op has no weight, and holds until the next one. */
typedef struct {
    xp_stack_kind kind;
    int32_t thread_id;
    /* A line for each frame, the outermost first: "function (file:line)", or "function (library)". */
    const char *stack;
    /* These may be NULL. */
    const char *thread_name;
    const char *user_frames; /* for each frame, '1' if it is the user's and else '0' */
    const char *state;       /* see proto/thread_states.h */
    const char *layer;
    int64_t time_ns, weight_ns;
} xp_stack_sample;

void xp_source_stack(const xp_stack_sample *sample);
/* Names the line of a thread's stacks, and returns it. With a NULL name, one that it has already stays. */
xp_track_id xp_source_name_stacks(xp_stack_kind kind, int32_t thread_id, const char *thread_name);

/* Stores a warning in each open capture that hears the source, and prints it, unless that capture has it already. */
void xp_source_warn(xp_source source, const char *message);

/* CUPTI serves one profiler at a time. Lend it before another starts, and reclaim it after that one has stopped; loans
 * may overlap. The first is true if a capture will miss the GPU's events meanwhile. Some profilers stay subscribed to
 * CUPTI for ever, though they use it only while they run. */
bool xp_source_lend_gpu(void);
void xp_source_reclaim_gpu(bool stays_subscribed);
/* Whether the machine has NVIDIA's driver, and the program has not started CUDA. */
bool xp_source_cuda_is_dormant(void);

/* Whether a framework's profiler holds ops that it has not saved. A capture's file says so, in case it ends there. */
extern atomic_bool xp_source_window_is_open;

/* Captures, however they were started */

/* Called with only that capture's lock held, just after a capture's window opens and just before it closes, by the
 * thread that does that: the caller of xp_capture_start or xp_capture_stop, or one of ours after a delay, a duration or
 * another process's request. The capture is valid from the one call until the other returns. */
typedef void xp_observer(const xp_capture *capture, bool opening);

/* There is one observer, which a forked child keeps. It is told at once of the windows that are open. */
void xp_observe(xp_observer *observer);

/* The value as text, from wherever it came; NULL if there is no such option. */
const char *xp_capture_option(const xp_capture *capture, const char *name);
bool xp_capture_records_source(const xp_capture *capture, xp_source source);
/* Whether the option disk_mb leaves room for another file of a framework's. It lists the run's folder, so ask once a
 * window. The files that count are those named for the host, as below. If there is no room, the collector warns. */
bool xp_capture_has_room(const xp_capture *capture);
/* Whether it was asked of this very process, and came neither from the environment nor from an ancestor. */
bool xp_capture_is_direct(const xp_capture *capture);
/* The run's folder, absolute. */
const char *xp_capture_folder(const xp_capture *capture);
/* "<host>[_r<rank>]". Readers take a file named that, "_p<pid>" and anything more for a part of the same host. */
const char *xp_capture_host(const xp_capture *capture);

/* The process */

/* Makes the calling thread one of the collector's: it takes no signal, and is neither sampled nor traced. */
void xp_process_adopt_thread(void);

/* Call in a forked child that will go on without exec. It then listens, and joins its ancestors' captures. */
void xp_process_forked(void);
/* Finishes every capture's files, as exit() does by itself. Call it before _exit or exec. */
void xp_process_ending(void);
/* The same for the capture that began with the process. It tells no observer, waits for a few seconds at most, and may
 * be called from a signal handler. If it returns true and the exec fails, call xp_process_forked. */
bool xp_process_leaving(bool for_exec);
bool xp_process_is_observed(void);
/* How long the sampler has been reading libraries' tables and debug information, which take tens of MB. */
int64_t xp_process_symbolizing_ns(void);

#pragma GCC visibility pop
