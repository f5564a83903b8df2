#include "collectors/session/thread.h"

#include "base/sanitizer.h"
#include "collectors/buffer/clock.h"
#include "collectors/buffer/log.h"
#include "collectors/sources/proc_files.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    const char *name;
    void (*run)(void *context);
    void *context;
} assignment;

static _Atomic int64_t begun_count, ended_count;
static _Thread_local bool has_left_descriptors;

static void *begin(void *given) {
    xp_own_writer.is_ours = true;
    xp_hide_from_sanitizer();
    assignment own = *(assignment *)given;
    free(given);
    pthread_setname_np(pthread_self(), own.name);
    begun_count++;
    own.run(own.context);
    ended_count++;
    xp_show_to_sanitizer();
    return NULL;
}

bool xp_task_start(xp_task *task, const char *name, void (*run)(void *context), void *context) {
    assignment *given = malloc(sizeof *given);
    if (!given) return false;
    *given = (assignment){name, run, context};

    pthread_t thread;
    sigset_t all, callers; /* a thread inherits its creator's mask */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    bool started = pthread_create(&thread, NULL, begin, given) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);

    if (!started) free(given);
    else if (task) *task = (xp_task){thread, true};
    else pthread_detach(thread);
    return started;
}

void xp_task_join(xp_task *task) {
    if (task->is_running) pthread_join(task->thread, NULL);
    task->is_running = false;
}

/* A task that begins or ends meanwhile counts as one of the job's threads. */
bool xp_tasks_outlive_job(void) {
    int64_t begun = begun_count;
    xp_buffer scratch = {0};
    xp_text line = xp_file_line(xp_file_read(&scratch, "/proc/self", "status"), "Threads");
    int64_t with_main_thread = xp_file_count(&line);
    xp_buffer_free(&scratch);
    return with_main_thread - 1 == begun - ended_count;
}

void xp_tasks_reset_in_child(void) { begun_count = ended_count = 0; }

bool xp_task_has_left_descriptors(void) { return has_left_descriptors; }

void xp_task_leave_descriptors(void) {
    enum { CLOSE_RANGE_CALL = 436, UNSHARE = 2 }; /* newer than the headers that the wheel is built with */
    if (xp_has_thread_sanitizer()) return;        /* which takes all threads to have the same ones */
    has_left_descriptors = syscall(CLOSE_RANGE_CALL, 0, ~0U, UNSHARE) == 0;
}

static void leave_descriptors_and_run(void *given) {
    const assignment *work = given;
    xp_task_leave_descriptors();
    work->run(work->context);
}

void xp_run_with_own_descriptors(void (*run)(void *context), void *context) {
    xp_task task = {0};
    assignment work = {"xplainer files", run, context};
    if (!xp_task_start(&task, work.name, leave_descriptors_and_run, &work)) run(context);
    xp_task_join(&task);
}

void xp_wakeup_signal(xp_wakeup *wakeup) {
    int callers_errno = errno;
    if (!atomic_exchange(&wakeup->is_signalled, 1)) syscall(SYS_futex, &wakeup->is_signalled, FUTEX_WAKE_PRIVATE, 1);
    errno = callers_errno;
}

bool xp_wakeup_wait(xp_wakeup *wakeup, int64_t until_ns) {
    struct timespec until = {until_ns / XP_NS_PER_S, until_ns % XP_NS_PER_S};
    while (!atomic_exchange(&wakeup->is_signalled, 0)) {
        if (xp_clock_ns(CLOCK_MONOTONIC) >= until_ns) return false;
        syscall(SYS_futex, &wakeup->is_signalled, FUTEX_WAIT_BITSET_PRIVATE, 0, &until, NULL, FUTEX_BITSET_MATCH_ANY);
    }
    return true;
}
