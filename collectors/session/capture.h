/* capture.h: captures as the rest of the collector starts and ends them. */
#pragma once

#include "base/error.h"
#include "collectors/sources/source_api.h"

#include <sys/types.h>

typedef enum {
    XP_BY_CALLER,    /* code, or another process that asked */
    XP_BY_ANCESTOR,  /* the option logdir is the run's own folder */
    XP_BY_AUTOSTART, /* its children start by themselves */
} xp_starter;

/* `since_ns`, on the monotonic clock, is what the delay and the bound on disk count from. */
xp_capture *xp_capture_new(const char *const *options, xp_starter starter, int64_t since_ns, xp_error *err);
/* Stops and frees it. */
bool xp_capture_end(xp_capture *capture, xp_error *err);

/* Asks an autostarted capture's own thread to finish its file, and waits a few seconds at most. A signal handler may
 * call this. With `if_trivial_discard`, a brief capture with no events leaves no file even if it leads its run. */
void xp_capture_abandon(xp_capture *capture, bool if_trivial_discard);

/* Closes every window for good. The captures stay valid. */
void xp_captures_close(bool tell_observer);
/* Gives a new descendant the captures that take children. */
void xp_captures_add_descendant(pid_t pid);
void xp_captures_reset_in_child(void);
