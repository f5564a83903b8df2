/* child_processes.h: a capture's leases on its process's descendants, each of which writes a file of its own in the
 * run. */
#pragma once

#include "collectors/control/descriptor.h"
#include "collectors/control/socket.h"
#include "collectors/session/options.h"

typedef struct {
    pid_t pid;
    xp_descriptor socket;
} xp_descendant;

/* All zeros is one that asks nobody. */
typedef struct {
    xp_option_list request;
    XP_VEC(xp_descendant) all;
} xp_descendants;

/* `folder` is the run's. The capture opened at the monotonic time `since_ns`. Enrols the descendants that are
 * listening. */
void xp_descendants_start(xp_descendants *descendants, const xp_options *options, const char *folder, int64_t since_ns);
/* For one that came later. */
void xp_descendants_add(xp_descendants *descendants, pid_t pid);
/* Tells them to stop. */
void xp_descendants_stop(const xp_descendants *descendants);
/* Waits a few seconds at most for their files, and frees the family. */
void xp_descendants_end(xp_descendants *descendants);

/* Asks this process's ancestors to enrol it, and waits a second at most. */
void xp_register_with_ancestors(void);
