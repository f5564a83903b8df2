#include "bridge/python_helper.h"

#include "bridge/interpreter.h"

#include "base/vec.h"
#include "codec/input_file.h"
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

/* Helpers write their line of progress over this file's start. */
static int progress_file = -1;
static pthread_once_t progress_file_once = PTHREAD_ONCE_INIT;

static void make_progress_file(void) { progress_file = memfd_create("progress", MFD_CLOEXEC); }

static int progress_fd(void) {
    pthread_once(&progress_file_once, make_progress_file);
    return progress_file;
}

void xp_helper_progress(xp_buffer *out) {
    char line[512] = "";
    if (pread(progress_fd(), line, sizeof line - 1, 0) > 0) xp_buffer_puts(out, line);
}

static bool write_request(const cJSON *request, xp_input *file, xp_error *err) {
    char *text = cJSON_PrintUnformatted(request);
    bool ok = xp_document_check(err);
    if (ok) ok = xp_input_append(file, text, strlen(text), err);
    cJSON_free(text);
    return ok;
}

static cJSON *read_result(xp_input *file, xp_error *err) {
    xp_buffer text = {0};
    bool ok = xp_input_adopt(file, file->fd, err);
    char *bytes = ok ? xp_buffer_extend(&text, file->size) : NULL;
    if (bytes) ok = xp_input_read(file, 0, bytes, file->size, err);
    cJSON *reply = ok ? xp_document_parse(&text, err) : NULL;
    cJSON *result = cJSON_DetachItemFromObjectCaseSensitive(reply, "result");
    if (reply && !result) xp_error_set(err, XP_IO, "%s", xp_member_string(reply, "error"));
    cJSON_Delete(reply);
    xp_buffer_free(&text);
    return result;
}

/* The module's descriptors are the request, the reply, the helper's files, and where to show progress. */
static cJSON *exchange(const xp_helper *helper, int request, xp_input *reply, xp_error *err) {
    int *fds = calloc(helper->file_count + 4, sizeof *fds);
    size_t fd_count = 0;
    if (!fds) {
        xp_error_set(err, XP_NO_MEMORY, "out of memory");
        return NULL;
    }
    fds[fd_count++] = request;
    fds[fd_count++] = reply->fd;
    for (size_t i = 0; i < helper->file_count; i++) fds[fd_count++] = helper->files[i];
    bool shows_progress = !helper->is_quiet && progress_fd() >= 0;
    if (shows_progress) fds[fd_count++] = progress_fd();
    if (shows_progress && isatty(STDERR_FILENO)) fds[fd_count++] = STDERR_FILENO;
    bool ok = xp_run_python(helper->module, helper->extra, fds, fd_count, err);
    if (shows_progress) (void)!ftruncate(progress_fd(), 0);
    free(fds);
    return ok ? read_result(reply, err) : NULL;
}

cJSON *xp_helper_run(const xp_helper *helper, cJSON *request, xp_error *err) {
    xp_input request_file = {.fd = -1}, reply_file = {.fd = -1};
    cJSON_AddNumberToObject(request, "file_count", (double)helper->file_count);
    bool ok = xp_input_new_scratch(&request_file, err);
    if (ok) ok = xp_input_new_scratch(&reply_file, err);
    if (ok) ok = write_request(request, &request_file, err);
    cJSON_Delete(request);
    cJSON *result = ok ? exchange(helper, request_file.fd, &reply_file, err) : NULL;
    xp_input_close(&request_file);
    xp_input_close(&reply_file);
    return result;
}

bool xp_helper_do(const xp_helper *helper, cJSON *request, xp_error *err) {
    cJSON *result = xp_helper_run(helper, request, err);
    bool ok = result;
    cJSON_Delete(result);
    return ok;
}
