/* sources.h: the sources that must be switched on, and that all captures share. Each is one row in sources.c.
 * One thread at a time may call. */
#pragma once

#include "collectors/session/options.h"
#include "collectors/sources/source_api.h"

/* Any function may be NULL. One that meets trouble says so with xp_source_warn. */
typedef struct {
    xp_source source;
    /* For the first capture that hears it, whose options therefore count. The window is open. */
    void (*start)(const xp_options *options);
    /* Records what it is holding back, since a window is about to close or be saved. */
    void (*flush)(void);
    /* After the last such capture's flush. */
    void (*stop)(void);
    /* In a forked child, where it is stopped and has no thread. Only calls that a signal handler may make. */
    void (*reset_in_child)(void);
} xp_shared_source;

/* `sources` has a bit for each that the capture hears. */
void xp_sources_join(unsigned sources, const xp_options *options);
void xp_sources_leave(unsigned sources);
void xp_sources_flush(void);
void xp_sources_reset_in_child(void);
