#include "collectors/output/stream.h"

#include "collectors/buffer/tracks.h"
#include "collectors/session/console.h"
#include "collectors/session/host_and_rank.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_WARNINGS = 64, MAX_WEIGHT = 32 << 20 };

/* Picoseconds in 64 bits last for 106 days, so the lines' timestamp moves on. */
#define LONGEST_OFFSET_NS (INT64_C(7) * 24 * 3600 * XP_NS_PER_S)

atomic_bool xp_source_window_is_open;

bool xp_stream_leads(const xp_stream *stream) {
    return strcmp(stream->parts.output.stem, stream->parts.output.host) == 0;
}

xp_stream *xp_stream_new(const xp_options *options, const xp_output *output, xp_quota *quota, unsigned sources,
                         bool is_guest, xp_error *err) {
    xp_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        xp_fail_memory(err);
        return NULL;
    }
    stream->options = options;
    stream->quota = quota;
    xp_quota_add(quota, 0);
    stream->parent_pid = getppid();
    stream->fragment.sources = sources;
    stream->flight.keep_ns = xp_seconds_to_ns(options->number[XP_OPTION_FLIGHT]);
    stream->flight.stall_ratio = options->number[XP_OPTION_STALL];
    stream->parts.output = *output;
    stream->parts.keeps_two = stream->flight.keep_ns != 0;

    /* A flight recorder removes its first file, and with that its claim to a name that others might want. */
    if (!xp_output_claim(&stream->parts.output, stream->parts.keeps_two ? XP_HOST_AND_PID : XP_ANY_STEM, err)) {
        free(stream);
        return NULL;
    }
    bool with_machine = !is_guest || stream->parts.keeps_two || xp_stream_leads(stream);
    stream->system = xp_system_start_long(with_machine, options->number[XP_OPTION_LEVEL] < 1);
    if (!stream->system) {
        xp_stream_finish(stream, true, err);
        xp_fail_memory(err);
        return NULL;
    }

    if (stream->flight.keep_ns && !xp_flight_listen(&stream->flight, (int)options->number[XP_OPTION_SIGNAL]))
        xp_stream_warn(stream, "xplainer's flight recorder will not save on its signal, which the job handles or "
                               "ignores. Choose another with the option signal.");
    return stream;
}

/* False if it has it already, or no room for it. */
static bool store_warning(xp_stream *stream, const char *message) {
    for (size_t i = 0; i < stream->warnings.count; i++)
        if (strcmp(stream->warnings.items[i], message) == 0) return false;
    char *copy = stream->warnings.count < MAX_WARNINGS ? strdup(message) : NULL;
    if (copy && xp_vec_push(&stream->warnings, copy)) return true;
    free(copy);
    return false;
}

void xp_stream_warn(xp_stream *stream, const char *message) {
    if (store_warning(stream, message)) xp_console_print("%s", message);
}

/* Returns how many of the values were recorded ones. */
static size_t write_counters(xp_stream *stream, const xp_entry_batch *batch) {
    xp_fragment *fragment = &stream->fragment;
    int64_t zero_ns = fragment->start_ns + fragment->offset_ns;
    xp_samples *samples = &stream->samples;
    samples->count = 0;
    if (!xp_system_take(stream->system, zero_ns, samples)) xp_log_dropped++;
    /* The first reading is a moment older than the capture. */
    for (size_t i = 0; i < samples->count; i++)
        samples->items[i].offset_ns = XP_MAX(samples->items[i].offset_ns, -fragment->offset_ns);

    size_t system_count = samples->count;
    for (size_t i = 0; i < batch->others.count; i++) {
        const xp_entry *entry = &batch->others.items[i];
        const xp_record *record = entry->record;
        if (!xp_fragment_takes(fragment, entry)) continue;
        xp_counter_value sample = {record->text, (xp_counter_unit)record->subject, entry->start_ns - zero_ns,
                                   record->real};
        if (record->kind == XP_RECORD_WARNING) xp_stream_warn(stream, record->text);
        else if (!xp_vec_push(samples, sample)) xp_log_dropped++;
    }
    xp_plane_write(XP_PLANE_COUNTERS, &fragment->writer);
    xp_system_write_facts(stream->system, &fragment->writer);
    xp_samples_write(samples, fragment->offset_ns, &fragment->writer);
    return samples->count - system_count;
}

static void write_state(xp_stream *stream, int64_t now_ns) {
    xp_xspace_writer *writer = &stream->fragment.writer;
    uint64_t dropped = xp_log_dropped - stream->dropped_before;
    int64_t cutoff_ns = stream->fragment.cutoff_ns[XP_TIER_STEPS];
    int64_t rank = xp_job_rank(), length_ns = XP_MAX(0, (cutoff_ns ? cutoff_ns : now_ns) - stream->fragment.start_ns);
    char name[HOST_NAME_MAX + 1];

    xp_xspace_plane(writer, getpid(), "Task Environment");
    xp_xspace_uint(writer, "profile_start_time", (uint64_t)stream->start_unix_ns);
    xp_xspace_uint(writer, "profile_stop_time", (uint64_t)(stream->start_unix_ns + length_ns));
    if (rank >= 0) xp_xspace_int(writer, "rank", rank);
    if (xp_job_size() > 0) xp_xspace_int(writer, "world_size", xp_job_size());
    xp_job_program(name, sizeof name);
    xp_xspace_string(writer, "program", name);
    xp_xspace_int(writer, "pid", getpid());
    xp_xspace_int(writer, "parent_pid", stream->parent_pid);
    if (stream->fragment.has_steps) xp_xspace_int(writer, "pid_with_steps", getpid());
    if (stream->has_had_window) xp_xspace_int(writer, "unsaved_window", stream->has_open_window);
    xp_xspace_uint(writer, "dropped_records", dropped + stream->unwritten_count);
    xp_xspace_int(writer, "writer_cpu_ns", stream->writer_cpu_ns);
    xp_job_host(name, sizeof name);
    xp_xspace_hostname(writer, name);

    for (size_t i = 0; i < stream->warnings.count; i++) xp_xspace_warning(writer, "%s", stream->warnings.items[i]);
    if (dropped)
        xp_xspace_warning(writer,
                          "xplainer dropped %" PRIu64 " records, which came faster than it could write them. Capture "
                          "less, use a faster disk, or raise the option buffer_mb from %s.",
                          dropped, xp_option_text(stream->options, XP_OPTION_BUFFER_MB));
    if (stream->failure.code)
        xp_xspace_warning(writer, "xplainer dropped %" PRIu64 " events: %s", stream->unwritten_count,
                          stream->failure.message);
}

static bool append(xp_stream *stream, int64_t now_ns) {
    xp_xspace_writer *writer = &stream->fragment.writer;
    write_state(stream, now_ns);
    bool had_failed = stream->failure.code != XP_OK;
    uint64_t size_before = stream->parts.size;
    if (xp_xspace_finish(writer, &stream->failure) &&
        xp_parts_append(&stream->parts, xp_buffer_text(&writer->bytes), &stream->failure)) {
        if (stream->parts.size < size_before + writer->bytes.size)
            xp_stream_warn(stream, "xplainer's file was removed during the capture, so earlier events are lost.");
        return true;
    }
    if (!had_failed) xp_console_print("xplainer is dropping events: %s", stream->failure.message);
    return false;
}

/* Roughly the memory that merging all that has been encoded would take. */
static size_t weight(const xp_xspace_writer *writer) {
    return writer->line_count * sizeof(xp_fragment_piece) + writer->event_names.added_bytes +
           writer->stat_names.added_bytes;
}

static uint64_t bytes_in_option(const xp_stream *stream, xp_option_id id) {
    return (uint64_t)stream->options->number[id] << 20;
}

/* The largest part_mb leaves room under 2 GiB for the fragment that goes over it. A flight recorder's two parts make
 * one file. */
static uint64_t max_part_bytes(const xp_stream *stream) {
    uint64_t part = bytes_in_option(stream, XP_OPTION_PART_MB), disk = bytes_in_option(stream, XP_OPTION_DISK_MB);
    if (!stream->flight.keep_ns) return part;
    return (disk ? XP_MIN(part, disk) : part) / 2;
}

static void turn_if_due(xp_stream *stream, int64_t now_ns) {
    xp_fragment *fragment = &stream->fragment;
    const xp_flight *flight = &stream->flight;
    bool is_full = stream->parts.size >= max_part_bytes(stream) ||
                   weight(&fragment->writer) - stream->weight_before_part > MAX_WEIGHT;
    /* A turn removes the part before this one. */
    bool is_stale = flight->keep_ns && flight->needed_from_ns >= stream->part_start_ns && !*flight->reason;
    bool is_old = now_ns - fragment->start_ns - fragment->offset_ns > LONGEST_OFFSET_NS;
    if (!is_full && !is_stale && !is_old) return;

    xp_parts_turn(&stream->parts);
    stream->part_start_ns = now_ns;
    stream->weight_before_part = weight(&fragment->writer);
    if (is_old) fragment->offset_ns = now_ns - fragment->start_ns;
    if (is_old && flight->keep_ns) xp_parts_turn(&stream->parts); /* two timestamps cannot be merged */
}

static bool save_from(xp_stream *stream, const char *reason, int64_t from_ns, xp_error *err) {
    int64_t offset_ns = from_ns - stream->fragment.start_ns - stream->fragment.offset_ns;
    return xp_parts_save(&stream->parts, reason, XP_MAX(offset_ns, -LONGEST_OFFSET_NS) * XP_PS_PER_NS, err);
}

bool xp_stream_save(xp_stream *stream, const char *reason, int64_t now_ns, xp_error *err) {
    return save_from(stream, reason, xp_flight_start_ns(&stream->flight, now_ns), err);
}

/* The bound on disk */

static unsigned sources_in(xp_tier tier) {
    unsigned sources = 0;
    for (xp_source source = XP_SOURCE_USER; source <= XP_SOURCE_SAMPLER; source++)
        if (xp_tier_of_source(source) == tier) sources |= 1U << source;
    return sources;
}

unsigned xp_stream_sources(const xp_stream *stream) {
    const xp_fragment *fragment = &stream->fragment;
    unsigned sources = fragment->sources, with_counters = 1U << XP_SOURCE_USER | 1U << XP_SOURCE_DEVICE;
    if (fragment->cutoff_ns[XP_TIER_STEPS]) return 0;
    for (xp_tier tier = 0; tier < XP_TIER_STEPS; tier++)
        if (fragment->cutoff_ns[tier]) sources &= ~sources_in(tier) | with_counters;
    return sources;
}

static void warn_of_cutoff(xp_stream *stream, xp_tier tier) {
    static const char *const losses[XP_TIER_COUNT] = {
        [XP_TIER_CALLS] = "Python calls and malloc's blocks",
        [XP_TIER_OPS] = "ops, GPU work, system calls and samples",
        [XP_TIER_SPANS] = "the program's spans and allocations",
        [XP_TIER_STEPS] = "steps and counters, the last of all,",
    };
    const xp_fragment *fragment = &stream->fragment;
    if (tier != XP_TIER_STEPS && !(fragment->sources & sources_in(tier))) return;
    char message[256];
    snprintf(message, sizeof message,
             "xplainer stopped recording %s after %" PRId64 " ms, to keep the capture within %s MB on disk. "
             "Capture less, or raise the option disk_mb.",
             losses[tier], (fragment->cutoff_ns[tier] - fragment->start_ns) / XP_NS_PER_MS,
             xp_option_text(stream->options, XP_OPTION_DISK_MB));
    /* The process that used up the room has said so, and a script may start thousands more. */
    if (fragment->cutoff_ns[tier] > fragment->start_ns) xp_stream_warn(stream, message);
    else store_warning(stream, message);
}

/* True if it gave up any tier. */
static bool cut_off_tiers(xp_stream *stream, int64_t now_ns) {
    bool has_cut = false;
    for (xp_tier tier = 0; tier < XP_TIER_COUNT; tier++) {
        if (stream->fragment.cutoff_ns[tier] || xp_quota_allows(stream->quota, tier)) continue;
        stream->fragment.cutoff_ns[tier] = XP_MAX(now_ns, stream->fragment.start_ns);
        warn_of_cutoff(stream, tier);
        has_cut = true;
    }
    return has_cut;
}

/* Stalls may come without end, whereas somebody wants each recording that is asked for. */
static void save_if_due(xp_stream *stream, const xp_entry_batch *batch, bool is_last) {
    xp_flight *flight = &stream->flight;
    if (!xp_flight_watch(flight, &stream->fragment, batch, is_last)) return;
    uint64_t max_bytes = bytes_in_option(stream, XP_OPTION_DISK_MB);
    bool is_full = max_bytes && stream->parts.saved_bytes >= max_bytes;
    xp_error err;
    if (is_full && strcmp(flight->reason, XP_FLIGHT_SIGNALLED) != 0)
        xp_stream_warn(stream, "xplainer saves no more stalls, since its flight recordings have filled their room on "
                               "disk. Raise the option disk_mb.");
    else if (!save_from(stream, flight->reason, flight->from_ns, &err)) xp_stream_warn(stream, err.message);
    xp_flight_saved(flight, batch->cut_ns);
}

/* A fragment with no events, which brings the warnings up to date. */
static void append_state(xp_stream *stream, const xp_entry_batch *batch, bool is_last) {
    xp_fragment_begin(&stream->fragment, batch, is_last);
    append(stream, batch->cut_ns);
}

static void append_batch(xp_stream *stream, const xp_entry_batch *batch, bool is_last) {
    turn_if_due(stream, batch->cut_ns);
    xp_fragment_begin(&stream->fragment, batch, is_last);
    size_t count = xp_fragment_add_events(&stream->fragment, batch);
    count += write_counters(stream, batch);
    stream->event_count += count - (stream->options->number[XP_OPTION_MODE] ? 0 : stream->fragment.stack_count);
    if (append(stream, batch->cut_ns)) {
        xp_quota_add(stream->quota, stream->fragment.writer.bytes.size);
    } else {
        stream->unwritten_count += count;
        append_state(stream, batch, false); /* there may be room to say so */
    }
}

void xp_stream_begin(xp_stream *stream, xp_instant now) {
    stream->fragment.start_ns = stream->part_start_ns = now.monotonic_ns;
    stream->start_unix_ns = now.unix_ns;
    stream->dropped_before = xp_log_dropped;
    cut_off_tiers(stream, now.monotonic_ns);
}

/* Brief processes never write enough to measure by the way, so each does when it is made and after its last batch. */
void xp_stream_write(xp_stream *stream, const xp_entry_batch *batch, bool is_last) {
    if (stream->fragment.cutoff_ns[XP_TIER_STEPS]) {
        if (!stream->parts.size) append_state(stream, batch, is_last); /* it began with no room, and must say so */
        stream->samples.count = 0;
        xp_system_take(stream->system, 0, &stream->samples); /* or they would pile up */
        return;
    }
    /* A capture that ends in good order has had its window saved, or a warning. */
    stream->has_open_window =
        xp_source_window_is_open && !is_last && xp_stream_sources(stream) >> XP_SOURCE_FRAMEWORK & 1;
    stream->has_had_window |= stream->has_open_window;
    append_batch(stream, batch, is_last);
    if (is_last) xp_quota_measure(stream->quota);
    if (stream->flight.keep_ns) save_if_due(stream, batch, is_last);
    else if (cut_off_tiers(stream, batch->cut_ns)) append_state(stream, batch, is_last);
}

bool xp_stream_finish(xp_stream *stream, bool discard, xp_error *err) {
    bool ok = xp_parts_finish(&stream->parts, discard, err);
    if (stream->failure.code) {
        *err = stream->failure;
        ok = xp_context(err, "%" PRIu64 " events were dropped", stream->unwritten_count);
    }
    for (size_t i = 0; i < stream->warnings.count; i++) free(stream->warnings.items[i]);
    free((void *)stream->warnings.items);
    free(stream->samples.items);
    xp_system_free(stream->system);
    xp_fragment_free(&stream->fragment);
    free(stream);
    return ok;
}
