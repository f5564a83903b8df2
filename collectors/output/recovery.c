#include "collectors/output/recovery.h"

#include "collectors/output/file_names.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXTENSION ".xplane.pb"
#define SUFFIX EXTENSION XP_PARTIAL_SUFFIX

/* The plane "Task Environment" has the writer's pid for its id. 0 if it never wrote one. */
static bool find_writer(const char *path, int64_t *pid, xp_error *err) {
    xp_fragment_file file = xp_output_open(path);
    if (file.fd < 0) return xp_fail_errno(err, "cannot read %s", path);
    xp_fragment_index index = {0};
    bool ok =
        xp_fragments_index(&(xp_fragments){&file, 1, .goes_on = true}, &index, err) || xp_context(err, "%s", path);
    *pid = 0;
    for (size_t i = 0; i < index.planes.count; i++)
        if (xp_text_is(xp_buffer_text(&index.planes.items[i].name), "Task Environment"))
            *pid = index.planes.items[i].id;
    xp_fragment_index_free(&index);
    close(file.fd);
    return ok;
}

bool xp_has_next_part(const char *path) {
    xp_text stem = xp_text_of(path);
    stem.size -= xp_text_after_last(stem, EXTENSION).size + strlen(EXTENSION);
    xp_text number = xp_text_after_last(stem, "_part");
    int64_t part;
    if (xp_text_to_i64(number, &part) && part < INT32_MAX) stem.size -= number.size + strlen("_part");
    else part = 1;
    xp_file_path next;
    snprintf(next.text, sizeof next.text, "%.*s_part%" PRId64 SUFFIX, XP_TEXT_ARG(stem), part + 1);
    return access(next.text, F_OK) == 0 || access(xp_output_finished(next.text).text, F_OK) == 0;
}

static bool has_ended(int64_t pid) { return pid > 0 && pid <= INT32_MAX && kill((pid_t)pid, 0) != 0 && errno == ESRCH; }

bool xp_writer_has_ended(const char *partial) {
    int64_t pid;
    xp_error ignored;
    return find_writer(partial, &pid, &ignored) && has_ended(pid);
}

/* A brief child that a signal ends, as `yes` in `yes | head`, has written nothing. `rest` is its name after the host.
 */
static bool is_abandoned_claim(const char *path, xp_text rest) {
    xp_text numbers = xp_text_after_last(xp_text_head(rest, rest.size - strlen(SUFFIX)), "_p");
    int64_t pid;
    struct stat status;
    if (!xp_text_to_i64(xp_text_cut(&numbers, '_'), &pid)) return false;
    if (!has_ended(pid)) return false;
    if (stat(path, &status) != 0) return false;
    return !status.st_size;
}

static bool finish_if_orphaned(const char *path, xp_error *err) {
    int64_t pid;
    if (!find_writer(path, &pid, err)) return access(path, F_OK) != 0; /* its writer may just have finished it */
    return !has_ended(pid) || xp_output_finish(path, xp_has_next_part(path), err) || access(path, F_OK) != 0;
}

typedef struct {
    bool ok;
    xp_error *err;
} outcome;

static void finish_file(void *context, const xp_run_file *file) {
    outcome *result = context;
    if (!file->after_host || !xp_text_ends(xp_text_of(file->after_host), SUFFIX)) return;
    if (is_abandoned_claim(file->path, xp_text_of(file->after_host))) unlink(file->path);
    else result->ok &= finish_if_orphaned(file->path, result->err);
}

bool xp_recover_partial_files(const char *folder, xp_error *err) {
    outcome result = {true, err};
    xp_output_visit(folder, finish_file, &result);
    return result.ok;
}
