/* stream.h: one capture's way from batches to files. While the writer has it, only the writer's lock holder may call.
 */
#pragma once

#include "collectors/output/disk_quota.h"
#include "collectors/output/parts.h"
#include "collectors/session/flight_recorder.h"
#include "collectors/session/options.h"
#include "collectors/sources/system/system.h"

typedef struct xp_stream {
    struct xp_stream *next; /* the writer's */
    const xp_options *options;
    xp_quota *quota;
    xp_fragment fragment;
    xp_parts parts;
    xp_flight flight; /* unused if it keeps 0 seconds */
    xp_system *system;
    xp_samples samples; /* scratch */
    int64_t start_unix_ns, part_start_ns, writer_cpu_ns;
    pid_t parent_pid; /* at the start, since an orphan gets another */
    size_t weight_before_part, event_count;
    bool has_open_window, has_had_window; /* of a framework's profiler */

    XP_VEC(char *) warnings;
    uint64_t dropped_before, unwritten_count;
    xp_error failure; /* the last write that failed; its code is XP_OK if none has */
} xp_stream;

/* Claims a file in the output's folder. A `guest` that finds the host's name taken leaves the machine's counters to
 * the process that has it. The options and the quota are borrowed. NULL on failure. */
xp_stream *xp_stream_new(const xp_options *options, const xp_output *output, xp_quota *quota, unsigned sources,
                         bool is_guest, xp_error *err);

void xp_stream_begin(xp_stream *stream, xp_instant now);
/* What cannot be written is dropped and counted. */
void xp_stream_write(xp_stream *stream, const xp_entry_batch *batch, bool is_last);
void xp_stream_warn(xp_stream *stream, const char *message);
/* Starts to save a flight recorder's last seconds. */
bool xp_stream_save(xp_stream *stream, const char *reason, int64_t now_ns, xp_error *err);

/* A bit for each source of which it still takes any records. */
unsigned xp_stream_sources(const xp_stream *stream);
/* Whether it has its host's name to itself. */
bool xp_stream_leads(const xp_stream *stream);

/* After the last batch: finishes the files, or removes them, and frees the stream. */
bool xp_stream_finish(xp_stream *stream, bool discard, xp_error *err);
