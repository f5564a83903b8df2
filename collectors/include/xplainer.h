/* xplainer.h: records spans, steps, counters and allocations for xplainer, XProf and TensorBoard. Link with -lxplainer.
 *
 * Any thread may call any function, though not from a signal handler. Strings are copied before a call returns. The
 * recording functions never wait and never fail: with no capture running they do nothing, and what the disk cannot
 * keep up with is dropped and counted in the file. */
#ifndef XPLAINER_H
#define XPLAINER_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Captures */

typedef struct xp_capture xp_capture;

/* Starts recording in all threads. `options` is NULL, or names and values in turn and then NULL:
 *
 *     const char *options[] = {"logdir", "logs", "level", "L0", NULL};
 *
 * An option that is absent, NULL or empty comes from the variable XPLAINER_<NAME>, or else from the JSON file that
 * XPLAINER_CONFIG names, or else has its default. Captures may overlap, and each gets what began while it ran.
 * Returns a capture to be stopped once, or NULL on failure. */
xp_capture *xp_capture_start(const char *const *options);

/* Finishes <logdir>/plugins/profile/<run>/<host>.xplane.pb, and frees the capture even on failure. Accepts NULL.
 * A capture stays with the process that started it: in a forked child, this only frees it. */
bool xp_capture_stop(xp_capture *capture);

/* Makes each flight recorder in this process (a capture with the option "flight") save what it holds, as the run
 * <run>_<reason>. Returns once they have; false if one failed, or if there is none. */
bool xp_flight_save(const char *reason);

/* Why this thread's latest start, stop or save failed; empty if it did not. Valid until the thread's next one. */
const char *xp_last_error(void);

/* Spans and steps */

/* Stands for something recorded, or is 0 if nothing was. It owns nothing. Any thread may use it, and using 0 or one
 * from an earlier capture does nothing. */
typedef uint64_t xp_event;

xp_event xp_span_begin(const char *name);

/* Begins a span that is one iteration of the job's main loop, such as ("train", 7). */
xp_event xp_step_begin(const char *name, int64_t number);

/* Ends a span or a step. They need not end in the reverse of the order they began in. */
void xp_span_end(xp_event span);

/* Each adds an argument to a span, step or allocation: before its end, or right after. */
void xp_arg_int(xp_event event, const char *key, int64_t value);
void xp_arg_double(xp_event event, const char *key, double value);
void xp_arg_string(xp_event event, const char *key, const char *value);

/* Requests */

/* Begins the span that covers one request, from its arrival to the end of its reply. Requests overlap freely. */
xp_event xp_request_begin(const char *request_id);

/* Says that a span, in any thread, works for a request. Call it on a batch once for each request in it. */
void xp_span_serves(xp_event span, const char *request_id);

typedef enum { XP_MARK_QUEUED, XP_MARK_DEQUEUED, XP_MARK_TOKEN } xp_mark;

/* Says that a request has just begun to wait, has stopped waiting, or has produced a token. */
void xp_request_mark(const char *request_id, xp_mark mark);

/* Counters */

typedef enum { XP_UNIT_NONE, XP_UNIT_PERCENT, XP_UNIT_BYTES, XP_UNIT_BYTES_PER_SECOND } xp_counter_unit;

/* Sets a counter, which keeps the value until it is set again. */
void xp_counter_set(const char *name, xp_counter_unit unit, double value);

/* Allocations */

/* Call after `allocator` hands out a block, which is charged to the innermost span open in this thread. The address
 * is only a key, so it may be a device's or an offset. The memory view shows the string argument "shape". */
xp_event xp_memory_allocated(const char *allocator, uint64_t address, uint64_t bytes);

/* Call before `allocator` takes the block back. */
void xp_memory_freed(const char *allocator, uint64_t address);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
