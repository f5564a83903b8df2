/* tracks.h: the lines and planes that sources have named, for all captures. The other half is in source_api.h. */
#pragma once

#include "collectors/sources/source_api.h"
#include "proto/xspace_writer.h"

int xp_track_plane(xp_track_id track);

/* As xp_track_find, but a name that the line has already stays. */
xp_track_id xp_track_guess(int plane, int64_t line, const char *name);

/* Begins a plane, with its stats. */
void xp_plane_write(int plane, xp_xspace_writer *writer);
/* Begins a line, in its plane. */
void xp_track_write(xp_track_id track, int64_t timestamp_ns, xp_xspace_writer *writer);
/* The same for a thread's own line, which keeps a name that xp_track_find gave it. */
void xp_thread_write(int32_t id, const char *own_name, int64_t timestamp_ns, xp_xspace_writer *writer);

void xp_tracks_reset_in_child(void);

/* The line of another of the process's threads, for a source that learns later what that thread did. */
xp_track_id xp_track_of_thread(int32_t id);
