#include "server/capture/address.h"

#include "server/access.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

enum { CONNECT_MS = 10000 };

static xp_text trimmed(xp_text text) {
    while (xp_text_starts(text, " ")) text = xp_text_from(text, 1);
    while (xp_text_ends(text, " ")) text.size--;
    return text;
}

static bool is_in(const char *listed, const char *name) {
    for (xp_text rest = xp_text_of(listed ? listed : ""); rest.size;) {
        xp_text entry = trimmed(xp_text_cut(&rest, ','));
        if (entry.size == strlen(name) && strncasecmp(entry.data, name, entry.size) == 0) return true;
    }
    return false;
}

bool xp_address_read(xp_address *address, xp_text text, const char *listed, xp_error *err) {
    text = trimmed(text);
    if (xp_text_starts(text, "grpc://")) text = xp_text_from(text, strlen("grpc://"));
    xp_text port = xp_text_after_last(text, ":"),
            host = xp_text_head(text, port.size < text.size ? text.size - port.size - 1 : 0);
    if (xp_text_starts(host, "[") && xp_text_ends(host, "]")) host = (xp_text){host.data + 1, host.size - 2};
    snprintf(address->host, sizeof address->host, "%.*s", XP_TEXT_ARG(host));
    int64_t number;
    if (!host.size ||
        strspn(address->host, "0123456789.:-_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") != host.size ||
        *address->host == '.' || !xp_text_to_i64(port, &number) || number < 1 || number > UINT16_MAX)
        return xp_fail(err, XP_INVALID, "\"%.*s\" is not an address such as localhost:9012", XP_TEXT_ARG(text));
    snprintf(address->port, sizeof address->port, "%d", (int)number);
    snprintf(address->whole, sizeof address->whole, strchr(address->host, ':') ? "[%s]:%s" : "%s:%s", address->host,
             address->port);
    address->is_listed = is_in(listed, address->host) || is_in(listed, address->whole);
    return address->is_listed || xp_is_loopback(address->host) ||
           xp_fail(err, XP_INVALID,
                   "%s is not on this machine. To allow it, start `xplainer view` with --capture-from %s, or "
                   "TensorBoard with --xplainer_capture_from %s",
                   address->whole, address->host, address->host);
}

static bool resolves_to_loopback(const struct addrinfo *found) {
    char host[NI_MAXHOST];
    return getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST) == 0 &&
           xp_is_loopback(host);
}

/* Returns an errno. */
static int connect_to(int socket, const struct addrinfo *found) {
    if (connect(socket, found->ai_addr, found->ai_addrlen) == 0) return 0;
    if (errno != EINPROGRESS) return errno;
    int failure = ETIMEDOUT;
    if (poll(&(struct pollfd){socket, POLLOUT, 0}, 1, CONNECT_MS) > 0)
        getsockopt(socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    return failure;
}

int xp_address_connect(const xp_address *address, xp_error *err) {
    struct addrinfo *all;
    int unresolved = getaddrinfo(address->host, address->port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &all);
    if (unresolved) {
        xp_error_set(err, XP_IO, "%s", gai_strerror(unresolved));
        return -1;
    }
    int client = -1, failure = EADDRNOTAVAIL;
    for (const struct addrinfo *found = all; found && client < 0; found = found->ai_next) {
        if (!address->is_listed && !resolves_to_loopback(found)) continue;
        client = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (client < 0 || !(failure = connect_to(client, found))) continue;
        close(client);
        client = -1;
    }
    freeaddrinfo(all);
    errno = failure;
    if (client < 0) xp_error_set_errno(err, "no profiler server answers");
    return client;
}
