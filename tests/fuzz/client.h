/* client.h: the real server, in this process, on a Unix socket of its own. */
#pragma once

#include "base/text.h"

typedef struct client client;

client *client_start(const char *logdir);
void client_stop(client *self);

/* Reads the whole reply. It asks as another site's page would, so a route that writes or connects refuses. */
void client_get(const client *self, xp_text target);
