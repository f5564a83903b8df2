/* record.c: the recording half of xplainer.h and source_api.h. Each call appends one record; the writer matches them
 * up.
 */
#include "collectors/buffer/clock.h"
#include "collectors/buffer/log.h"

#include <string.h>

atomic_uint xp_enabled_sources;

static const char *or_empty(const char *string) { return string ? string : ""; }

static bool is_enabled(xp_source source) {
    return atomic_load_explicit(&xp_enabled_sources, memory_order_acquire) >> source & 1;
}

typedef struct {
    xp_thread_writer *writer;
    xp_record *record; /* NULL if nothing is to be recorded */
    char *after_text;
} draft;

static inline draft begin(xp_source source, xp_record_kind kind, const char *text, size_t more_text) {
    if (!is_enabled(source)) return (draft){0};
    xp_thread_writer *writer = xp_writer_of_thread();
    if ((source == XP_SOURCE_OSRT || source == XP_SOURCE_HEAP) && writer->is_ours) return (draft){0};
    size_t size = strlen(or_empty(text)) + 1;
    xp_record *record = xp_log_reserve(writer, kind, size + more_text);
    if (!record) return (draft){0};
    record->source = source;
    memcpy(record->text, or_empty(text), size);
    return (draft){writer, record, record->text + size};
}

static draft begin_dated(xp_source source, xp_record_kind kind, const char *text, int64_t time_ns) {
    draft new = begin(source, kind, text, time_ns ? sizeof time_ns : 0);
    if (new.record && time_ns) {
        new.record->time_format = XP_DATED_IN_NS;
        memcpy(new.after_text, &time_ns, sizeof time_ns);
    }
    return new;
}

/* Reads the clock last, so that a span does not include the cost of beginning it. */
static inline xp_event publish(draft new) {
    new.record->ticks = xp_ticks();
    return xp_log_publish(new.writer);
}

static inline xp_event begin_span(xp_source source, xp_record_kind kind, xp_track_id track, const char *name,
                                  int64_t number) {
    draft new = begin(source, kind, name, 0);
    if (!new.record) return 0;
    new.record->track = track;
    new.record->integer = number;
    return publish(new);
}

xp_event xp_span_begin(const char *name) { return begin_span(XP_SOURCE_USER, XP_RECORD_SPAN, XP_OWN_THREAD, name, 0); }

xp_event xp_source_begin(xp_source source, xp_track_id track, const char *name) {
    return begin_span(source, XP_RECORD_SPAN, track, name, 0);
}

xp_event xp_source_step(xp_track_id track, const char *name, int64_t number) {
    return begin_span(XP_SOURCE_USER, XP_RECORD_STEP, track, name, number);
}

xp_event xp_step_begin(const char *name, int64_t number) { return xp_source_step(XP_OWN_THREAD, name, number); }

static xp_event add_past(xp_source source, xp_record_kind kind, xp_track_id track, const char *name, int64_t number,
                         int64_t start_ns, int64_t end_ns) {
    draft new = begin_dated(source, kind, name, start_ns > 0 ? start_ns : 1);
    if (!new.record) return 0;
    new.record->track = track;
    new.record->integer = number;
    new.record->subject = (uint64_t)(end_ns > start_ns ? end_ns : start_ns);
    return publish(new);
}

xp_event xp_source_span(xp_source source, xp_track_id track, const char *name, int64_t start_ns, int64_t end_ns) {
    return add_past(source, XP_RECORD_SPAN, track, name, 0, start_ns, end_ns);
}

void xp_source_past_step(const char *name, int64_t number, int64_t start_ns, int64_t end_ns) {
    add_past(XP_SOURCE_USER, XP_RECORD_STEP, XP_OWN_THREAD, name, number, start_ns, end_ns);
}

uint64_t xp_source_ticks(void) { return xp_ticks(); }

xp_event xp_source_since(xp_source source, const char *name, uint64_t start_ticks) {
    uint64_t end_ticks = xp_ticks();
    draft new = begin_dated(source, XP_RECORD_SPAN, name, (int64_t)start_ticks);
    if (!new.record) return 0;
    new.record->time_format = XP_DATED_IN_TICKS;
    new.record->subject = end_ticks;
    return publish(new);
}

/* Most spans end in the thread and the chunk that they began in, where there is a place for the time. */
static inline bool end_in_place(xp_thread_writer *writer, xp_event span, uint64_t ticks) {
    if (!writer->chunk) return false;
    size_t offset = span - writer->chunk->first_id;
    if (offset >= writer->used) return false;
    if (offset % XP_RECORD_WORD || writer->used - offset < sizeof(xp_record)) return true;
    xp_record *record = xp_record_at(writer->chunk, offset);
    if (record->kind <= XP_RECORD_STEP && !atomic_load_explicit(&record->end, memory_order_relaxed))
        atomic_store_explicit(&record->end, ticks, memory_order_relaxed);
    return true;
}

void xp_span_end(xp_event span) {
    if (!span || !is_enabled(XP_SOURCE_USER)) return;
    uint64_t ticks = xp_ticks();
    xp_thread_writer *writer = xp_writer_of_thread();
    if (writer->is_busy) return;
    writer->is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    bool ended = end_in_place(writer, span, ticks);
    atomic_signal_fence(memory_order_seq_cst);
    writer->is_busy = false;

    xp_record *record = ended ? NULL : xp_log_reserve(writer, XP_RECORD_END, 0);
    if (!record) return;
    record->ticks = ticks;
    record->subject = span;
    xp_log_publish(writer);
}

static draft begin_arg(xp_event event, xp_record_kind kind, const char *key, size_t more_text) {
    draft new = event ? begin(XP_SOURCE_USER, kind, key, more_text) : (draft){0};
    if (new.record) new.record->subject = event;
    return new;
}

static void add_integer(xp_event event, xp_record_kind kind, const char *key, int64_t value) {
    draft new = begin_arg(event, kind, key, 0);
    if (!new.record) return;
    new.record->integer = value;
    publish(new);
}

void xp_arg_int(xp_event event, const char *key, int64_t value) { add_integer(event, XP_RECORD_INT, key, value); }

void xp_arg_uint(xp_event event, const char *key, uint64_t value) {
    add_integer(event, XP_RECORD_UINT, key, (int64_t)value);
}

void xp_arg_double(xp_event event, const char *key, double value) {
    draft new = begin_arg(event, XP_RECORD_DOUBLE, key, 0);
    if (!new.record) return;
    new.record->real = value;
    publish(new);
}

void xp_arg_string(xp_event event, const char *key, const char *value) {
    if (!event) return;
    size_t size = strlen(or_empty(value)) + 1;
    draft new = begin_arg(event, XP_RECORD_STRING, key, size);
    if (!new.record) return;
    memcpy(new.after_text, or_empty(value), size);
    publish(new);
}

void xp_source_counter(xp_source source, const char *name, xp_counter_unit unit, double value, int64_t time_ns) {
    draft new = begin_dated(source, XP_RECORD_COUNTER, name, time_ns);
    if (!new.record) return;
    new.record->subject = unit;
    new.record->real = value;
    publish(new);
}

void xp_counter_set(const char *name, xp_counter_unit unit, double value) {
    xp_source_counter(XP_SOURCE_USER, name, unit, value, 0);
}

xp_event xp_source_memory(xp_source source, const char *allocator, uint64_t address, int64_t bytes, int64_t time_ns) {
    draft new = begin_dated(source, bytes < 0 ? XP_RECORD_FREE : XP_RECORD_ALLOCATION, allocator, time_ns);
    if (!new.record) return 0;
    new.record->subject = address;
    new.record->integer = bytes;
    return publish(new);
}

xp_event xp_memory_allocated(const char *allocator, uint64_t address, uint64_t bytes) {
    return xp_source_memory(XP_SOURCE_USER, allocator, address, bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes, 0);
}

void xp_memory_freed(const char *allocator, uint64_t address) {
    xp_source_memory(XP_SOURCE_USER, allocator, address, -1, 0);
}

void xp_source_warn(xp_source source, const char *message) {
    draft new = begin(source, XP_RECORD_WARNING, message, 0);
    if (new.record) publish(new);
}
