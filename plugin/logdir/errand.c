#include "logdir/errand.h"

#include "base/python.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

/* Errands write their line of progress over this file's start. */
static int board = -1;
static pthread_once_t board_once = PTHREAD_ONCE_INIT;

static void make_board(void) { board = memfd_create("progress", MFD_CLOEXEC); }

static int board_fd(void) {
    pthread_once(&board_once, make_board);
    return board;
}

void xp_errand_progress(xp_buffer *out) {
    char line[512] = "";
    if (pread(board_fd(), line, sizeof line - 1, 0) > 0) xp_buffer_puts(out, line);
}

FILE *xp_request_file(xp_error *err) {
    int fd = xp_open_scratch();
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w+");
    if (file) return file;
    xp_error_set_errno(err, "no temporary file can be made (set $TMPDIR)");
    if (fd >= 0) close(fd);
    return NULL;
}

void xp_put_field(FILE *request, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vfprintf(request, format, args);
    va_end(args);
    fputc('\0', request);
}

/* Its first byte says whether the rest is a reply or a refusal. */
static bool check_reply(const xp_input *reply, xp_error *err) {
    char start[sizeof err->message] = "";
    return xp_input_read(reply, 0, start, reply->size < sizeof start ? reply->size : sizeof start - 1, err) &&
           (*start == '=' || xp_fail(err, XP_IO, "%s", start + XP_REPLY_START));
}

bool xp_errand_run_to_file(const xp_errand *errand, xp_input *reply, xp_error *err) {
    if (fflush(errand->request) || ferror(errand->request)) return xp_fail_errno(err, "cannot write a temporary file");
    const int fds[] = {fileno(errand->request), xp_open_scratch(), board_fd(), STDERR_FILENO};
    if (fds[1] < 0) return xp_fail_errno(err, "no temporary file can be made (set $TMPDIR)");
    size_t count = errand->is_quiet || fds[2] < 0 ? 2 : isatty(STDERR_FILENO) ? 4 : 3;
    bool ok = xp_run_python(errand->module, errand->extra, fds, count, err) && xp_input_adopt(reply, fds[1], err) &&
              check_reply(reply, err);
    if (count > 2) (void)!ftruncate(fds[2], 0);
    if (!ok) close(fds[1]);
    return ok;
}

bool xp_errand_run(const xp_errand *errand, xp_buffer *reply, xp_error *err) {
    xp_input file;
    if (!xp_errand_run_to_file(errand, &file, err)) return false;
    size_t size = file.size - XP_REPLY_START;
    char *fields = size ? xp_buffer_extend(reply, size) : NULL;
    bool ok = !size || (fields ? xp_input_read(&file, XP_REPLY_START, fields, size, err) : xp_fail_memory(err));
    xp_input_close(&file);
    return ok;
}
