/* clean_environments.h: says when a program is started with an environment that leaves it out of the capture. A clean
 * environment is the job's own choice, so we do not add to it. */
#pragma once

/* Call before each exec or spawn. It may follow a vfork. */
void xp_note_child(char *const words[], char *const variables[]);
/* Call before _exit. */
void xp_warn_of_uncaptured_child(void);
void xp_children_reset_in_child(void);
