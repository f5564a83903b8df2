/* layout.h: where the parts of an XSpace file lie, and its metadata. Found by length prefixes, without decoding events.
 * The fields are those of proto/xplane.proto. */
#pragma once

#include "formats/input.h"
#include "formats/xspace/stats.h"
#include "model/build.h"

typedef struct {
    uint64_t offset, size;
} xs_extent;

/* Whole fields of one line: the unit of decoding. */
typedef struct {
    xs_extent extent;
    uint32_t first, count; /* its events, numbered within the line */
} xs_chunk;

/* What the events of a line are, by its plane and name. */
typedef enum {
    XS_THREAD,
    XS_STREAM,
    XS_OPS,
    XS_ASYNC_OPS,
    XS_STEPS,
    XS_SUMMARY,
    XS_COUNTERS,
    XS_UNIT_USES
} xs_line_role;

typedef struct xs_plane xs_plane;

typedef struct {
    xs_extent extent;
    int64_t id, timestamp_ns;
    xs_extent name, display_name;
    XP_VEC(xs_chunk) chunks;
    uint64_t event_count;
    bool damaged;
    /* Set by xs_add_tracks: */
    const xs_plane *plane;
    xs_line_role role;
    xp_track *track;
    uint32_t first; /* its first event's index in the track */
    int64_t start;  /* its timestamp, in the file's time */
} xs_line;

/* A compiled program, as an entry of the metadata plane. */
typedef struct {
    const char *name; /* "module(id)" */
    uint64_t id;
    xs_extent hlo; /* may be empty */
} xs_program;

struct xs_plane {
    xs_extent extent;
    bool incomplete; /* cut off or damaged */
    int64_t id;
    const char *name;
    XP_VEC(xs_line) lines;
    xs_stat_names stat_names;
    XP_VEC(xp_wire) event_metadata, stats;
    xp_map event_metadata_ids;
};

typedef XP_VEC(xs_program) xs_programs;

typedef struct {
    xp_input input;
    xp_arena arena; /* holds the metadata's bytes */
    XP_VEC(xs_plane) planes;
    xs_programs programs;
    bool incomplete;
    uint64_t whole_bytes; /* if incomplete, where the first fault is */
} xs_layout;

/* Fills `layout`, whose input is set. The file's own errors and warnings become the run's problems. */
bool xs_layout_read(xs_layout *layout, xp_run *run, const char *file_name, xp_error *err);
void xs_layout_free(xs_layout *layout);

/* An event's metadata. `stats` is the whole message, for xs_stats_inherit. */
typedef struct {
    xp_text name, display_name;
    xp_wire stats;
} xs_metadata;

enum { XS_EVENT_STAT = XP_TAG(4, BYTES), XS_METADATA_STAT = XP_TAG(5, BYTES), XS_LINE_EVENT = XP_TAG(4, BYTES) };

xs_metadata xs_metadata_parse(xp_wire message);
/* False if the plane has no such entry; `out` is then empty. */
bool xs_metadata_find(const xs_plane *plane, uint64_t id, xs_metadata *out);
/* Reads the number in "name(number)". */
bool xs_program_id_in(xp_text name, uint64_t *id);
