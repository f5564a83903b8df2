/* peer_user.h: which user is at the other end of a TCP connection. The kernel knows, if that end is on this machine. */
#pragma once

#include <stdbool.h>

/* Each is true only if the peer's socket is open and belongs to this process's user. Any failure gives false. */
bool xp_peer_is_owner(int socket);
/* For a connection that a proxy holds, given as "LOCAL_ADDRESS PORT PEER_ADDRESS PORT" in digits. */
bool xp_proxied_peer_is_owner(const char *endpoints);
