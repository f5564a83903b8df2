#include "server/peer_user.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* How a user namespace shows every user that it does not map. */
enum { OVERFLOW_UID = 65534 };

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} endpoint;

static void copy_endpoint(const endpoint *from, uint32_t address[static 4], uint16_t *port) {
    if (from->any.sa_family == AF_INET) {
        address[0] = from->v4.sin_addr.s_addr;
        *port = from->v4.sin_port;
    } else {
        memcpy(address, &from->v6.sin6_addr, sizeof from->v6.sin6_addr);
        *port = from->v6.sin6_port;
    }
}

/* Looks up the socket that goes from `peer` to `local`. The kernel treats mapped IPv4 addresses as IPv4. */
static bool find_socket(const endpoint *local, const endpoint *peer, struct inet_diag_msg *found) {
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = (uint8_t)peer->any.sa_family,
                  .sdiag_protocol = IPPROTO_TCP,
                  .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    copy_endpoint(peer, request.body.id.idiag_src, &request.body.id.idiag_sport);
    copy_endpoint(local, request.body.id.idiag_dst, &request.body.id.idiag_dport);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply = {0};
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    if (kernel < 0) return false;
    ssize_t size = send(kernel, &request, sizeof request, 0);
    if (size > 0) size = recv(kernel, &reply, sizeof reply, 0);
    close(kernel);
    *found = reply.body;
    /* With no such connection, the kernel gives any socket that listens on the peer's port. */
    return size == sizeof reply && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
           found->id.idiag_dport == request.body.id.idiag_dport;
}

static bool is_owner(const endpoint *local, const endpoint *peer) {
    struct inet_diag_msg found;
    if (!find_socket(local, peer, &found)) return false;
    /* A socket that its process has closed has no inode, and may be reported as root's. */
    return found.idiag_inode != 0 && found.idiag_uid == geteuid() && found.idiag_uid != OVERFLOW_UID;
}

bool xp_peer_is_owner(int socket) {
    endpoint local = {0}, peer = {0};
    if (getsockname(socket, &local.any, &(socklen_t){sizeof local})) return false;
    if (getpeername(socket, &peer.any, &(socklen_t){sizeof peer})) return false;
    if (!is_owner(&local, &peer)) return false;
    /* Had the peer reset the connection meanwhile, its port could have passed to another user. */
    return getpeername(socket, &peer.any, &(socklen_t){sizeof peer}) == 0;
}

static bool parse_endpoint(const char *address, const char *port, endpoint *out) {
    struct addrinfo *found;
    if (getaddrinfo(address, port, &(struct addrinfo){.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV}, &found))
        return false;
    memcpy(out, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool xp_proxied_peer_is_owner(const char *endpoints) {
    char words[4][64];
    endpoint local = {0}, peer = {0};
    if (sscanf(endpoints, "%63s %63s %63s %63s", words[0], words[1], words[2], words[3]) != 4) return false;
    if (!parse_endpoint(words[0], words[1], &local)) return false;
    if (!parse_endpoint(words[2], words[3], &peer)) return false;
    return is_owner(&local, &peer);
}
