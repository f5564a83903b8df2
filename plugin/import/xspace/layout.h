/* layout.h: where the parts of an XSpace file lie, and its metadata. Found by length prefixes, without decoding events.
 * The fields are those of proto/xplane.proto. */
#pragma once

#include "codec/input_file.h"
#include "import/xspace/stats.h"
#include "model/build.h"

typedef struct {
    uint64_t offset, size;
} xspace_extent;

/* Whole fields of one line: the unit of decoding. */
typedef struct {
    xspace_extent extent;
    uint32_t first, count; /* its events, numbered within the line */
} xspace_chunk;

/* What the events of a line are, by its plane and name. */
typedef enum {
    XSPACE_THREAD,
    XSPACE_STREAM,
    XSPACE_OPS,
    XSPACE_ASYNC_OPS,
    XSPACE_STEPS,
    XSPACE_SUMMARY,
    XSPACE_COUNTERS,
    XSPACE_UNIT_USES
} xspace_line_role;

typedef struct xspace_plane xspace_plane;

typedef struct {
    xspace_extent extent;
    int64_t id, timestamp_ns;
    xspace_extent name, display_name;
    XP_VEC(xspace_chunk) chunks;
    uint64_t event_count;
    bool damaged;
    /* Set by xspace_add_tracks: */
    const xspace_plane *plane;
    xspace_line_role role;
    xp_track *track;
    uint32_t first; /* its first event's index in the track */
    int64_t start;  /* its timestamp, in the file's time */
} xspace_line;

/* A compiled program, as an entry of the metadata plane. */
typedef struct {
    const char *name; /* "module(id)" */
    uint64_t id;
    xspace_extent hlo; /* may be empty */
} xspace_program;

struct xspace_plane {
    xspace_extent extent;
    bool incomplete; /* cut off or damaged */
    int64_t id;
    const char *name;
    XP_VEC(xspace_line) lines;
    xspace_stat_names stat_names;
    XP_VEC(xp_wire) event_metadata, stats;
    xp_map event_metadata_ids;
};

typedef XP_VEC(xspace_program) xspace_programs;

typedef struct {
    xp_input input;
    xp_arena arena; /* holds the metadata's bytes */
    XP_VEC(xspace_plane) planes;
    xspace_programs programs;
    bool incomplete;
    uint64_t whole_bytes; /* if incomplete, where the first fault is */
} xspace_layout;

/* Fills `layout`, whose input is set. The file's own errors and warnings become the run's problems. */
bool xspace_layout_read(xspace_layout *layout, xp_run *run, const char *file_name, xp_error *err);
void xspace_layout_free(xspace_layout *layout);

/* An event's metadata. `stats` is the whole message, for xspace_stats_inherit. */
typedef struct {
    xp_text name, display_name;
    xp_wire stats;
} xspace_metadata;

enum {
    XSPACE_EVENT_STAT = XP_TAG(XEvent_stats, BYTES),
    XSPACE_METADATA_STAT = XP_TAG(XEventMetadata_stats, BYTES),
    XSPACE_LINE_EVENT = XP_TAG(XLine_events, BYTES)
};

xspace_metadata xspace_metadata_parse(xp_wire message);
/* False if the plane has no such entry; `out` is then empty. */
bool xspace_metadata_find(const xspace_plane *plane, uint64_t id, xspace_metadata *out);
/* Reads the number in "name(number)". */
bool xspace_program_id_in(xp_text name, uint64_t *id);
