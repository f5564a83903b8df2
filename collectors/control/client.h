/* client.h: having a running job take a capture, for the command line and the server. */
#pragma once

#include "collectors/control/socket.h"
#include "collectors/session/options.h"

typedef struct {
    pid_t pid;
    int socket;
    xp_buffer folder; /* the run's */
} xp_control_client;

/* Starts it at once, with these options but for their delay and duration, which the caller keeps. */
bool xp_control_client_start(xp_control_client *client, pid_t pid, const xp_options *options, xp_error *err);
/* Stops it and waits for its files. Call it once after a start that succeeded, and then free the folder. Until then,
 * the socket becomes readable only if the job ends. */
bool xp_control_client_stop(xp_control_client *client, xp_error *err);
