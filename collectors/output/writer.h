/* writer.h: the log's one reader: a thread that hands each batch to every open capture's stream.
 * One thread at a time may add, remove or save. */
#pragma once

#include "collectors/output/stream.h"

/* The stream's window opens, and its sources are heard. */
void xp_writer_add(xp_stream *stream);
/* Its window closes, and it gets its last batch. */
void xp_writer_remove(xp_stream *stream);

/* Brings the flight recorders up to the present and has each save. */
bool xp_writer_save(const char *reason, xp_error *err);

void xp_writer_reset_in_child(void);
