#include "server/server.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int listen_at(const struct sockaddr *address, socklen_t size) {
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
    if (fd < 0) return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(fd, address, size) == 0 && listen(fd, SOMAXCONN) == 0) return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int xp_listen_tcp(const char *host, uint16_t port, xp_error *err) {
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo *found;
    int status = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status) {
        xp_error_set(err, XP_INVALID, "cannot listen on %s: %s", host, gai_strerror(status));
        return -1;
    }
    int fd = listen_at(found->ai_addr, found->ai_addrlen);
    if (fd < 0 && errno == EADDRINUSE) xp_error_set(err, XP_IO, "port %u is in use; choose another with --port", port);
    else if (fd < 0) xp_error_set_errno(err, "cannot listen on %s, port %u", host, port);
    freeaddrinfo(found);
    return fd;
}

int xp_listen_unix(const char *path, xp_error *err) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        xp_error_set(err, XP_INVALID, "%s is too long for a socket", path);
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path));
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode)) unlink(path); /* left by a server that died */
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    int fd = listen_at((const struct sockaddr *)&address, sizeof address);
    umask(mask);
    if (fd < 0) xp_error_set_errno(err, "cannot listen on %s", path);
    return fd;
}
