/* capture.c: a capture's life. It may wait for its delay; then its window is open; then it is closed, and waits for its
 * owner to stop it. */
#include "collectors/session/capture.h"

#include "collectors/buffer/tracks.h"
#include "collectors/control/child_processes.h"
#include "collectors/output/writer.h"
#include "collectors/session/console.h"
#include "collectors/session/host_and_rank.h"
#include "collectors/session/run_names.h"
#include "collectors/sources/sources.h"

#include <stdio.h>

typedef enum { WAITING, OPEN, CLOSED } phase;

struct xp_capture {
    xp_capture *next;
    unsigned references; /* under the list's lock */
    pid_t owner;
    xp_starter starter;
    xp_options options;
    xp_output output;
    xp_quota quota;
    unsigned sources;
    int64_t open_ns, close_ns;

    xp_task timer;
    xp_wakeup wake_timer;
    atomic_bool is_abandoned, may_discard;

    pthread_mutex_t lock; /* over the rest; the observer is called under it */
    _Atomic phase phase;
    xp_observer *told;
    xp_stream *stream;
    xp_error failure; /* its code is XP_OK if there was none */

    pthread_mutex_t descendants_lock; /* apart, so that a new child does not wait for a framework's export */
    xp_descendants descendants;
};

static struct {
    pthread_mutex_t lock;
    xp_capture *first;
} list = {.lock = PTHREAD_MUTEX_INITIALIZER};

static pthread_mutex_t switching = PTHREAD_MUTEX_INITIALIZER; /* over changes to the writer and the sources */
static xp_observer *_Atomic observer;

static unsigned sources_of(const xp_options *options) {
    double level = options->number[XP_OPTION_LEVEL];
    bool is_sampling = options->number[XP_OPTION_MODE] == XP_MODE_SAMPLE;
    unsigned sources = 1U << XP_SOURCE_USER | (unsigned)is_sampling << XP_SOURCE_SAMPLER;
    if (level >= 1)
        sources |= 1U << XP_SOURCE_FRAMEWORK | 1U << XP_SOURCE_DEVICE | 1U << XP_SOURCE_NVTX | 1U << XP_SOURCE_OSRT;
    if (level >= 1 || is_sampling) sources |= 1U << XP_SOURCE_STACKS;
    if (level >= 2) sources |= 1U << XP_SOURCE_GC;
    if (level >= 2 && !is_sampling) sources |= 1U << XP_SOURCE_PYTHON | 1U << XP_SOURCE_HEAP;
    return sources;
}

/* The window. Each of these needs the capture's lock. */

static void tell_observer(xp_capture *capture) {
    xp_observer *current = observer;
    if (capture->phase != OPEN || !current || capture->told) return;
    capture->told = current;
    current(capture, true);
}

static void open_window(xp_capture *capture) {
    if (capture->phase != WAITING) return;
    capture->stream = xp_stream_new(&capture->options, &capture->output, &capture->quota, capture->sources,
                                    capture->starter != XP_BY_CALLER, &capture->failure);
    capture->phase = capture->stream ? OPEN : CLOSED;
    if (!capture->stream) return;
    capture->failure.code = XP_OK;

    pthread_mutex_lock(&capture->descendants_lock);
    if (capture->options.number[XP_OPTION_CHILDREN] && capture->starter != XP_BY_AUTOSTART)
        xp_descendants_start(&capture->descendants, &capture->options, capture->output.folder, capture->open_ns);
    pthread_mutex_unlock(&capture->descendants_lock);

    pthread_mutex_lock(&switching);
    xp_writer_add(capture->stream);
    xp_sources_join(capture->sources, &capture->options);
    pthread_mutex_unlock(&switching);
    tell_observer(capture);
}

/* A script starts many brief programs and subshells, whose files would only be clutter. */
static bool is_trivial(const xp_capture *capture) {
    const xp_stream *stream = capture->stream;
    return capture->starter != XP_BY_CALLER && (!stream->event_count || xp_job_is_shell()) &&
           xp_clock_ns(CLOCK_MONOTONIC) - stream->fragment.start_ns < XP_NS_PER_S &&
           (capture->may_discard || !xp_stream_leads(stream));
}

/* In a thread of ours, the job's signals (such as SIGXFSZ) and its own profilers stay out of our work. */
static void run_apart(void (*work)(void *context), void *context) {
    xp_task task = {0};
    if (xp_own_writer.is_ours || !xp_task_start(&task, "xplainer finish", work, context)) work(context);
    xp_task_join(&task);
}

static void write_last_batch(void *context) {
    const xp_capture *capture = context;
    xp_writer_remove(capture->stream);
}

static void merge_files(void *context) {
    xp_capture *capture = context;
    xp_error err;
    if (!xp_stream_finish(capture->stream, is_trivial(capture), &err)) capture->failure = err;
}

/* The family's sockets and the GPU's driver are among the job's descriptors. Our files need not be. */
static void finish_files(void *context) {
    xp_capture *capture = context;
    pthread_mutex_lock(&capture->descendants_lock);
    xp_descendants descendants = capture->descendants;
    capture->descendants = (xp_descendants){0};
    pthread_mutex_unlock(&capture->descendants_lock);
    xp_descendants_stop(&descendants);

    pthread_mutex_lock(&switching);
    xp_sources_leave(capture->sources);
    xp_run_with_own_descriptors(write_last_batch, capture);
    pthread_mutex_unlock(&switching);

    xp_run_with_own_descriptors(merge_files, capture);
    xp_descendants_end(&descendants);
    if (capture->options.number[XP_OPTION_FLIGHT]) rmdir(capture->output.folder);
}

static void close_window(xp_capture *capture, bool tell) {
    if (capture->phase == WAITING) rmdir(capture->output.folder);
    if (capture->phase == OPEN && tell && capture->told) capture->told(capture, false);
    if (capture->phase == OPEN) run_apart(finish_files, capture);
    capture->phase = CLOSED;
}

static void open_locked(xp_capture *capture) {
    pthread_mutex_lock(&capture->lock);
    open_window(capture);
    pthread_mutex_unlock(&capture->lock);
}

/* Nobody will ask an autostarted capture how it went. */
static void close_locked(xp_capture *capture, bool tell) {
    pthread_mutex_lock(&capture->lock);
    close_window(capture, tell);
    if (capture->starter == XP_BY_AUTOSTART && capture->failure.code) {
        xp_console_print("xplainer: %s", capture->failure.message);
        capture->failure.code = XP_OK;
    }
    pthread_mutex_unlock(&capture->lock);
}

static void keep_time(void *context) {
    xp_capture *capture = context;
    bool was_woken = xp_wakeup_wait(&capture->wake_timer, capture->open_ns);
    if (!was_woken) {
        open_locked(capture);
        was_woken = xp_wakeup_wait(&capture->wake_timer, capture->close_ns);
    }
    if (!was_woken || capture->is_abandoned) close_locked(capture, !was_woken);
}

void xp_capture_abandon(xp_capture *capture, bool if_trivial_discard) {
    enum { LONGEST_WAIT_MS = 5000, TRIES_A_MS = 10 };
    capture->may_discard = if_trivial_discard;
    capture->is_abandoned = true;
    xp_wakeup_signal(&capture->wake_timer);
    for (int i = 0; i < LONGEST_WAIT_MS * TRIES_A_MS && capture->phase != CLOSED; i++)
        nanosleep(&(struct timespec){0, XP_NS_PER_MS / TRIES_A_MS}, NULL);
}

/* The list */

static void release(xp_capture *capture) {
    pthread_mutex_lock(&list.lock);
    bool is_last = !--capture->references;
    for (xp_capture **link = &list.first; is_last && *link; link = &(*link)->next) {
        if (*link != capture) continue;
        *link = capture->next;
        break;
    }
    pthread_mutex_unlock(&list.lock);
    if (!is_last) return;
    xp_options_free(&capture->options);
    free(capture);
}

/* For a walk that does not hold the list's lock: takes the next capture, or the first, and lets go of this one. */
static xp_capture *next_capture(xp_capture *capture) {
    pthread_mutex_lock(&list.lock);
    xp_capture *next = capture ? capture->next : list.first;
    if (next) next->references++;
    pthread_mutex_unlock(&list.lock);
    if (capture) release(capture);
    return next;
}

static bool shares_host(const xp_capture *capture) {
    for (const xp_capture *other = list.first; other; other = other->next)
        if (other->phase != CLOSED && strcmp(other->output.folder, capture->output.folder) == 0 &&
            strcmp(other->output.host, capture->output.host) == 0)
            return true;
    return false;
}

/* Captures that overlap in one run hold the same events, so each must show as a host of its own. */
static void add_to_list(xp_capture *capture) {
    char *host = capture->output.host;
    size_t length = strlen(host);
    pthread_mutex_lock(&list.lock);
    for (unsigned number = 2; shares_host(capture); number++)
        snprintf(host + length, sizeof capture->output.host - length, "_%u", number);
    capture->next = list.first;
    list.first = capture;
    pthread_mutex_unlock(&list.lock);
}

static bool prepare(xp_capture *capture, const char *const *pairs, int64_t since_ns, xp_error *err) {
    const xp_options *options = &capture->options;
    if (!xp_options_read(&capture->options, pairs, err)) return false;
    capture->sources = sources_of(options);
    int64_t duration_ns = xp_seconds_to_ns(options->number[XP_OPTION_DURATION]);
    capture->open_ns = since_ns + xp_seconds_to_ns(options->number[XP_OPTION_DELAY]);
    capture->close_ns = duration_ns ? capture->open_ns + duration_ns : INT64_MAX;

    /* A flight recorder makes room by itself. */
    capture->quota.max_bytes =
        options->number[XP_OPTION_FLIGHT] ? 0 : (uint64_t)options->number[XP_OPTION_DISK_MB] << 20;
    capture->quota.folder = capture->output.folder;
    capture->quota.since_unix_ns = xp_clock_ns(CLOCK_REALTIME) - (xp_clock_ns(CLOCK_MONOTONIC) - capture->open_ns);

    const char *logdir = xp_option_text(options, XP_OPTION_LOGDIR);
    if (capture->starter == XP_BY_ANCESTOR) return xp_output_prepare(&capture->output, logdir, NULL, err);
    char run[NAME_MAX + 1];
    xp_run_choose(options, run);
    return xp_output_prepare(&capture->output, logdir, run, err);
}

static bool start(xp_capture *capture, xp_error *err) {
    int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC);
    if (now_ns >= capture->close_ns && capture->starter == XP_BY_AUTOSTART) { /* a child that came too late */
        capture->phase = CLOSED;
        return true;
    }
    if (now_ns >= capture->open_ns) open_locked(capture);
    if (capture->phase == CLOSED) {
        *err = capture->failure;
        return false;
    }
    bool needs_timer =
        capture->phase == WAITING || capture->close_ns != INT64_MAX || capture->starter == XP_BY_AUTOSTART;
    return !needs_timer || xp_task_start(&capture->timer, "xplainer timer", keep_time, capture) ||
           xp_fail(err, XP_NO_MEMORY, "cannot start a thread");
}

xp_capture *xp_capture_new(const char *const *options, xp_starter starter, int64_t since_ns, xp_error *err) {
    xp_capture *capture = calloc(1, sizeof *capture);
    if (!capture) {
        xp_fail_memory(err);
        return NULL;
    }
    capture->references = 1;
    capture->owner = getpid();
    capture->starter = starter;
    pthread_mutex_init(&capture->lock, NULL);
    pthread_mutex_init(&capture->descendants_lock, NULL);
    if (prepare(capture, options, since_ns, err)) {
        add_to_list(capture);
        if (start(capture, err)) return capture;
        close_locked(capture, true);
    }
    release(capture);
    return NULL;
}

bool xp_capture_end(xp_capture *capture, xp_error *err) {
    if (capture->owner != getpid()) return true; /* abandoned, with all else that the parent's threads were using */
    xp_wakeup_signal(&capture->wake_timer);
    xp_task_join(&capture->timer);
    close_locked(capture, true);
    bool ok = !capture->failure.code;
    if (!ok) *err = capture->failure;
    release(capture);
    return ok;
}

void xp_captures_close(bool tell) {
    for (xp_capture *capture = NULL; (capture = next_capture(capture));) close_locked(capture, tell);
}

void xp_captures_add_descendant(pid_t pid) {
    for (xp_capture *capture = NULL; (capture = next_capture(capture));) {
        pthread_mutex_lock(&capture->descendants_lock);
        xp_descendants_add(&capture->descendants, pid);
        pthread_mutex_unlock(&capture->descendants_lock);
    }
}

void xp_observe(xp_observer *new_observer) {
    observer = new_observer;
    for (xp_capture *capture = NULL; (capture = next_capture(capture));) {
        pthread_mutex_lock(&capture->lock);
        tell_observer(capture);
        pthread_mutex_unlock(&capture->lock);
    }
}

bool xp_process_is_observed(void) { return observer != NULL; }

void xp_captures_reset_in_child(void) {
    static xp_capture *volatile abandoned; /* so that the job's leak checker still finds them */
    if (list.first) abandoned = list.first;
    (void)abandoned;
    list.first = NULL;
    pthread_mutex_init(&list.lock, NULL);
    pthread_mutex_init(&switching, NULL);
    xp_runs_reset_in_child();
    xp_writer_reset_in_child();
    xp_tracks_reset_in_child();
    xp_sources_reset_in_child();
}

const char *xp_capture_option(const xp_capture *capture, const char *name) {
    xp_option_id id;
    xp_error ignored;
    return xp_option_find(name, &id, &ignored) ? xp_option_text(&capture->options, id) : NULL;
}

bool xp_capture_records_source(const xp_capture *capture, xp_source source) { return capture->sources >> source & 1; }

/* The writer sees the new measurement at its next turn, and warns. */
bool xp_capture_has_room(const xp_capture *capture) {
    xp_quota *quota = (xp_quota *)&capture->quota;
    xp_quota_measure(quota);
    return xp_quota_allows(quota, xp_tier_of_source(XP_SOURCE_FRAMEWORK));
}

bool xp_capture_is_direct(const xp_capture *capture) { return capture->starter == XP_BY_CALLER; }
const char *xp_capture_folder(const xp_capture *capture) { return capture->output.folder; }
const char *xp_capture_host(const xp_capture *capture) { return capture->output.host; }

/* xplainer.h */

static _Thread_local xp_error last_error;

const char *xp_last_error(void) { return last_error.message; }

static bool note_result(bool ok, const xp_error *err) {
    last_error = ok ? (xp_error){0} : *err;
    return ok;
}

xp_capture *xp_capture_start(const char *const *options) {
    xp_error err;
    xp_capture *capture = xp_capture_new(options, XP_BY_CALLER, xp_clock_ns(CLOCK_MONOTONIC), &err);
    note_result(capture != NULL, &err);
    return capture;
}

bool xp_capture_stop(xp_capture *capture) {
    xp_error err;
    return note_result(!capture || xp_capture_end(capture, &err), &err);
}

typedef struct {
    const char *reason;
    bool ok;
    xp_error err;
} saving;

static void write_recordings(void *context) {
    saving *job = context;
    job->ok = xp_writer_save(job->reason, &job->err);
}

static void save(void *context) {
    pthread_mutex_lock(&switching);
    xp_sources_flush();
    xp_run_with_own_descriptors(write_recordings, context);
    pthread_mutex_unlock(&switching);
}

bool xp_flight_save(const char *reason) {
    saving job = {.reason = reason && *reason ? reason : "saved"};
    run_apart(save, &job);
    return note_result(job.ok, &job.err);
}
