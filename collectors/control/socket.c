#include "collectors/control/socket.h"

#include "collectors/buffer/clock.h"
#include "collectors/sources/proc_files.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { LARGEST_MESSAGE = 16 << 10, SOCKET_TYPE = SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK };

/* Not $XDG_RUNTIME_DIR or $TMPDIR, which a job under a scheduler and a login shell see differently. */
static xp_socket_path folder_path(void) {
    xp_socket_path path;
    snprintf(path.text, sizeof path.text, "/tmp/xplainer-%u", geteuid());
    return path;
}

xp_socket_path xp_control_path(pid_t pid) {
    xp_socket_path path;
    snprintf(path.text, sizeof path.text, "%.32s/%d", folder_path().text, pid);
    return path;
}

static bool folder_is_private(void) {
    struct stat status;
    return lstat(folder_path().text, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & 077);
}

static struct sockaddr_un address_of(pid_t pid) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", xp_control_path(pid).text);
    return address;
}

static int connect_to(pid_t pid) {
    struct sockaddr_un address = address_of(pid);
    int client = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (client < 0 || connect(client, (struct sockaddr *)&address, sizeof address) == 0) return client;
    int cause = errno;
    close(client);
    errno = cause;
    return -1;
}

/* A socket that answers belongs to a process in another container with the same /tmp. */
static void remove_if_stale(pid_t pid) {
    int client = connect_to(pid);
    if (client >= 0) close(client);
    else if (errno == ECONNREFUSED) unlink(xp_control_path(pid).text);
}

int xp_control_listen(xp_error *err) {
    mkdir(folder_path().text, 0700);
    if (!folder_is_private()) {
        xp_error_set(err, XP_IO, "%s is not a folder that only this user can open", folder_path().text);
        return -1;
    }
    remove_if_stale(getpid());
    struct sockaddr_un address = address_of(getpid());
    int server = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (server >= 0 && bind(server, (struct sockaddr *)&address, sizeof address) == 0 && listen(server, SOMAXCONN) == 0)
        return server;
    xp_error_set_errno(err, "cannot listen at %s", address.sun_path);
    if (server >= 0) close(server);
    return -1;
}

pid_t xp_control_peer(int socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid() ? peer.pid : -1;
}

int xp_control_connect(pid_t pid, xp_error *err) {
    int client = folder_is_private() ? connect_to(pid) : -1;
    if (client >= 0 && xp_control_peer(client) == pid) return client;
    if (client >= 0) close(client);
    if (kill(pid, 0) == 0)
        xp_error_set(err, XP_NOT_FOUND,
                     "process %d is not listening. It must run as you, and import xplainer, link libxplainer or be "
                     "started by `xplainer capture`",
                     pid);
    else if (errno == EPERM) xp_error_set(err, XP_INVALID, "process %d is another user's", pid);
    else xp_error_set(err, XP_NOT_FOUND, "there is no process %d", pid);
    return -1;
}

bool xp_control_send(int socket, const xp_option_list *message) {
    return !message->bytes.failed &&
           send(socket, message->bytes.data, message->bytes.size, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

bool xp_control_send_text(int socket, const char *name, const char *value) {
    xp_option_list message = {0};
    xp_option_list_add(&message, name, value);
    bool sent = xp_control_send(socket, &message);
    xp_option_list_free(&message);
    return sent;
}

static bool wait_for_input(int socket, int64_t until_ns) {
    for (;;) {
        int64_t left_ms = (until_ns - xp_clock_ns(CLOCK_MONOTONIC)) / XP_NS_PER_MS;
        int ready = poll(&(struct pollfd){socket, POLLIN, 0}, 1, (int)XP_MIN(XP_MAX(left_ms, 0), INT32_MAX));
        if (ready > 0) return true;
        if (left_ms <= 0 || (ready < 0 && errno != EINTR)) return false;
    }
}

bool xp_control_receive(int socket, int64_t until_ns, xp_option_list *message) {
    xp_option_list_free(message);
    char *room = wait_for_input(socket, until_ns) ? xp_buffer_extend(&message->bytes, LARGEST_MESSAGE) : NULL;
    ssize_t size = room ? recv(socket, room, LARGEST_MESSAGE, MSG_DONTWAIT | MSG_TRUNC) : 0;
    if (size <= 0 || size > LARGEST_MESSAGE) return false;
    message->bytes.size = (size_t)size;
    return xp_option_list_index(message) && message->list[0];
}

void xp_control_list(xp_pids *pids) {
    DIR *folder = folder_is_private() ? opendir(folder_path().text) : NULL;
    if (!folder) return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int64_t pid;
        if (!xp_text_to_i64(xp_text_of(entry->d_name), &pid) || pid <= 0 || pid > INT32_MAX) continue;
        if (kill((pid_t)pid, 0) == 0) (void)xp_vec_push(pids, (pid_t)pid);
        else remove_if_stale((pid_t)pid);
    }
    closedir(folder);
}

pid_t xp_parent_of(pid_t pid) {
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d", pid);
    xp_buffer scratch = {0};
    xp_text line = xp_file_line(xp_file_read(&scratch, folder, "status"), "PPid");
    int64_t parent = xp_file_count(&line);
    xp_buffer_free(&scratch);
    return parent > 0 ? (pid_t)parent : 0;
}
