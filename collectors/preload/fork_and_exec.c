/* fork_and_exec.c: follows a process where constructors and destructors do not: through fork, exec and _exit. */
#include "base/sanitizer.h"
#include "collectors/preload/clean_environments.h"
#include "collectors/preload/real_functions.h"
#include "collectors/sources/source_api.h"

#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

static void resume(void) {
    int callers_errno = errno;
    xp_process_forked();
    errno = callers_errno;
}

/* An observer's interpreter is not fit to be called yet. It resumes by itself when it is. A sanitizer hangs or dies if
 * a thread starts in the child of a process with threads, so there we wait for an exec. */
XP_EXPORT pid_t fork(void) {
    XP_REAL(fork);
    pid_t child = real_fork();
    if (child == 0) xp_children_reset_in_child();
    if (child == 0 && !xp_has_sanitizer() && !xp_process_is_observed()) resume();
    return child;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,bugprone-macro-parentheses)
 */

XP_EXPORT void _exit(int status) {
    XP_REAL(_exit);
    xp_warn_of_uncaptured_child();
    xp_process_leaving(false);
    real__exit(status);
    abort();
}

XP_EXPORT void _Exit(int status) { _exit(status); }

#define SPAWN(name)                                                                                                    \
    XP_EXPORT int name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,                      \
                       const posix_spawnattr_t *attributes, char *const words[], char *const variables[]) {            \
        XP_REAL(name);                                                                                                 \
        xp_note_child(words, variables);                                                                               \
        return real_##name(child, path, actions, attributes, words, variables);                                        \
    }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)

/* A search along PATH tries many files that are not there. */
#define EXEC(name, parameters, arguments, environment, may_succeed)                                                    \
    XP_EXPORT int name parameters {                                                                                    \
        XP_REAL(name);                                                                                                 \
        bool is_leaving = may_succeed;                                                                                 \
        if (is_leaving) xp_note_child(words, environment);                                                             \
        bool has_left = is_leaving && xp_process_leaving(true);                                                        \
        int result = real_##name arguments;                                                                            \
        if (has_left) resume();                                                                                        \
        return result;                                                                                                 \
    }

/* clang-format off */
EXEC(execve, (const char *path, char *const words[], char *const variables[]), (path, words, variables), variables, !access(path, X_OK))
EXEC(execv, (const char *path, char *const words[]), (path, words), environ, !access(path, X_OK))
EXEC(execvpe, (const char *name, char *const words[], char *const variables[]), (name, words, variables), variables, true)
EXEC(execvp, (const char *name, char *const words[]), (name, words), environ, true)
EXEC(fexecve, (int file, char *const words[], char *const variables[]), (file, words, variables), variables, true)
/* clang-format on */

/* The C library's own go to the kernel by a way that we do not see. `call` may use `words`, and `rest` after them. */
#define EXEC_LIST(name, call)                                                                                          \
    XP_EXPORT int name(const char *path, const char *first, ...) {                                                     \
        va_list rest;                                                                                                  \
        size_t count = 1;                                                                                              \
        va_start(rest, first);                                                                                         \
        while (va_arg(rest, char *)) count++;                                                                          \
        va_end(rest);                                                                                                  \
        char **words = (char **)__builtin_alloca((count + 1) * sizeof *words); /* it may follow a vfork */             \
        words[0] = (char *)first;                                                                                      \
        va_start(rest, first);                                                                                         \
        for (size_t i = 1; i <= count; i++) words[i] = va_arg(rest, char *);                                           \
        int result = call;                                                                                             \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }

EXEC_LIST(execl, execv(path, words))
EXEC_LIST(execlp, execvp(path, words))
EXEC_LIST(execle, execve(path, words, va_arg(rest, char **)))

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,bugprone-macro-parentheses)
 */
