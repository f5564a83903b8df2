/* socket.h: how one process asks another to capture. Each process with the collector loaded listens at
 * /tmp/xplainer-<uid>/<pid>, and both ends check that the other is the same user.
 *
 * A message is pairs, of which the first names it. A connection is a lease: the capture lasts until the client shuts
 * its side, or ends.
 *
 *     "capture", "", and then options  ->  "folder", the run's; once more when its file is finished. Or "error", why.
 *     "capture", a time, and options   ->  the same from an ancestor, whose capture opened at that monotonic time in
 *                                          nanoseconds, and whose option logdir is the run's own folder.
 *     "hello", ""                      ->  closed once the client, a descendant, has been enrolled in what is running.
 */
#pragma once

#include "base/vec.h"
#include "collectors/session/option_list.h"

#include <sys/types.h>

typedef struct {
    char text[64];
} xp_socket_path;

xp_socket_path xp_control_path(pid_t pid);

/* Each returns a socket, or -1. */
int xp_control_listen(xp_error *err);
int xp_control_connect(pid_t pid, xp_error *err);

/* The process at the other end: 0 if it is out of sight, and -1 if it is another user's. */
pid_t xp_control_peer(int socket);

/* Never waits. */
bool xp_control_send(int socket, const xp_option_list *message);
bool xp_control_send_text(int socket, const char *name, const char *value);
/* Gives at least one indexed pair, to be freed either way. False at the end, or once the monotonic clock has come to
 * `until_ns`. */
bool xp_control_receive(int socket, int64_t until_ns, xp_option_list *message);

typedef XP_VEC(pid_t) xp_pids;

/* Adds this user's processes that have a socket, and removes the sockets of those that have ended. */
void xp_control_list(xp_pids *pids);

/* 0 if it has none or has ended. */
pid_t xp_parent_of(pid_t pid);
