#include "bridge/python_helper.h"

#include "bridge/interpreter.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

/* Helpers write their line of progress over this file's start. */
static int progress_file = -1;
static pthread_once_t progress_file_once = PTHREAD_ONCE_INIT;

static void make_progress_file(void) { progress_file = memfd_create("progress", MFD_CLOEXEC); }

static int board_fd(void) {
    pthread_once(&progress_file_once, make_progress_file);
    return progress_file;
}

void xp_helper_progress(xp_buffer *out) {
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

bool xp_helper_run_to_file(const xp_helper *helper, xp_input *reply, xp_error *err) {
    if (fflush(helper->request) || ferror(helper->request)) return xp_fail_errno(err, "cannot write a temporary file");
    const int fds[] = {fileno(helper->request), xp_open_scratch(), board_fd(), STDERR_FILENO};
    if (fds[1] < 0) return xp_fail_errno(err, "no temporary file can be made (set $TMPDIR)");
    size_t count = helper->is_quiet || fds[2] < 0 ? 2 : isatty(STDERR_FILENO) ? 4 : 3;
    bool ok = xp_run_python(helper->module, helper->extra, fds, count, err) && xp_input_adopt(reply, fds[1], err) &&
              check_reply(reply, err);
    if (count > 2) (void)!ftruncate(fds[2], 0);
    if (!ok) close(fds[1]);
    return ok;
}

bool xp_helper_run(const xp_helper *helper, xp_buffer *reply, xp_error *err) {
    xp_input file;
    if (!xp_helper_run_to_file(helper, &file, err)) return false;
    size_t size = file.size - XP_REPLY_START;
    char *fields = size ? xp_buffer_extend(reply, size) : NULL;
    bool ok = !size || (fields ? xp_input_read(&file, XP_REPLY_START, fields, size, err) : xp_fail_memory(err));
    xp_input_close(&file);
    return ok;
}
