#include "server/access.h"

#include "server/peer_user.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <strings.h>
#include <sys/random.h>
#include <unistd.h>

bool xp_is_loopback(const char *host) {
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1) return ntohl(address.s_addr) >> 24 == 127;
    return strcmp(host, "::1") == 0 || strcasecmp(host, "localhost") == 0 ||
           xp_text_ends(xp_text_of(host), ".localhost");
}

bool xp_access_init(xp_access *access, int socket, bool is_embedded, xp_error *err) {
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    *access = (xp_access){.reach = XP_PRIVATE_SOCKET};
    if (getsockname(socket, (struct sockaddr *)&address, &size)) return xp_fail_errno(err, "cannot inspect the socket");
    if (address.ss_family == AF_UNIX) return true;
    if (getnameinfo((struct sockaddr *)&address, size, access->host, sizeof access->host, access->port,
                    sizeof access->port, NI_NUMERICHOST | NI_NUMERICSERV))
        return xp_fail(err, XP_IO, "cannot tell the socket's address");
    access->reach = is_embedded ? XP_EMBEDDED : xp_is_loopback(access->host) ? XP_LOOPBACK : XP_NETWORK;
    if (!strcmp(access->host, "0.0.0.0") || !strcmp(access->host, "::"))
        gethostname(access->host, sizeof access->host - 1);
    unsigned char secret[(sizeof access->token - 1) / 2];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret) return xp_fail_errno(err, "cannot make a token");
    for (size_t i = 0; i < sizeof secret; i++) snprintf(access->token + 2 * i, 3, "%02x", secret[i]);
    snprintf(access->cookie_name, sizeof access->cookie_name, "xplainer_%s", access->port);
    return true;
}

static bool names_this_machine(const char *header) {
    xp_text rest = xp_text_of(header);
    xp_text host = *header == '[' ? xp_text_from(xp_text_cut(&rest, ']'), 1) : xp_text_cut(&rest, ':');
    char name[256];
    snprintf(name, sizeof name, "%.*s", XP_TEXT_ARG(host));
    return host.size < sizeof name && xp_is_loopback(name);
}

/* Takes as long for a near miss as for a far one. */
static bool is_token(const xp_access *access, const char *offered) {
    if (!offered || strlen(offered) != sizeof access->token - 1) return false;
    unsigned char difference = 0;
    for (size_t i = 0; i < sizeof access->token; i++) difference |= (unsigned char)(offered[i] ^ access->token[i]);
    return !difference;
}

static bool skip_token(const xp_access *access, const char **url) {
    char offered[sizeof access->token];
    snprintf(offered, sizeof offered, "%s", *url + (**url == '/'));
    if (**url != '/' || !is_token(access, offered) || (*url)[sizeof offered] != '/') return false;
    *url += sizeof offered;
    return true;
}

static const char *header_of(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool is_for_this_machine(struct MHD_Connection *connection) {
    const char *host = header_of(connection, MHD_HTTP_HEADER_HOST);
    return !host || names_this_machine(host);
}

/* The owner's proxy connects as the owner, whoever it speaks for. TensorBoard's plugin passes the same headers on. */
static bool is_forwarded(struct MHD_Connection *connection) {
    static const char *const names[] = {"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP"};
    for (size_t i = 0; i < XP_COUNT(names); i++)
        if (header_of(connection, names[i])) return true;
    return false;
}

static bool is_owners_process(const xp_access *access, struct MHD_Connection *connection) {
    if (access->reach == XP_LOOPBACK)
        return xp_peer_is_owner(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    const char *endpoints = header_of(connection, "Xplainer-Endpoints");
    return access->reach == XP_PRIVATE_SOCKET && endpoints && xp_proxied_peer_is_owner(endpoints);
}

static bool is_from_owner(const xp_access *access, struct MHD_Connection *connection) {
    return is_for_this_machine(connection) && !is_forwarded(connection) && is_owners_process(access, connection);
}

static bool has_token_in_url(const xp_access *access, struct MHD_Connection *connection) {
    return is_token(access, MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token"));
}

bool xp_access_allows(const xp_access *access, struct MHD_Connection *connection, const char **url, xp_error *err) {
    if (access->reach == XP_PRIVATE_SOCKET) return true;
    if (access->reach == XP_EMBEDDED)
        return skip_token(access, url) || xp_fail(err, XP_INVALID, "this server belongs to an editor or a notebook");
    if (access->reach == XP_LOOPBACK && !is_for_this_machine(connection))
        return xp_fail(err, XP_INVALID, "this server answers only as localhost; see --host");
    if (has_token_in_url(access, connection)) return true;
    if (is_token(access, MHD_lookup_connection_value(connection, MHD_COOKIE_KIND, access->cookie_name))) return true;
    if (is_from_owner(access, connection)) return true;
    return xp_fail(err, XP_INVALID, "open the address that `xplainer view` printed, with its token");
}

bool xp_access_is_guest(const xp_access *access, struct MHD_Connection *connection, bool allows_proxy) {
    if (access->reach != XP_PRIVATE_SOCKET) return false;
    return allows_proxy ? !is_owners_process(access, connection) : !is_from_owner(access, connection);
}

static bool url_is_at(const char *url, const char *host) {
    const char *start = url && host ? strstr(url, "://") : NULL;
    return start && strcspn(start + 3, "/") == strlen(host) && strncasecmp(start + 3, host, strlen(host)) == 0;
}

/* Browsers say where a request comes from only to HTTPS and localhost. Elsewhere an image on another site can send
 * nothing at all, so a browser must then show that it is on our page. */
bool xp_access_allows_acting(struct MHD_Connection *connection, xp_error *err) {
    const char *site = header_of(connection, "Sec-Fetch-Site"), *origin = header_of(connection, MHD_HTTP_HEADER_ORIGIN);
    const char *referrer = header_of(connection, MHD_HTTP_HEADER_REFERER),
               *agent = header_of(connection, MHD_HTTP_HEADER_USER_AGENT);
    bool is_browser = origin || referrer || (agent && xp_text_starts(xp_text_of(agent), "Mozilla/"));
    bool ok = site ? strcmp(site, "same-origin") == 0 || (strcmp(site, "none") == 0 && !origin)
                   : !is_browser || url_is_at(origin ? origin : referrer, header_of(connection, MHD_HTTP_HEADER_HOST));
    return ok || xp_fail(err, XP_INVALID, "another site's page may not ask for this");
}

/* A browser sends a cookie to every port of its host, other users' too, so one that needs no token gets none. */
void xp_access_remember(const xp_access *access, struct MHD_Connection *connection, struct MHD_Response *response) {
    char cookie[160];
    if (access->reach == XP_EMBEDDED || !has_token_in_url(access, connection)) return;
    if (is_from_owner(access, connection)) return;
    snprintf(cookie, sizeof cookie, "%s=%s; Path=/; HttpOnly; SameSite=Strict", access->cookie_name, access->token);
    MHD_add_response_header(response, MHD_HTTP_HEADER_SET_COOKIE, cookie);
}

void xp_access_url(const xp_access *access, xp_buffer *out) {
    bool bracketed = strchr(access->host, ':');
    xp_buffer_printf(out, "http://%s%s%s:%s/", bracketed ? "[" : "", access->host, bracketed ? "]" : "", access->port);
    if (access->reach == XP_NETWORK) xp_buffer_printf(out, "?token=%s", access->token);
    if (access->reach == XP_EMBEDDED) xp_buffer_printf(out, "%s/", access->token);
}

void xp_access_shared_url(const xp_access *access, xp_buffer *out) {
    if (access->reach != XP_LOOPBACK) return;
    xp_access_url(access, out);
    xp_buffer_printf(out, "?token=%s", access->token);
}
