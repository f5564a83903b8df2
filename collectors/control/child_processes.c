#include "collectors/control/child_processes.h"

#include "collectors/buffer/clock.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

enum { MAX_ANCESTORS = 64, START_WAIT_S = 1, STOP_WAIT_S = 5 };

static int64_t in_seconds(int64_t seconds) { return xp_clock_ns(CLOCK_MONOTONIC) + seconds * XP_NS_PER_S; }

static bool is_descendant(pid_t pid) {
    for (int depth = 0; depth < MAX_ANCESTORS && (pid = xp_parent_of(pid)); depth++)
        if (pid == getpid()) return true;
    return false;
}

static void wait_for_replies(const xp_descendants *descendants, size_t first, int64_t until_ns) {
    xp_option_list reply = {0};
    for (size_t i = first; i < descendants->all.count; i++) {
        int socket = xp_descriptor_fd(descendants->all.items[i].socket);
        if (socket >= 0) xp_control_receive(socket, until_ns, &reply);
    }
    xp_option_list_free(&reply);
}

/* Workers come and go with each epoch. */
static void forget_ended(xp_descendants *descendants) {
    size_t kept = 0;
    for (size_t i = 0; i < descendants->all.count; i++) {
        xp_descendant child = descendants->all.items[i];
        if (poll(&(struct pollfd){child.socket.fd, 0, 0}, 1, 0) > 0) xp_descriptor_close(child.socket);
        else descendants->all.items[kept++] = child;
    }
    descendants->all.count = kept;
}

static void ask(xp_descendants *descendants, pid_t pid) {
    for (size_t i = 0; i < descendants->all.count; i++)
        if (descendants->all.items[i].pid == pid) return;
    xp_error ignored;
    int socket = is_descendant(pid) ? xp_control_connect(pid, &ignored) : -1;
    if (socket < 0) return;
    if (!xp_control_send(socket, &descendants->request) ||
        !xp_vec_push(&descendants->all, (xp_descendant){pid, xp_descriptor_of(socket)}))
        close(socket);
}

static void write_request(xp_option_list *request, const xp_options *options, const char *folder, int64_t since_ns) {
    char since[24];
    snprintf(since, sizeof since, "%" PRId64, since_ns);
    xp_option_list_add(request, "capture", since);
    for (xp_option_id id = 0; id < XP_OPTION_COUNT; id++)
        if (id != XP_OPTION_LOGDIR && id != XP_OPTION_CHILDREN) xp_options_pass_on(options, id, request);
    xp_option_list_add(request, "logdir", folder);
    xp_option_list_add(request, "children", "0");
}

void xp_descendants_start(xp_descendants *descendants, const xp_options *options, const char *folder,
                          int64_t since_ns) {
    write_request(&descendants->request, options, folder, since_ns);
    xp_pids listening = {0};
    xp_control_list(&listening);
    for (size_t i = 0; i < listening.count; i++) ask(descendants, listening.items[i]);
    free(listening.items);
    wait_for_replies(descendants, 0, in_seconds(START_WAIT_S));
}

void xp_descendants_add(xp_descendants *descendants, pid_t pid) {
    if (!descendants->request.bytes.size) return;
    forget_ended(descendants);
    size_t first = descendants->all.count;
    ask(descendants, pid);
    wait_for_replies(descendants, first, in_seconds(START_WAIT_S));
}

void xp_descendants_stop(const xp_descendants *descendants) {
    for (size_t i = 0; i < descendants->all.count; i++) xp_descriptor_shut(descendants->all.items[i].socket, SHUT_WR);
}

void xp_descendants_end(xp_descendants *descendants) {
    wait_for_replies(descendants, 0, in_seconds(STOP_WAIT_S));
    for (size_t i = 0; i < descendants->all.count; i++) xp_descriptor_close(descendants->all.items[i].socket);
    free(descendants->all.items);
    xp_option_list_free(&descendants->request);
    *descendants = (xp_descendants){0};
}

void xp_register_with_ancestors(void) {
    int64_t until_ns = in_seconds(START_WAIT_S);
    xp_option_list reply = {0};
    pid_t pid = getppid();
    for (int depth = 0; depth < MAX_ANCESTORS && pid; depth++, pid = xp_parent_of(pid)) {
        xp_error ignored;
        int socket = xp_control_connect(pid, &ignored);
        if (socket < 0) continue;
        if (xp_control_send_text(socket, "hello", "")) xp_control_receive(socket, until_ns, &reply);
        close(socket);
    }
    xp_option_list_free(&reply);
}
