/* load_fork_exit.c: what the collector does by itself when it is loaded, after a fork and at the process's end. */
#include "base/sanitizer.h"
#include "collectors/buffer/clock.h"
#include "collectors/buffer/log.h"
#include "collectors/control/child_processes.h"
#include "collectors/control/listener.h"
#include "collectors/session/capture.h"
#include "collectors/session/console.h"
#include "collectors/session/run_names.h"
#include "collectors/session/thread.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#define AUTOSTART "XPLAINER_AUTOSTART"
#define BEGAN "_XPLAINER_BEGAN" /* when the first autostarted process did, in Unix nanoseconds */

static xp_capture *_Atomic autostarted;
static _Atomic pid_t autostarted_pid;

/* The first process settles what its descendants must agree on: the run, and what the delay counts from. */
static bool settle_for_children(xp_error *err) {
    xp_options options;
    bool ok = xp_options_read(&options, NULL, err);
    char text[2 * PATH_MAX], folder[PATH_MAX];
    if (ok && !*xp_option_text(&options, XP_OPTION_RUN)) {
        xp_run_choose(&options, text);
        setenv(xp_option_variable(XP_OPTION_RUN).text, text, true);
    }
    if (ok && *xp_option_text(&options, XP_OPTION_LOGDIR) != '/' && getcwd(folder, sizeof folder)) {
        snprintf(text, sizeof text, "%s/%s", folder, xp_option_text(&options, XP_OPTION_LOGDIR));
        setenv(xp_option_variable(XP_OPTION_LOGDIR).text, text, true);
    }
    snprintf(text, sizeof text, "%" PRId64, xp_clock_ns(CLOCK_REALTIME));
    setenv(BEGAN, text, true);
    if (!ok || !options.number[XP_OPTION_CHILDREN]) setenv(AUTOSTART, "0", true);
    xp_options_free(&options);
    return ok;
}

static int64_t began_monotonic_ns(void) {
    const char *text = getenv(BEGAN);
    int64_t now_ns = xp_clock_ns(CLOCK_REALTIME), began_ns;
    if (!text || !xp_text_to_i64(xp_text_of(text), &began_ns) || began_ns < 0 || began_ns > now_ns) began_ns = now_ns;
    return xp_clock_ns(CLOCK_MONOTONIC) - (now_ns - began_ns);
}

static void autostart(void) {
    if (!xp_switch_is_on(AUTOSTART, false) || atomic_exchange(&autostarted_pid, getpid()) == getpid()) return;
    if (!xp_can_hide_from_sanitizer()) {
        xp_console_print(
            "xplainer: not capturing a program that is linked with -static-libtsan, which would report races "
            "that are not there. Link it without that flag.");
        return;
    }
    xp_error err;
    autostarted = NULL;
    if (getenv(BEGAN) || settle_for_children(&err))
        autostarted = xp_capture_new(NULL, XP_BY_AUTOSTART, began_monotonic_ns(), &err);
    if (!autostarted) xp_console_print("xplainer: not capturing: %s", err.message);
}

void xp_process_forked(void) {
    bool was_ours = xp_own_writer.is_ours;
    xp_own_writer.is_ours = true;
    autostart();
    if (xp_switch_is_on("XPLAINER_LISTEN", true) && xp_listener_start()) xp_register_with_ancestors();
    xp_own_writer.is_ours = was_ours;
}

/* Python ends a thread that outlives it by pthread_exit, which aborts if it cannot load the unwinder. By then the job
 * may have no descriptor to spare. */
void xp_process_adopt_thread(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    xp_own_writer.is_ours = true;
    dlopen("libgcc_s.so.1", RTLD_LAZY);
}

void xp_process_ending(void) {
    xp_listener_hide();
    xp_captures_close(true);
}

bool xp_process_leaving(bool for_exec) {
    if (!for_exec) xp_listener_hide();
    pid_t own = getpid(); /* after vfork, all this is the parent's */
    xp_capture *capture = autostarted;
    if (!capture || !atomic_compare_exchange_strong(&autostarted_pid, &own, 0)) return false;
    bool was_ours = xp_own_writer.is_ours;
    xp_own_writer.is_ours = true;
    xp_capture_abandon(capture, for_exec);
    xp_own_writer.is_ours = was_ours;
    return true;
}

/* After the main thread's pthread_exit, a process ends with its last thread, and ours would keep it for ever. */
static pthread_key_t main_thread_exit;
static bool has_key;

static void end_with_last_thread(void *unused) {
    (void)unused;
    while (!xp_tasks_outlive_job()) nanosleep(&(struct timespec){0, 20 * XP_NS_PER_MS}, NULL);
    exit(0);
}

static void when_main_thread_ends(void *unused) { xp_task_start(NULL, "xplainer last", end_with_last_thread, unused); }

static void watch_main_thread(void) {
    if (has_key && syscall(SYS_gettid) == getpid()) pthread_setspecific(main_thread_exit, &main_thread_exit);
}

static void reset_in_child(void) {
    autostarted = NULL;
    xp_tasks_reset_in_child();
    watch_main_thread();
    xp_captures_reset_in_child();
    xp_listener_reset_in_child();
}

__attribute__((constructor)) static void when_loaded(void) {
    has_key = pthread_key_create(&main_thread_exit, when_main_thread_ends) == 0;
    watch_main_thread();
    pthread_atfork(NULL, NULL, reset_in_child);
    xp_process_forked();
}

/* An observer's interpreter is gone by now. */
__attribute__((destructor)) static void at_exit(void) {
    xp_observe(NULL);
    xp_listener_hide();
    xp_captures_close(false);
}
