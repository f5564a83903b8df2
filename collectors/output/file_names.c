#include "collectors/output/file_names.h"

#include "collectors/buffer/clock.h"
#include "collectors/session/host_and_rank.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_folders(const char *folder, xp_error *err) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/", folder) >= (int)sizeof path)
        return xp_fail(err, XP_INVALID, "the logdir's path is too long");
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
            return xp_fail_errno(err, "cannot create %s", path);
    }
    return access(path, W_OK | X_OK) == 0 || xp_fail_errno(err, "cannot write to %s", folder);
}

bool xp_output_prepare(xp_output *output, const char *logdir, const char *run, xp_error *err) {
    if (strstr(logdir, "://"))
        return xp_fail(err, XP_INVALID, "%s: a job writes to a local folder; `xplainer capture --logdir URL` uploads",
                       logdir);
    xp_job_host(output->host, HOST_NAME_MAX + 1);
    size_t length = strlen(output->host);
    int64_t rank = xp_job_rank();
    if (rank >= 0) snprintf(output->host + length, sizeof output->host - length, "_r%" PRId64, rank);

    xp_file_path path = run ? xp_output_run_folder(logdir, run) : (xp_file_path){""};
    const char *folder = run ? path.text : logdir;
    if (!make_folders(folder, err)) return false;
    return realpath(folder, output->folder) || xp_fail_errno(err, "cannot find %s", folder);
}

xp_file_path xp_output_run_folder(const char *logdir, const char *run) {
    xp_file_path path;
    snprintf(path.text, sizeof path.text, "%s/plugins/profile/%s", logdir, run);
    return path;
}

xp_file_path xp_output_partial(const xp_output *output, unsigned part) {
    char number[16] = "";
    if (part > 1) snprintf(number, sizeof number, "_part%u", part);
    xp_file_path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s.xplane.pb" XP_PARTIAL_SUFFIX, output->folder, output->stem, number);
    return path;
}

static xp_file_path with_suffix(const char *partial, const char *suffix) {
    xp_file_path path;
    snprintf(path.text, sizeof path.text, "%.*s%s", (int)(strlen(partial) - strlen(XP_PARTIAL_SUFFIX)), partial,
             suffix);
    return path;
}

xp_file_path xp_output_finished(const char *partial) { return with_suffix(partial, ""); }

static void name_stem(xp_output *output, unsigned attempt) {
    if (!attempt) snprintf(output->stem, sizeof output->stem, "%s", output->host);
    else if (attempt == 1) snprintf(output->stem, sizeof output->stem, "%s_p%d", output->host, getpid());
    else snprintf(output->stem, sizeof output->stem, "%s_p%d_%u", output->host, getpid(), attempt);
}

/* A partial file is removed only once the finished one exists, so a name is never free in between. */
bool xp_output_claim(xp_output *output, xp_stems stems, xp_error *err) {
    if (!make_folders(output->folder, err)) return false;
    for (unsigned attempt = !(stems & XP_HOST_ALONE); !attempt || stems & XP_HOST_AND_PID; attempt++) {
        name_stem(output, attempt);
        xp_file_path partial = xp_output_partial(output, 1), finished = xp_output_finished(partial.text);
        if (access(finished.text, F_OK) == 0) continue;
        int file = open(partial.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file < 0 && errno == EEXIST) continue;
        if (file < 0) return xp_fail_errno(err, "cannot create %s", partial.text);
        close(file);
        if (access(finished.text, F_OK) != 0) return true;
        unlink(partial.text);
    }
    return xp_fail(err, XP_LIMIT, "%s has a file of this host already", output->folder);
}

static bool write_all(int file, xp_text bytes) {
    while (bytes.size) {
        ssize_t written = TEMP_FAILURE_RETRY(write(file, bytes.data, bytes.size));
        if (written <= 0) return false;
        bytes = xp_text_from(bytes, (size_t)written);
    }
    return true;
}

/* Opens the file each time: a descriptor that we kept could be closed, and its number reused, by the job. */
bool xp_output_append(const xp_output *output, unsigned part, xp_text bytes, uint64_t *size, xp_error *err) {
    enum { FLAGS = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC };
    xp_file_path path = xp_output_partial(output, part);
    int file = open(path.text, FLAGS, 0666);
    if (file < 0 && errno == ENOENT) { /* some jobs clear their logdir as they go */
        if (!make_folders(output->folder, err)) return false;
        file = open(path.text, FLAGS, 0666);
    }
    if (file < 0) return xp_fail_errno(err, "cannot write %s", path.text);
    off_t before = lseek(file, 0, SEEK_END);
    bool ok = (before >= 0 && write_all(file, bytes)) || xp_fail_errno(err, "cannot write %s", path.text);
    if (ok) *size = (uint64_t)before + bytes.size;
    else if (before >= 0 && ftruncate(file, before) != 0) xp_error_set_errno(err, "cannot mend %s", path.text);
    return (close(file) == 0 || xp_fail_errno(err, "cannot write %s", path.text)) && ok;
}

bool xp_output_merge(const char *partial, const xp_fragments *fragments, xp_error *err) {
    xp_file_path finished = xp_output_finished(partial), draft = with_suffix(partial, XP_MERGING_SUFFIX);
    int file = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0) return xp_fail_errno(err, "cannot create %s", draft.text);
    bool ok = xp_fragments_merge(fragments, file, err);
    ok = (close(file) == 0 || xp_fail_errno(err, "cannot write it")) && ok;
    ok = ok && (rename(draft.text, finished.text) == 0 || xp_fail_errno(err, "cannot name it"));
    unlink(ok ? partial : draft.text);
    return ok || xp_context(err, "%s", finished.text);
}

xp_fragment_file xp_output_open(const char *partial) {
    int file = open(partial, O_RDONLY | O_CLOEXEC);
    off_t size = file < 0 ? 0 : lseek(file, 0, SEEK_END);
    return (xp_fragment_file){file, size < 0 ? 0 : (uint64_t)size};
}

bool xp_output_finish(const char *partial, bool goes_on, xp_error *err) {
    xp_fragment_file file = xp_output_open(partial);
    if (file.fd < 0) return xp_fail_errno(err, "cannot read %s", partial);
    bool ok = xp_output_merge(partial, &(xp_fragments){&file, 1, goes_on, INT64_MIN}, err);
    close(file.fd);
    return ok;
}

static const char *after_host(const char *name, const char *host) {
    if (!xp_text_starts(xp_text_of(name), host)) return NULL;
    const char *rest = name + strlen(host);
    return *rest == '_' || xp_text_starts(xp_text_of(rest), ".xplane.pb") ? rest : NULL;
}

void xp_output_visit(const char *folder, void (*visit)(void *context, const xp_run_file *file), void *context) {
    char host[HOST_NAME_MAX + 1];
    xp_job_host(host, sizeof host);
    DIR *entries = opendir(folder);
    if (!entries) return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        xp_file_path path;
        snprintf(path.text, sizeof path.text, "%s/%s", folder, entry->d_name);
        visit(context, &(xp_run_file){path.text, entry->d_name, after_host(entry->d_name, host)});
    }
    closedir(entries);
}

xp_file_status xp_output_status(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return (xp_file_status){0};
    return (xp_file_status){(uint64_t)status.st_size, status.st_mtim.tv_sec * XP_NS_PER_S + status.st_mtim.tv_nsec};
}
