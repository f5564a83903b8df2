/* slow_calls.c: times the C library's calls that may wait, and records the slow ones. */
#undef _FORTIFY_SOURCE /* which would define some of them inline */

#include "base/sanitizer.h"
#include "collectors/preload/real_functions.h"
#include "collectors/sources/source_api.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    uint64_t ticks; /* 0 if the call is not timed */
    int64_t ns;
} moment;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline moment before(void) {
    return xp_source_is_enabled(XP_SOURCE_OSRT) && !xp_preload_depth ? (moment){xp_source_ticks(), now_ns()}
                                                                     : (moment){0};
}

enum { NO_FILE = -1, NO_BYTES = -1 };

/* A signal handler may be the caller, which rules out printf. */
static void add_file(xp_event call, int file) {
    char link[32] = "/proc/self/fd/", target[256];
    size_t end = sizeof "/proc/self/fd/";
    for (int rest = file; rest >= 10; rest /= 10) end++;
    for (int rest = file; link[end - 1] != '/'; rest /= 10) link[--end] = (char)('0' + rest % 10);
    ssize_t size = readlink(link, target, sizeof target - 1);
    if (size <= 0) return;
    target[size] = '\0';
    xp_arg_string(call, "file", target);
}

static void after(moment start, const char *name, int file, int64_t bytes) {
    if (!start.ticks || now_ns() - start.ns < atomic_load_explicit(&xp_slow_call_ns, memory_order_relaxed)) return;
    int callers_errno = errno;
    xp_preload_depth++;
    xp_source_hold(XP_SMALL_EVENT_BYTES);
    xp_event call = xp_source_since(XP_SOURCE_OSRT, name, start.ticks);
    if (bytes >= 0) xp_arg_int(call, "bytes", bytes);
    if (call && file >= 0) add_file(call, file);
    xp_source_show();
    xp_preload_depth--;
    errno = callers_errno;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */

/* `file` and `bytes` are expressions, which may use `result`. */
#define TIMED(type, name, parameters, arguments, file, bytes)                                                          \
    XP_EXPORT type name parameters {                                                                                   \
        XP_REAL(name);                                                                                                 \
        moment start = before();                                                                                       \
        type result = real_##name arguments;                                                                           \
        after(start, #name, file, bytes);                                                                              \
        return result;                                                                                                 \
    }
#define TRANSFER(name, parameters, arguments) TIMED(ssize_t, name, parameters, arguments, fd, result)
#define ON_FILE(name, parameters, arguments) TIMED(int, name, parameters, arguments, fd, NO_BYTES)
#define WAIT(name, parameters, arguments) TIMED(int, name, parameters, arguments, NO_FILE, NO_BYTES)

/* A free lock, the usual case by far, costs no reading of the clock. ThreadSanitizer must see the job's own call, since
 * it looks for no deadlock in an attempt. */
#define LOCK(name, attempt, type)                                                                                      \
    XP_EXPORT int name(type *lock) {                                                                                   \
        XP_REAL(name);                                                                                                 \
        if (!xp_source_is_enabled(XP_SOURCE_OSRT)) return real_##name(lock);                                           \
        XP_REAL(attempt);                                                                                              \
        int result = xp_has_thread_sanitizer() ? EBUSY : real_##attempt(lock);                                         \
        if (result != EBUSY) return result;                                                                            \
        moment start = before();                                                                                       \
        result = real_##name(lock);                                                                                    \
        after(start, #name, NO_FILE, NO_BYTES);                                                                        \
        return result;                                                                                                 \
    }

#define OPEN(name, parameters, ...)                                                                                    \
    XP_EXPORT int name parameters {                                                                                    \
        XP_REAL(name);                                                                                                 \
        va_list more;                                                                                                  \
        va_start(more, flags);                                                                                         \
        mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(more, mode_t) : 0;                  \
        va_end(more);                                                                                                  \
        moment start = before();                                                                                       \
        int result = real_##name(__VA_ARGS__, flags, mode);                                                            \
        after(start, #name, result, NO_BYTES);                                                                         \
        return result;                                                                                                 \
    }

/* clang-format off */

/* Files */
OPEN(open, (const char *path, int flags, ...), path)
OPEN(open64, (const char *path, int flags, ...), path)
OPEN(openat, (int folder, const char *path, int flags, ...), folder, path)
OPEN(openat64, (int folder, const char *path, int flags, ...), folder, path)
TRANSFER(read, (int fd, void *to, size_t size), (fd, to, size))
TRANSFER(pread, (int fd, void *to, size_t size, off_t at), (fd, to, size, at))
TRANSFER(pread64, (int fd, void *to, size_t size, off64_t at), (fd, to, size, at))
TRANSFER(readv, (int fd, const struct iovec *parts, int count), (fd, parts, count))
TRANSFER(write, (int fd, const void *from, size_t size), (fd, from, size))
TRANSFER(pwrite, (int fd, const void *from, size_t size, off_t at), (fd, from, size, at))
TRANSFER(pwrite64, (int fd, const void *from, size_t size, off64_t at), (fd, from, size, at))
TRANSFER(writev, (int fd, const struct iovec *parts, int count), (fd, parts, count))
ON_FILE(fsync, (int fd), (fd))
ON_FILE(fdatasync, (int fd), (fd))
ON_FILE(flock, (int fd, int operation), (fd, operation))
TIMED(FILE *, fopen, (const char *path, const char *mode), (path, mode), result ? fileno(result) : NO_FILE, NO_BYTES)
TIMED(FILE *, fopen64, (const char *path, const char *mode), (path, mode), result ? fileno(result) : NO_FILE, NO_BYTES)
TIMED(size_t, fread, (void *to, size_t size, size_t count, FILE *file), (to, size, count, file), file->_fileno, (int64_t)(result * size))
TIMED(size_t, fwrite, (const void *from, size_t size, size_t count, FILE *file), (from, size, count, file), file->_fileno, (int64_t)(result * size))

/* Sockets */
ON_FILE(accept, (int fd, __SOCKADDR_ARG peer, socklen_t *size), (fd, peer, size))
ON_FILE(accept4, (int fd, __SOCKADDR_ARG peer, socklen_t *size, int flags), (fd, peer, size, flags))
ON_FILE(connect, (int fd, __CONST_SOCKADDR_ARG peer, socklen_t size), (fd, peer, size))
TRANSFER(recv, (int fd, void *to, size_t size, int flags), (fd, to, size, flags))
TRANSFER(recvfrom, (int fd, void *to, size_t size, int flags, __SOCKADDR_ARG peer, socklen_t *peer_size), (fd, to, size, flags, peer, peer_size))
TRANSFER(recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags))
TRANSFER(send, (int fd, const void *from, size_t size, int flags), (fd, from, size, flags))
TRANSFER(sendto, (int fd, const void *from, size_t size, int flags, __CONST_SOCKADDR_ARG peer, socklen_t peer_size), (fd, from, size, flags, peer, peer_size))
TRANSFER(sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags))
WAIT(getaddrinfo, (const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **found), (host, service, hints, found))
WAIT(poll, (struct pollfd *files, nfds_t count, int ms), (files, count, ms))
WAIT(ppoll, (struct pollfd *files, nfds_t count, const struct timespec *limit, const sigset_t *mask), (files, count, limit, mask))
WAIT(select, (int count, fd_set *in, fd_set *out, fd_set *odd, struct timeval *limit), (count, in, out, odd, limit))
WAIT(epoll_wait, (int set, struct epoll_event *events, int count, int ms), (set, events, count, ms))
WAIT(epoll_pwait, (int set, struct epoll_event *events, int count, int ms, const sigset_t *mask), (set, events, count, ms, mask))

/* Locks */
LOCK(pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_t)
LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_t)
LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_t)
WAIT(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *lock), (condition, lock))
WAIT(pthread_cond_timedwait, (pthread_cond_t *condition, pthread_mutex_t *lock, const struct timespec *until), (condition, lock, until))
WAIT(pthread_barrier_wait, (pthread_barrier_t *barrier), (barrier))
WAIT(pthread_join, (pthread_t thread, void **value), (thread, value))
WAIT(sem_wait, (sem_t *semaphore), (semaphore))
WAIT(sem_timedwait, (sem_t *semaphore, const struct timespec *until), (semaphore, until))
WAIT(waitpid, (pid_t child, int *status, int flags), (child, status, flags))

/* Sleeps */
WAIT(nanosleep, (const struct timespec *length, struct timespec *left), (length, left))
WAIT(clock_nanosleep, (clockid_t clock, int flags, const struct timespec *length, struct timespec *left), (clock, flags, length, left))
WAIT(usleep, (useconds_t length), (length))
TIMED(unsigned, sleep, (unsigned seconds), (seconds), NO_FILE, NO_BYTES)

/* clang-format on */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
