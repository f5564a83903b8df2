/* termination.c: finishes a worker's files when it gets SIGTERM, which is how multiprocessing ends a pool's.
 *
 * A handler in Python would wait for the main thread, which may never come. A thread that needs no GIL does not. */
#include "collectors/sources/python/native.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

enum { LONGEST_DELAY_S = 2 };

static sem_t terminated;
static _Atomic pid_t watched; /* a forked child has the handler, but not the thread */

/* SIGTERM is fatal again by the time this runs. */
static void on_signal(int number) {
    if (watched == getpid()) sem_post(&terminated);
    else raise(number);
}

static void *finish_and_end(void *unused) {
    while (sem_wait(&terminated)) continue;
    timer_t deadline;
    struct sigevent fatal = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM};
    if (timer_create(CLOCK_MONOTONIC, &fatal, &deadline) == 0 &&
        timer_settime(deadline, 0, &(struct itimerspec){.it_value.tv_sec = LONGEST_DELAY_S}, NULL) == 0) {
        py_is_observing = false;
        xp_process_ending();
    }
    kill(getpid(), SIGTERM);
    return unused;
}

static bool start_thread(void) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = sem_init(&terminated, 0, 0) == 0 && pthread_create(&thread, NULL, finish_and_end, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started && pthread_detach(thread) == 0;
}

/* Leaves alone a program that handles or ignores the signal. */
static PyObject *finish_when_terminated(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    struct sigaction now, ours = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    if (watched != getpid() && sigaction(SIGTERM, NULL, &now) == 0 &&
        (now.sa_handler == SIG_DFL || now.sa_handler == on_signal) && start_thread()) {
        watched = getpid();
        sigaction(SIGTERM, &ours, NULL);
    }
    return py_none();
}

bool py_add_termination(PyObject *module) {
    static PyMethodDef functions[] = {{"finish_when_terminated", finish_when_terminated, METH_NOARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}
