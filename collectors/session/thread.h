/* thread.h: the collector's own threads, and waking them. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The Python extension has a task too. */
#pragma GCC visibility push(default)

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

/* For when the main thread has ended: whether all the threads that are left are tasks. */
bool xp_tasks_outlive_job(void);
void xp_tasks_reset_in_child(void);

/* Gives the calling thread, and those it starts, descriptors of their own. Else a job that picks a number, as
 * `exec 3>file` does, could swap a file under us. None is open: a copy of stderr would keep its reader waiting after a
 * daemon had let go of it. Does nothing before Linux 5.9. */
void xp_task_leave_descriptors(void);
bool xp_task_has_left_descriptors(void);
/* Runs it in such a thread and waits, so that it can open files even if the job has used up its descriptors. */
void xp_run_with_own_descriptors(void (*run)(void *context), void *context);

/* Remembers that it was rung until one thread has heard it. All zeros is a silent one. */
typedef struct {
    atomic_int is_signalled;
} xp_wakeup;

/* Never waits, and a signal handler may call it. */
void xp_wakeup_signal(xp_wakeup *wakeup);
/* False if the monotonic time `until_ns` came first. */
bool xp_wakeup_wait(xp_wakeup *wakeup, int64_t until_ns);

#pragma GCC visibility pop
