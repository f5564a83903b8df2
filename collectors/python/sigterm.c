/* sigterm.c: saves the open window and finishes the files when SIGTERM comes, as it does on preemption, at a
 * timeout, and to a pool's workers. The process then dies of that signal, as it would have.
 *
 * A handler in Python would wait for the main thread, which may never come. A thread that needs no GIL does not. */
#include "collectors/python/native.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

/* Together they are less than the 10 s that Docker waits before it kills. */
enum { WINDOW_WAIT_MS = 7000, FILES_WAIT_S = 2 };

static sem_t signalled;
static _Atomic pid_t watched, terminated; /* a forked child has the handler, but not the thread */
static atomic_bool saves_flight;

/* It stays in place meanwhile: a signal to a process group comes a second time through `xplainer capture`. */
static void on_signal(int number, siginfo_t *sent, void *context) {
    (void)context;
    struct sigaction now;
    sigaction(number, NULL, &now);
    if (now.sa_sigaction != on_signal) return; /* the job's own handler has passed it on, and decides by itself */
    bool is_deadline = terminated && sent->si_code == SI_TIMER;
    if (watched != getpid() || is_deadline) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    terminated = getpid();
    sem_post(&signalled);
}

static void await_window(void) {
    for (int waited_ms = 0; xp_source_window_is_open && waited_ms < WINDOW_WAIT_MS; waited_ms += 10) usleep(10000);
    if (xp_source_window_is_open)
        xp_source_warn(XP_SOURCE_FRAMEWORK, "xplainer: SIGTERM ended the job before a framework could save its ops.");
}

static void *finish_and_end(void *unused) {
    xp_process_adopt_thread();
    while (sem_wait(&signalled)) continue;
    await_window();
    timer_t deadline;
    struct sigevent fatal = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM};
    if (timer_create(CLOCK_MONOTONIC, &fatal, &deadline) == 0 &&
        timer_settime(deadline, 0, &(struct itimerspec){.it_value.tv_sec = FILES_WAIT_S}, NULL) == 0) {
        py_is_observing = false;
        if (saves_flight) xp_flight_save("terminated"); /* since ending a flight recorder removes what it holds */
        xp_process_ending();
    }
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGTERM);
    signal(SIGTERM, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(SIGTERM);
    return unused;
}

static bool start_thread(void) {
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = sem_init(&signalled, 0, 0) == 0 && pthread_create(&thread, NULL, finish_and_end, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started && pthread_detach(thread) == 0;
}

/* Leaves alone a program that handles or ignores the signal, as the first process of a container does by default. */
static void catch_signal(void) {
    struct sigaction now, ours = {.sa_sigaction = on_signal, .sa_flags = SA_RESTART | SA_SIGINFO};
    if (getpid() == 1 || sigaction(SIGTERM, NULL, &now) != 0) return;
    if (now.sa_handler != SIG_DFL && now.sa_sigaction != on_signal) return;
    if (watched != getpid() && !start_thread()) return;
    watched = getpid();
    sigaction(SIGTERM, &ours, NULL);
}

static PyObject *finish_when_terminated(PyObject *module, PyObject *flag) {
    (void)module;
    saves_flight = flag == Py_True;
    catch_signal();
    return py_none();
}

static PyObject *is_terminated(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyBool_FromLong(terminated && terminated == getpid());
}

/* A job that has had a handler of its own for a while has put the default back, and not ours. */
static PyObject *set_window_open(PyObject *module, PyObject *flag) {
    (void)module;
    bool is_open = flag == Py_True;
    if (!atomic_exchange(&xp_source_window_is_open, is_open) && is_open) catch_signal();
    return py_none();
}

/* So that the job does no more work, and cannot end with a status of its own. */
static PyObject *await_death(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyEval_SaveThread();
    for (;;) pause();
    return NULL;
}

bool py_add_termination(PyObject *module) {
    static PyMethodDef functions[] = {
        {"finish_when_terminated", finish_when_terminated, METH_O, NULL},
        {"is_terminated", is_terminated, METH_NOARGS, NULL},
        {"set_window_open", set_window_open, METH_O, NULL},
        {"await_death", await_death, METH_NOARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
