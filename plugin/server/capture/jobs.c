/* jobs.c: captures through the collector's socket. */
#include "collectors/control/client.h"
#include "collectors/output/recovery.h"
#include "collectors/sources/proc_files.h"
#include "server/capture/capture.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* The program, and its script if it has one. The other arguments may hold secrets. */
static void describe(xp_buffer *out, pid_t pid) {
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d", pid);
    xp_buffer scratch = {0};
    xp_text words = xp_file_read(&scratch, folder, "cmdline"),
            program = xp_text_after_last(xp_text_cut(&words, '\0'), "/");
    xp_buffer_append(out, program.data, program.size);
    while (words.size) {
        xp_text word = xp_text_cut(&words, '\0');
        if (!xp_text_ends(word, ".py")) continue;
        xp_buffer_printf(out, " %.*s", XP_TEXT_ARG(xp_text_after_last(word, "/")));
        break;
    }
    xp_buffer_free(&scratch);
}

static int ascending(const void *left, const void *right) {
    return XP_ORDER(*(const pid_t *)left, *(const pid_t *)right);
}

bool xp_answer_jobs(xp_request *request, xp_error *err) {
    (void)err;
    xp_pids pids = {0};
    xp_control_list(&pids);
    xp_vec_sort(&pids, ascending);
    xp_json_open(&request->body, '[');
    for (size_t i = 0; i < pids.count; i++) {
        xp_buffer name = {0};
        describe(&name, pids.items[i]);
        if (name.size && pids.items[i] != getpid()) {
            xp_json_open(&request->body, '{');
            xp_json_member(&request->body, "pid", integer, pids.items[i]);
            xp_json_member(&request->body, "name", string, xp_buffer_string(&name));
            xp_buffer_putc(&request->body, '}');
        }
        xp_buffer_free(&name);
    }
    xp_buffer_putc(&request->body, ']');
    free(pids.items);
    return true;
}

static bool capture(const xp_request *request, pid_t pid, double seconds, const xp_new_run *run, xp_error *err) {
    const char *given[] = {"logdir", run->root->path,
                           "run",    run->name,
                           "flight", "0",
                           "level",  xp_parameter(request, "level"),
                           "mode",   xp_parameter(request, "mode"),
                           NULL};
    xp_options options;
    xp_control_client client = {0};
    bool ok = xp_options_read(&options, given, err);
    if (ok) ok = xp_control_client_start(&client, pid, &options, err);
    if (ok) poll(&(struct pollfd){client.socket, POLLIN, 0}, 1, (int)(seconds * 1000));
    if (ok) ok = xp_control_client_stop(&client, err);
    if (ok) ok = xp_recover_partial_files(run->output.folder, err);
    xp_buffer_free(&client.folder);
    xp_options_free(&options);
    return ok;
}

bool xp_answer_capture(xp_request *request, xp_error *err) {
    int64_t pid = 0;
    double seconds = 0;
    if (!xp_integer_parameter(request, "pid", &pid, err)) return false;
    if (!xp_real_parameter(request, "seconds", &seconds, err)) return false;
    if (pid <= 0 || pid > INT32_MAX) return xp_fail(err, XP_INVALID, "pid should be a process id");
    if (!(seconds > 0 && seconds <= XP_LONGEST_CAPTURE_S))
        return xp_fail(err, XP_INVALID, "a capture lasts from a moment to %d seconds", XP_LONGEST_CAPTURE_S);
    xp_new_run run;
    if (!xp_new_run_make(&run, request->logdir, err)) return false;
    if (!capture(request, (pid_t)pid, seconds, &run, err)) {
        rmdir(run.output.folder);
        return false;
    }
    xp_json_open(&request->body, '{');
    xp_new_run_write_name(&run, &request->body);
    xp_buffer_putc(&request->body, '}');
    return true;
}
