#include "cli/launch.h"

#include "cli/command.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRELOAD "libxplainer_preload.so"
#define COLLECTOR "libxplainer.so.0"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* Looks below the prefix that this program is installed in. */
static bool find_installed(const char *pattern, char found[static PATH_MAX]) {
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) return false;
    xp_buffer whole = {0};
    for (const char *at = program, *end = strrchr(program, '/'); at < end; at++)
        xp_buffer_printf(&whole, "%s%c", strchr("*?[]{},\\", *at) ? "\\" : "", *at);
    xp_buffer_printf(&whole, "/../%s", pattern);
    glob_t matches = {0};
    bool ok = glob(xp_buffer_string(&whole), GLOB_BRACE, NULL, &matches) == 0;
    if (ok) ok = realpath(matches.gl_pathv[0], found);
    globfree(&matches);
    xp_buffer_free(&whole);
    return ok;
}

static bool add_to_variable(const char *name, const char *entry, bool at_front) {
    const char *old = getenv(name);
    xp_buffer list = {0};
    if (old && *old) xp_buffer_printf(&list, "%s:%s", at_front ? entry : old, at_front ? old : entry);
    else xp_buffer_puts(&list, entry);
    bool ok = setenv(name, xp_buffer_string(&list), true) == 0 && !list.failed;
    xp_buffer_free(&list);
    return ok;
}

/* Ours goes first, to stand in front of another malloc; but AddressSanitizer insists on that place. */
static bool preload(char *path) {
    const char *old = getenv("LD_PRELOAD");
    bool at_front = !old || !strstr(old, "asan");
    if (!strchr(path, ' ')) return add_to_variable("LD_PRELOAD", path, at_front);
    *strrchr(path, '/') = '\0'; /* a space parts this variable's entries, and not the other's */
    if (!add_to_variable("LD_PRELOAD", PRELOAD, at_front)) return false;
    return add_to_variable("LD_LIBRARY_PATH", path, false);
}

/* NVTX and CUDA's driver each load one tool when they start. The user's choice of another stands. */
static bool inject_into_nvidia(const char *preload_path) {
    xp_buffer path = {0};
    xp_buffer_printf(&path, "%.*s/" COLLECTOR, (int)(strrchr(preload_path, '/') - preload_path), preload_path);
    bool ok = setenv("NVTX_INJECTION64_PATH", xp_buffer_string(&path), false) == 0 && !path.failed;
    xp_buffer_free(&path);
    return ok;
}

bool xp_arrange_injection(xp_error *err) {
    char path[PATH_MAX];
    if (!find_installed("{lib,lib64,lib/*-linux-gnu}/" PRELOAD, path))
        return xp_fail(err, XP_NOT_FOUND, PRELOAD " is not installed beside this program; install xplainer again");
    if (strchr(path, ':')) return xp_fail(err, XP_INVALID, "%s cannot be preloaded from a path with a colon", path);
    bool ok = inject_into_nvidia(path);
    if (ok) ok = preload(path);
    if (ok) ok = setenv("XPLAINER_AUTOSTART", "1", true) == 0;
    if (ok &&
        find_installed("{lib*/python3*/*-packages,lib*/xplainer/python,lib/*/xplainer/python,python,.}/xplainer/_boot",
                       path)) {
        ok = add_to_variable("PYTHONPATH", path, true);
        if (ok) ok = setenv("_XPLAINER_BOOT", path, true) == 0;
    }
    return ok || xp_fail_memory(err);
}

static int start(char *const *words, const sigset_t *mask, pid_t *child) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    xp_restore_file_limit();
    int failure = posix_spawnp(child, words[0], NULL, &attributes, words, environ);
    xp_allow_many_files();
    posix_spawnattr_destroy(&attributes);
    return failure;
}

int xp_run_program(char *const *words, bool *ran, bool *was_interrupted) {
    static const int signals[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t watched, usual;
    sigemptyset(&watched);
    for (size_t i = 0; i < XP_COUNT(signals); i++) sigaddset(&watched, signals[i]);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no status to wait for */
    sigprocmask(SIG_BLOCK, &watched, &usual);

    pid_t child;
    int failure = start(words, &usual, &child), status = 0;
    *ran = !failure;
    if (failure) xp_print_message("%s: %s", words[0], failure == ENOENT ? "command not found" : strerror(failure));
    while (!failure && waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t sent;
        /* What a terminal sends reaches the command by itself. */
        if (sigwaitinfo(&watched, &sent) > 0 && sent.si_signo != SIGCHLD && sent.si_code <= SI_USER &&
            sent.si_pid != child)
            kill(child, sent.si_signo);
    }
    while (sigtimedwait(&watched, NULL, &(struct timespec){0}) > 0) continue;
    sigprocmask(SIG_SETMASK, &usual, NULL);
    *was_interrupted = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
    if (failure) return failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
