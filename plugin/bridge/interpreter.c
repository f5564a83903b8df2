#include "bridge/interpreter.h"

#include "base/memory_cap.h"
#include "base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NUMBER_SIZE = 12, LONGEST_LINE = 800 };

static bool find_interpreter(char path[static PATH_MAX]) {
    static const char name[] = "python3";
    ssize_t size = readlink("/proc/self/exe", path, PATH_MAX - sizeof name);
    char *slash = size > 0 ? memrchr(path, '/', (size_t)size) : NULL;
    if (slash) memcpy(slash + 1, name, sizeof name);
    return slash && access(path, X_OK) == 0;
}

/* Returns an errno. The copies of `fds` start at `first`, above them all, so that none overwrites another. */
static int spawn(char *const *argv, const int *fds, size_t count, int first, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none); /* the server blocks Ctrl-C in its threads */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int status = 0;
    for (size_t i = 0; !status && i < count; i++)
        status = posix_spawn_file_actions_adddup2(&actions, fds[i], first + (int)i);
    if (!status) status = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!status) status = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    if (!status) status = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!status) status = posix_spawn(child, argv[0], &actions, &attributes, argv, environ);
    if (!status) xp_uncap_memory(*child);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

static bool start(const char *python, const char *module, const int *fds, size_t count, int output, pid_t *child,
                  xp_error *err) {
    const char *const fixed[] = {python, "-I", "-m", module};
    int first = output + 1;
    for (size_t i = 0; i < count; i++) first = XP_MAX(first, fds[i] + 1);
    char **argv = (char **)calloc(XP_COUNT(fixed) + count + 1, sizeof *argv), *numbers = calloc(count + 1, NUMBER_SIZE);
    if (argv && numbers) {
        memcpy((void *)argv, (const void *)fixed, sizeof fixed);
        for (size_t i = 0; i < count; i++)
            snprintf(argv[XP_COUNT(fixed) + i] = numbers + i * NUMBER_SIZE, NUMBER_SIZE, "%d", first + (int)i);
    }
    int status = argv && numbers ? spawn(argv, fds, count, first, output, child) : ENOMEM;
    free((void *)argv);
    free(numbers);
    errno = status;
    return !status || xp_fail_errno(err, "cannot run %s", python);
}

/* Reads to the end, keeping the start of the last line that has any text. */
static void read_last_line(int fd, char line[static LONGEST_LINE]) {
    char block[4096];
    size_t size = 0;
    for (ssize_t got; (got = read(fd, block, sizeof block)) > 0 || (got < 0 && errno == EINTR);)
        for (ssize_t i = 0; i < got; i++) {
            if (block[i] == '\n') size = 0;
            else if (size < LONGEST_LINE - 1) {
                line[size++] = block[i];
                line[size] = '\0';
            }
        }
}

bool xp_run_python(const char *module, const char *extra, const int *fds, size_t count, xp_error *err) {
    char python[PATH_MAX], line[LONGEST_LINE] = "";
    if (!find_interpreter(python))
        return xp_fail(err, XP_NOT_FOUND,
                       "needs Python, and none is installed beside this program; in a virtual environment, run "
                       "`pip install 'xplainer[%s]'`",
                       extra);
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC)) return xp_fail_errno(err, "cannot run %s", python);
    pid_t child = 0;
    bool started = start(python, module, fds, count, ends[1], &child, err);
    close(ends[1]);
    if (started) read_last_line(ends[0], line);
    close(ends[0]);
    while (started && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    if (!started || !status) return started;
    if (WIFSIGNALED(status)) return xp_fail(err, XP_IO, "%s was ended by signal %d", python, WTERMSIG(status));
    const char *missing = strstr(line, "No module named");
    if (!missing) return xp_fail(err, XP_IO, "%s failed: %s", python, line);
    int size = (int)strcspn(missing, ")"); /* Python may have put it in parentheses of its own */
    return xp_fail(err, XP_NOT_FOUND, "needs a Python package (%.*s); run `%s -m pip install 'xplainer[%s]'`", size,
                   missing, python, extra);
}

bool xp_become_python(const char *module, const char *argument, xp_error *err) {
    char python[PATH_MAX];
    xp_uncap_memory(0);
    if (find_interpreter(python)) execl(python, python, "-I", "-m", module, argument, (char *)NULL);
    return xp_fail_errno(err, "cannot run the Python that is installed beside this program");
}
