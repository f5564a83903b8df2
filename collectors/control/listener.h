/* listener.h: the thread that takes other processes' requests (see socket.h). */
#pragma once

#include <stdbool.h>

/* True if it has started now. A process that cannot listen goes on without. */
bool xp_listener_start(void);
/* Removes the socket's name. A signal handler may call this. */
void xp_listener_hide(void);
void xp_listener_reset_in_child(void);
