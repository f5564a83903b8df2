#include "collectors/python/thread_state.h"

#include "collectors/python/frames.h"
#include "proto/thread_states.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int64_t py_cpu_time_of_thread(int32_t id) {
    enum { OF_THREAD = 4, BY_SCHEDULER = 2 }; /* as the kernel encodes such clocks */
    struct timespec time;
    if (clock_gettime((clockid_t)(~(uint32_t)id << 3 | OF_THREAD | BY_SCHEDULER), &time)) return -1;
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

enum { TEXT_BYTES = 256 };

/* Empty if it cannot be read. */
static void read_task_file(int32_t id, const char *name, char text[TEXT_BYTES]) {
    snprintf(text, TEXT_BYTES, "/proc/self/task/%d/%s", id, name);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, TEXT_BYTES - 1);
    text[XP_MAX(size, 0)] = '\0';
    if (file >= 0) close(file);
}

static int64_t count_after(const char *text, const char *key) {
    const char *at = strstr(text, key);
    return at ? strtoll(at + strlen(key), NULL, 10) : 0;
}

/* A call that copies to or from the page cache never blocks, so it shows only in the bytes that have moved. */
static const char *state_while_running(py_thread_probe *probe, int64_t now_ns) {
    enum { NS_A_BYTE = 10 }; /* 100 MB a second */
    char text[TEXT_BYTES];
    read_task_file(probe->id, "io", text);
    py_thread_probe before = *probe;
    *probe = (py_thread_probe){probe->id, count_after(text, "rchar:"), count_after(text, "wchar:"), now_ns};
    int64_t much = (now_ns - before.counted_ns) / NS_A_BYTE;
    if (probe->written_bytes - before.written_bytes > much) return XP_STATE_WRITING;
    return probe->read_bytes - before.read_bytes > much ? XP_STATE_READING : XP_STATE_RUNNING;
}

/* /proc/self has the job's descriptors, though this thread has its own. */
static const char *state_on_descriptor(uint64_t descriptor, const char *if_file) {
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/self/fd/%d", (int)descriptor);
    bool is_stream = !stat(path, &status) && (S_ISSOCK(status.st_mode) || S_ISFIFO(status.st_mode));
    return is_stream ? XP_STATE_SOCKET : if_file;
}

/* NULL for a call that tells nothing. */
static const char *state_in_call(long call, uint64_t argument) {
    switch (call) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep: return XP_STATE_SLEEPING;
    case SYS_futex: return py_is_gil(argument) ? XP_STATE_GIL : XP_STATE_LOCK;
    case SYS_flock: return XP_STATE_LOCK;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64: return state_on_descriptor(argument, XP_STATE_READING);
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64: return state_on_descriptor(argument, XP_STATE_WRITING);
    case SYS_openat:
    case SYS_newfstatat:
    case SYS_getdents64: return XP_STATE_READING;
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_close:
    case SYS_unlinkat:
    case SYS_ftruncate: return XP_STATE_WRITING;
    case SYS_wait4:
    case SYS_waitid: return XP_STATE_CHILD;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6: return argument ? XP_STATE_SOCKET : XP_STATE_SLEEPING; /* as Python 3.10 sleeps */
#ifdef SYS_poll
    case SYS_poll:
    case SYS_epoll_wait:
#endif
    case SYS_ppoll:
    case SYS_epoll_pwait:
    case SYS_connect:
    case SYS_accept4:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg: return XP_STATE_SOCKET;
    default: return NULL;
    }
}

/* The file holds "running", or the number and arguments of the call in which the thread is blocked. */
const char *py_state_of_thread(py_thread_probe *probe, int64_t now_ns) {
    char text[TEXT_BYTES], *rest;
    read_task_file(probe->id, "syscall", text);
    long call = strtol(text, &rest, 10);
    const char *state = rest == text ? NULL : state_in_call(call, strtoull(rest, NULL, 16));
    return state ? state : state_while_running(probe, now_ns);
}
