#include "collectors/control/client.h"

#include "collectors/buffer/clock.h"

#include <limits.h>
#include <sys/socket.h>
#include <unistd.h>

/* A framework may take long to start its profiler, and longer to write its file. */
enum { START_WAIT_S = 30, STOP_WAIT_S = 600 };

/* The job has a working folder of its own. */
static void write_request(xp_option_list *request, const xp_options *options) {
    xp_option_list_add(request, "capture", "");
    for (xp_option_id id = 0; id < XP_OPTION_COUNT; id++)
        if (id != XP_OPTION_LOGDIR) xp_options_pass_on(options, id, request);
    const char *logdir = xp_option_text(options, XP_OPTION_LOGDIR);
    char folder[PATH_MAX];
    xp_buffer path = {0};
    if (*logdir != '/' && getcwd(folder, sizeof folder)) xp_buffer_printf(&path, "%s/", folder);
    xp_buffer_puts(&path, logdir);
    xp_option_list_add(request, "logdir", xp_buffer_string(&path));
    request->bytes.failed |= path.failed;
    xp_buffer_free(&path);
}

static bool receive_reply(xp_control_client *client, int64_t wait_s, bool may_have_ended, xp_error *err) {
    int64_t until_ns = xp_clock_ns(CLOCK_MONOTONIC) + wait_s * XP_NS_PER_S;
    xp_option_list reply = {0};
    bool has_reply = xp_control_receive(client->socket, until_ns, &reply);
    bool ok = has_reply && strcmp(reply.list[0], "folder") == 0;
    bool is_late = xp_clock_ns(CLOCK_MONOTONIC) + XP_NS_PER_S > until_ns;
    if (ok && !client->folder.size) xp_buffer_puts(&client->folder, reply.list[1]);
    if (!ok && has_reply) xp_error_set(err, XP_IO, "process %d: %s", client->pid, reply.list[1]);
    if (!has_reply)
        xp_error_set(err, XP_IO, "process %d %s", client->pid,
                     is_late ? "does not answer; is it stopped?" : "has ended");
    xp_option_list_free(&reply);
    return ok || (!has_reply && !is_late && may_have_ended);
}

bool xp_control_client_start(xp_control_client *client, pid_t pid, const xp_options *options, xp_error *err) {
    *client = (xp_control_client){.pid = pid, .socket = xp_control_connect(pid, err)};
    if (client->socket < 0) return false;
    xp_option_list request = {0};
    write_request(&request, options);
    bool ok = xp_control_send(client->socket, &request) || xp_fail_errno(err, "cannot reach process %d", pid);
    if (ok) ok = receive_reply(client, START_WAIT_S, false, err);
    xp_option_list_free(&request);
    if (!ok) close(client->socket);
    return ok;
}

bool xp_control_client_stop(xp_control_client *client, xp_error *err) {
    shutdown(client->socket, SHUT_WR);
    bool ok = receive_reply(client, STOP_WAIT_S, true, err);
    close(client->socket);
    return ok;
}
