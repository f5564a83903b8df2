/* xspace_writer.h: the one XSpace encoder. All zeros is an empty space.
 *
 * Calls follow the order of the file: a plane, its stats, a line, an event, its stats, the next event. Starting a
 * plane, line or event ends the one before. Names are copied, cleaned of invalid UTF-8 and given their metadata ids
 * here. The writer remembers a failure, so only xp_xspace_finish needs checking. */
#pragma once

#include "base/buffer.h"
#include "proto/xspace_names.h"

typedef struct {
    xp_buffer bytes;
    xp_xspace_names event_names, stat_names;
    size_t marks[3];   /* of the open plane, line and event */
    unsigned depth;    /* how many of those are open */
    size_t line_count; /* in all fragments */
} xp_xspace_writer;

/* These end the open plane. */
void xp_xspace_hostname(xp_xspace_writer *writer, const char *hostname);
void xp_xspace_warning(xp_xspace_writer *writer, const char *format, ...) XP_PRINTF(2);
void xp_xspace_plane(xp_xspace_writer *writer, int64_t id, const char *name);

void xp_xspace_line(xp_xspace_writer *writer, int64_t id, const char *name, int64_t timestamp_ns);
/* XProf needs a line's events in order of their start, the longer first. */
void xp_xspace_event(xp_xspace_writer *writer, const char *name, int64_t offset_ps, int64_t duration_ps);
/* The same, with another name to show; `label` may be NULL. */
void xp_xspace_labelled_event(xp_xspace_writer *writer, const char *name, const char *label, int64_t offset_ps,
                              int64_t duration_ps);

/* A stat belongs to the open event; with none, to the plane. Equal strings are stored once a plane. */
void xp_xspace_int(xp_xspace_writer *writer, const char *name, int64_t value);
void xp_xspace_uint(xp_xspace_writer *writer, const char *name, uint64_t value);
void xp_xspace_double(xp_xspace_writer *writer, const char *name, double value);
void xp_xspace_string(xp_xspace_writer *writer, const char *name, const char *value);

/* Ends what is open, which leaves a whole XSpace in `writer->bytes`. */
bool xp_xspace_finish(xp_xspace_writer *writer, xp_error *err);
/* After xp_xspace_finish: empties `bytes` for another space, in which no id stands for another name. */
void xp_xspace_next_fragment(xp_xspace_writer *writer);
void xp_xspace_free(xp_xspace_writer *writer);
