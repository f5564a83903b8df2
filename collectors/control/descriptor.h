/* descriptor.h: a socket that the collector holds for long. The job may close it and get its number for a file of its
 * own, as daemons do, so each use checks that it is still the same. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    int fd;
    dev_t device;
    ino_t inode;
} xp_descriptor;

static inline xp_descriptor xp_descriptor_of(int fd) {
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 ? (xp_descriptor){fd, status.st_dev, status.st_ino}
                                              : (xp_descriptor){.fd = -1};
}

/* -1 if it is gone, on which every call fails. */
static inline int xp_descriptor_fd(xp_descriptor held) {
    xp_descriptor now = xp_descriptor_of(held.fd);
    return now.device == held.device && now.inode == held.inode ? now.fd : -1;
}

static inline void xp_descriptor_shut(xp_descriptor held, int how) {
    int socket = xp_descriptor_fd(held);
    if (socket >= 0) shutdown(socket, how);
}

static inline void xp_descriptor_close(xp_descriptor held) {
    if (xp_descriptor_fd(held) >= 0) close(held.fd);
}
