#include "collectors/output/writer.h"

/* A record waits for two turns at most, so a crash loses half a second. */
enum { TURN_NS = 250 * XP_NS_PER_MS };

static struct {
    xp_task task;
    atomic_bool should_end;
    atomic_int waiting_count; /* for the lock, which a busy writer would never let them have */

    pthread_mutex_t lock; /* over the rest */
    xp_stream *streams;
    xp_entries entries;
    xp_instant last_turn;
} writer = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void) {
    writer.waiting_count++;
    pthread_mutex_lock(&writer.lock);
    writer.waiting_count--;
}

static xp_instant take_turn(void) {
    writer.last_turn = xp_instant_now();
    xp_timebase_add(&writer.entries.timebase, writer.last_turn);
    return writer.last_turn;
}

static void enable_all_but(const xp_stream *closing) {
    unsigned sources = 0;
    double buffer_mb = 0;
    for (const xp_stream *stream = writer.streams; stream; stream = stream->next) {
        if (stream != closing) sources |= xp_stream_sources(stream);
        buffer_mb = XP_MAX(buffer_mb, stream->options->number[XP_OPTION_BUFFER_MB]);
    }
    xp_log_set_budget((size_t)buffer_mb << 20);
    xp_enabled_sources = sources;
}

/* `closing` may be NULL. */
static void write_until(uint64_t ticks, const xp_stream *closing) {
    for (bool is_last = false; !is_last;) {
        int64_t before_ns = xp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        is_last = xp_entries_read(&writer.entries, ticks) == ticks;
        for (xp_stream *stream = writer.streams; stream; stream = stream->next)
            xp_stream_write(stream, &writer.entries.batch, is_last && stream == closing);
        enable_all_but(closing);
        int64_t taken_ns = xp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
        for (xp_stream *stream = writer.streams; stream; stream = stream->next) stream->writer_cpu_ns += taken_ns;
    }
}

static bool any_is_signalled(void) {
    for (const xp_stream *stream = writer.streams; stream; stream = stream->next)
        if (xp_flight_is_signalled(&stream->flight)) return true;
    return false;
}

/* It stays one turn behind, which is the time that an argument has to catch up with its event. */
static void run(void *unused) {
    (void)unused;
    xp_task_leave_descriptors();
    for (;;) {
        xp_log_wait(xp_clock_ns(CLOCK_MONOTONIC) + TURN_NS);
        while (writer.waiting_count) nanosleep(&(struct timespec){0, XP_NS_PER_MS / 10}, NULL);
        if (writer.should_end) return;
        pthread_mutex_lock(&writer.lock);
        bool is_urgent = any_is_signalled();
        xp_instant previous = writer.last_turn, now = take_turn();
        if (writer.streams) write_until(is_urgent ? now.ticks : previous.ticks, NULL);
        pthread_mutex_unlock(&writer.lock);
    }
}

void xp_writer_add(xp_stream *stream) {
    lock();
    if (!writer.streams) xp_entries_begin(&writer.entries, xp_instant_now());
    xp_stream_begin(stream, take_turn());
    stream->next = writer.streams;
    writer.streams = stream;
    enable_all_but(NULL);

    writer.should_end = false;
    if (!writer.task.is_running && !xp_task_start(&writer.task, "xplainer writer", run, NULL))
        xp_stream_warn(stream, "xplainer could not start a thread, so it writes only when the capture stops.");
    pthread_mutex_unlock(&writer.lock);
}

void xp_writer_remove(xp_stream *stream) {
    lock();
    enable_all_but(stream);
    xp_system_stop(stream->system);
    write_until(take_turn().ticks, stream);

    xp_stream **link = &writer.streams;
    while (*link && *link != stream) link = &(*link)->next;
    *link = stream->next;
    bool was_last = !writer.streams;
    writer.should_end = was_last;
    if (was_last) xp_entries_end(&writer.entries);
    enable_all_but(NULL);
    pthread_mutex_unlock(&writer.lock);

    if (!was_last) return;
    xp_log_wake();
    xp_task_join(&writer.task);
}

bool xp_writer_save(const char *reason, xp_error *err) {
    lock();
    bool ok = true, found = false;
    for (const xp_stream *stream = writer.streams; stream; stream = stream->next) found |= stream->flight.keep_ns != 0;
    if (found) write_until(take_turn().ticks, NULL);
    for (xp_stream *stream = writer.streams; stream; stream = stream->next)
        if (stream->flight.keep_ns)
            ok &= xp_stream_save(stream, reason, writer.last_turn.monotonic_ns, err) &&
                  xp_parts_wait(&stream->parts, err);
    pthread_mutex_unlock(&writer.lock);
    return found ? ok
                 : xp_fail(err, XP_NOT_FOUND, "no flight recorder is running; start a capture with the option flight");
}

/* What the parent had is abandoned, since one of its threads may have been changing it. */
void xp_writer_reset_in_child(void) {
    static volatile xp_entries abandoned; /* so that the job's leak checker still finds its arrays */
    if (writer.streams) abandoned = writer.entries;
    (void)abandoned;
    xp_enabled_sources = 0;
    memset(&writer, 0, sizeof writer);
    pthread_mutex_init(&writer.lock, NULL);
    xp_log_reset_in_child();
}
