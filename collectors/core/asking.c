#include "collectors/core/asking.h"

#include "collectors/core/clock.h"

#include <limits.h>
#include <sys/socket.h>
#include <unistd.h>

/* A framework may take long to start its profiler, and longer to write its file. */
enum { START_WAIT_S = 30, STOP_WAIT_S = 600 };

/* The job has a working folder of its own. */
static void write_request(xp_settings *request, const xp_options *options) {
    xp_settings_add(request, "capture", "");
    for (xp_option_id id = 0; id < XP_OPTION_COUNT; id++)
        if (id != XP_OPTION_LOGDIR) xp_options_pass_on(options, id, request);
    const char *logdir = xp_option_text(options, XP_OPTION_LOGDIR);
    char folder[PATH_MAX];
    xp_buffer path = {0};
    if (*logdir != '/' && getcwd(folder, sizeof folder)) xp_buffer_printf(&path, "%s/", folder);
    xp_buffer_puts(&path, logdir);
    xp_settings_add(request, "logdir", xp_buffer_string(&path));
    request->bytes.failed |= path.failed;
    xp_buffer_free(&path);
}

static bool hear_reply(xp_asking *asking, int64_t wait_s, bool may_have_ended, xp_error *err) {
    int64_t until_ns = xp_clock_ns(CLOCK_MONOTONIC) + wait_s * XP_NS_PER_S;
    xp_settings reply = {0};
    bool heard = xp_control_receive(asking->socket, until_ns, &reply),
         ok = heard && strcmp(reply.list[0], "folder") == 0;
    bool is_late = xp_clock_ns(CLOCK_MONOTONIC) + XP_NS_PER_S > until_ns;
    if (ok && !asking->folder.size) xp_buffer_puts(&asking->folder, reply.list[1]);
    if (!ok && heard) xp_error_set(err, XP_IO, "process %d: %s", asking->pid, reply.list[1]);
    if (!heard)
        xp_error_set(err, XP_IO, "process %d %s", asking->pid,
                     is_late ? "does not answer; is it stopped?" : "has ended");
    xp_settings_free(&reply);
    return ok || (!heard && !is_late && may_have_ended);
}

bool xp_ask_start(xp_asking *asking, pid_t pid, const xp_options *options, xp_error *err) {
    *asking = (xp_asking){.pid = pid, .socket = xp_control_connect(pid, err)};
    if (asking->socket < 0) return false;
    xp_settings request = {0};
    write_request(&request, options);
    bool ok = (xp_control_send(asking->socket, &request) || xp_fail_errno(err, "cannot reach process %d", pid)) &&
              hear_reply(asking, START_WAIT_S, false, err);
    xp_settings_free(&request);
    if (!ok) close(asking->socket);
    return ok;
}

bool xp_ask_stop(xp_asking *asking, xp_error *err) {
    shutdown(asking->socket, SHUT_WR);
    bool ok = hear_reply(asking, STOP_WAIT_S, true, err);
    close(asking->socket);
    return ok;
}
