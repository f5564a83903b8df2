/* fragments.h: the collector's .partial files, and turning them into the ordinary XSpace that XProf needs.
 *
 * Such a file is whole XSpaces, one after another, which protobuf reads as one. An id means the same name in all of
 * them, each piece of a line is sorted, and all lines have one timestamp. Each fragment begins with a provisional plane
 * of the spans that are still open; that replaces the provisional plane and the warnings of the fragments before. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vec.h"
#include "proto/wire.h"

#define XP_PARTIAL_SUFFIX ".partial"
#define XP_PROVISIONAL_PLANE_ID INT64_C(0x6e65706f) /* "open" */

typedef struct {
    int fd;
    uint64_t size; /* a fragment that this cuts is left out from there on */
} xp_fragment_file;

typedef struct {
    const xp_fragment_file *files; /* oldest first */
    size_t count;
    bool goes_on;    /* a later file will have the open spans and the warnings */
    int64_t from_ps; /* events that end before this are left out */
} xp_fragments;

/* Writes one plane for each name and one sorted line for each id, to the empty file `out`. The memory that it takes
 * grows with the number of pieces and names, and not of events. */
bool xp_fragments_merge(const xp_fragments *fragments, int out, xp_error *err);

/* The rest is private to the merge. */

/* The events of one line in one fragment. */
typedef struct {
    int fd;
    uint32_t size;
    uint64_t offset;
    int64_t first_ps;
} xp_fragment_piece;

typedef struct {
    int64_t id, timestamp_ns;
    xp_buffer name;
    XP_VEC(xp_fragment_piece) pieces;
} xp_indexed_line;

typedef struct {
    int64_t id;
    xp_buffer name;
    XP_VEC(xp_indexed_line) lines;
    xp_buffer metadata;      /* both maps, encoded */
    XP_VEC(xp_buffer) stats; /* the latest value of each */
    xp_map known;            /* by field number and id: a line's or a stat's index, or that there is such metadata */
} xp_indexed_plane;

typedef struct {
    XP_VEC(xp_indexed_plane) planes;
    xp_buffer trailer; /* warnings and host names, encoded */
} xp_fragment_index;

/* Free the index whether or not this succeeds. */
bool xp_fragments_index(const xp_fragments *fragments, xp_fragment_index *index, xp_error *err);
void xp_fragment_index_free(xp_fragment_index *index);

/* Replaces the contents of `into`. */
bool xp_fragments_read(int fd, uint64_t offset, size_t size, xp_buffer *into, xp_error *err);

typedef struct {
    int64_t start_ps, duration_ps;
} xp_event_time;

xp_event_time xp_event_time_of(xp_wire event);
