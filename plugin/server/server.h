/* server.h: a logdir over HTTP, each connection on a thread of its own. */
#pragma once

#include "server/access.h"
#include "server/request.h"

typedef struct xp_server xp_server;

/* Both return a listening socket, or -1. Port 0 picks a free one. */
int xp_listen_tcp(const char *host, uint16_t port, xp_error *err);
int xp_listen_unix(const char *path, xp_error *err);

/* Takes over the socket. NULL on failure. */
xp_server *xp_server_start(xp_logdir *logdir, int socket, xp_server_options options, xp_error *err);
void xp_server_stop(xp_server *server);

const xp_access *xp_server_access(const xp_server *server);
/* The runs that its owner sees, the uploaded ones too. */
xp_logdir *xp_server_logdir(const xp_server *server);
