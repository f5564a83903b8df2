/* memory_cap.h: makes allocations fail, which we can report, before the kernel would kill the process. */
#pragma once

#include <sys/types.h>

/* Call it before any thread starts. It never raises a limit. */
void xp_cap_memory(size_t bytes);
/* Threads' stacks count in full, though little of them is touched. This moves the cap by as many as there are now. */
void xp_allow_for_stacks(void);
/* For a child, or 0 for this process before an exec: other programs reserve far more than they use. */
void xp_uncap_memory(pid_t process);
