#include "server/capture/capture.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

bool xp_new_run_make(xp_new_run *run, xp_logdir *logdir, xp_error *err) {
    size_t count;
    run->root = xp_logdir_roots(logdir, &count);
    struct stat status;
    if (!count || (stat(run->root->path, &status) == 0 && !S_ISDIR(status.st_mode)))
        return xp_fail(err, XP_INVALID, "a capture needs a logdir to go in; open a folder, not a file");
    if (run->root->remote)
        return xp_fail(err, XP_INVALID, "Capture needs a local logdir; `xplainer capture --logdir URL` uploads");
    if (!xp_output_prepare(&run->output, run->root->path, "", err)) return false;

    struct tm local = {0};
    localtime_r(&(time_t){time(NULL)}, &local);
    size_t length = strftime(run->name, sizeof run->name, "%Y_%m_%d_%H_%M_%S", &local),
           runs_length = strlen(run->output.folder);
    for (unsigned number = 2;; number++) {
        snprintf(run->output.folder + runs_length, PATH_MAX - runs_length, "/%s", run->name);
        if (mkdir(run->output.folder, 0777) == 0) return true;
        if (errno != EEXIST || number == 1000) return xp_fail_errno(err, "cannot create %s", run->output.folder);
        snprintf(run->name + length, sizeof run->name - length, "_%u", number);
    }
}

void xp_new_run_write_name(const xp_new_run *run, xp_buffer *json) {
    xp_buffer name = {0};
    xp_buffer_printf(&name, "%s%s%s", run->root->name ? run->root->name : "", run->root->name ? "/" : "", run->name);
    xp_json_member(json, "run", string, xp_buffer_string(&name));
    xp_buffer_free(&name);
}
