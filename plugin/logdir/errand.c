#include "logdir/errand.h"

#include "base/python.h"
#include "formats/input.h"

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

/* Its first byte says whether the rest is fields or a refusal. */
static bool read_reply(const xp_input *input, xp_buffer *reply, xp_error *err) {
    char start[sizeof err->message] = "";
    if (!xp_input_read(input, 0, start, input->size < sizeof start ? input->size : sizeof start - 1, err)) return false;
    if (*start != '=') return xp_fail(err, XP_IO, "%s", start + 1);
    if (input->size == 1) return true;
    char *fields = xp_buffer_extend(reply, input->size - 1);
    return fields ? xp_input_read(input, 1, fields, input->size - 1, err) : xp_fail_memory(err);
}

bool xp_errand_run(const xp_errand *errand, xp_buffer *reply, xp_error *err) {
    if (fflush(errand->request) || ferror(errand->request)) return xp_fail_errno(err, "cannot write a temporary file");
    const int fds[] = {fileno(errand->request), xp_open_scratch(), board_fd(), STDERR_FILENO};
    if (fds[1] < 0) return xp_fail_errno(err, "no temporary file can be made (set $TMPDIR)");
    size_t count = errand->is_quiet || fds[2] < 0 ? 2 : isatty(STDERR_FILENO) ? 4 : 3;
    bool ran = xp_run_python(errand->module, errand->extra, fds, count, err);
    if (count > 2) (void)!ftruncate(fds[2], 0);
    if (!ran) return close(fds[1]), false;
    xp_input input;
    bool ok = xp_input_adopt(&input, fds[1], err) && read_reply(&input, reply, err);
    xp_input_close(&input);
    return ok;
}
