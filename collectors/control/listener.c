#include "collectors/control/listener.h"

#include "collectors/buffer/clock.h"
#include "collectors/control/descriptor.h"
#include "collectors/control/socket.h"
#include "collectors/session/capture.h"
#include "collectors/session/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

enum { REQUEST_WAIT_S = 5 };

static xp_descriptor server = {.fd = -1};
static xp_socket_path path;
static _Atomic pid_t listening_pid;

static void reply(xp_descriptor client, bool ok, const char *folder, const xp_error *err) {
    xp_control_send_text(xp_descriptor_fd(client), ok ? "folder" : "error", ok ? folder : err->message);
}

/* The client's children may hold copies of its socket, so its end is looked for as well. */
static void wait_for_end_of_lease(xp_descriptor client) {
    enum { CHECK_MS = 1000 };
    pid_t peer = xp_control_peer(client.fd);
    while (xp_descriptor_fd(client) >= 0 && poll(&(struct pollfd){client.fd, POLLIN, 0}, 1, CHECK_MS) <= 0)
        if (peer > 0 && kill(peer, 0) != 0 && errno == ESRCH) return;
}

static void lend_capture(xp_descriptor client, const char *const *request) {
    xp_error err;
    int64_t now_ns = xp_clock_ns(CLOCK_MONOTONIC), since_ns;
    bool is_guest = xp_text_to_i64(xp_text_of(request[1]), &since_ns) && since_ns >= 0;
    xp_capture *capture = is_guest ? xp_capture_new(request + 2, XP_BY_ANCESTOR, XP_MIN(since_ns, now_ns), &err)
                                   : xp_capture_new(request + 2, XP_BY_CALLER, now_ns, &err);
    xp_buffer folder = {0};
    if (capture) xp_buffer_puts(&folder, xp_capture_folder(capture));
    reply(client, capture != NULL, xp_buffer_string(&folder), &err);
    if (capture) {
        wait_for_end_of_lease(client);
        reply(client, xp_capture_end(capture, &err), xp_buffer_string(&folder), &err);
    }
    xp_buffer_free(&folder);
}

static void serve(void *context) {
    xp_descriptor client = *(xp_descriptor *)context;
    free(context);
    xp_option_list request = {0};
    if (xp_control_receive(client.fd, xp_clock_ns(CLOCK_MONOTONIC) + REQUEST_WAIT_S * (int64_t)XP_NS_PER_S, &request)) {
        if (strcmp(request.list[0], "capture") == 0) lend_capture(client, request.list);
        else if (strcmp(request.list[0], "hello") == 0) xp_captures_add_descendant(xp_control_peer(client.fd));
        else xp_control_send_text(client.fd, "error", "the job's xplainer is older, and does not know this request");
    }
    xp_option_list_free(&request);
    xp_descriptor_shut(client, SHUT_RDWR); /* a forked child may have a copy */
    xp_descriptor_close(client);
}

static void accept_client(int socket) {
    xp_descriptor *client = xp_control_peer(socket) >= 0 ? malloc(sizeof *client) : NULL;
    if (client) *client = xp_descriptor_of(socket);
    if (client && xp_task_start(NULL, "xplainer lease", serve, client)) return;
    free(client);
    close(socket);
}

static void accept_clients(void *unused) {
    (void)unused;
    for (;;) {
        poll(&(struct pollfd){server.fd, POLLIN, 0}, 1, -1);
        if (xp_descriptor_fd(server) < 0) return;
        int socket = accept4(server.fd, NULL, NULL, SOCK_CLOEXEC);
        if (socket >= 0) accept_client(socket);
        else nanosleep(&(struct timespec){0, 100 * XP_NS_PER_MS}, NULL); /* the job may be out of descriptors */
    }
}

/* Programs expect the low numbers to be theirs. Past 63, the kernel would have to grow its table. */
static int out_of_the_way(int socket) {
    enum { HIGH = 59 };
    int moved = socket < 0 ? -1 : fcntl(socket, F_DUPFD_CLOEXEC, HIGH);
    if (moved < 0) return socket;
    close(socket);
    return moved;
}

bool xp_listener_start(void) {
    if (atomic_exchange(&listening_pid, getpid()) == getpid()) return false;
    xp_error ignored;
    server = xp_descriptor_of(out_of_the_way(xp_control_listen(&ignored)));
    if (server.fd < 0) return false;
    path = xp_control_path(getpid());
    if (xp_task_start(NULL, "xplainer listen", accept_clients, NULL)) return true;
    xp_listener_hide();
    xp_descriptor_close(server);
    return false;
}

void xp_listener_hide(void) {
    if (listening_pid == getpid() && *path.text) unlink(path.text);
}

void xp_listener_reset_in_child(void) {
    xp_descriptor_close(server);
    server.fd = -1;
    *path.text = '\0';
}
