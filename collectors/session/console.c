#include "collectors/session/console.h"

#include "collectors/session/thread.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool had_stderr;

/* The priority puts it before the constructor that may start a capture. */
__attribute__((constructor(101))) static void look_for_stderr(void) { had_stderr = fcntl(STDERR_FILENO, F_GETFD) >= 0; }

/* The first way shares the job's offset and works for a socket, but containers often forbid it. */
static int borrow_stderr(void) {
    enum { PIDFD_OPEN_CALL = 434, PIDFD_GETFD_CALL = 438 }; /* newer than the headers that the wheel is built with */
    int process = (int)syscall(PIDFD_OPEN_CALL, getpid(), 0);
    int file = process < 0 ? -1 : (int)syscall(PIDFD_GETFD_CALL, process, STDERR_FILENO, 0);
    if (process >= 0) close(process);
    return file >= 0 ? file : open("/proc/self/fd/2", O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

void xp_console_print(const char *format, ...) {
    if (!had_stderr) return;
    char line[2 * PATH_MAX];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);

    bool borrows = xp_task_has_left_descriptors();
    int file = borrows ? borrow_stderr() : STDERR_FILENO;
    if (file < 0) return;
    dprintf(file, "%s\n", line);
    if (borrows) close(file);
}
