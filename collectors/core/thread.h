/* thread.h: the collector's own threads, and waking them. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros is one that is not running. */
typedef struct {
    pthread_t thread;
    bool is_running;
} xp_task;

/* The thread takes none of the job's signals, and its system calls and allocations are not recorded. `name` has at most
 * 15 bytes. With a NULL `task`, nobody will join it. */
bool xp_task_start(xp_task *task, const char *name, void (*run)(void *context), void *context);
/* Does nothing if it is not running. */
void xp_task_join(xp_task *task);

/* Gives the calling thread, and those it starts, descriptors of their own, of which only stderr is open. Else a job
 * that picks a number, as `exec 3>file` does, could swap a file under us. Does nothing before Linux 5.9. */
void xp_task_leave_descriptors(void);

/* Remembers that it was rung until one thread has heard it. All zeros is a silent one. */
typedef struct {
    atomic_int is_rung;
} xp_bell;

/* Never waits, and a signal handler may call it. */
void xp_bell_ring(xp_bell *bell);
/* False if the monotonic time `until_ns` came first. */
bool xp_bell_wait(xp_bell *bell, int64_t until_ns);
