#include "server/server.h"

#include "base/memory_cap.h"
#include "server/assets.h"
#include "server/guests.h"
#include "server/reply_cache.h"
#include "store/memory_budget.h"
#include "workspace/run_keys.h"

#include <stdio.h>
#include <unistd.h>

#define TEXT_TYPE "text/plain; charset=utf-8"

enum { REQUEST_BYTES = 256 << 10, UPLOAD_BYTES = 1 << 20, IDLE_SECONDS = 300, STREAM_BLOCK = 256 << 10 };

struct xp_server {
    xp_uploads uploads;
    xp_logdir *logdir, *guest_logdir;
    xp_server_options options;
    xp_access access;
    struct MHD_Daemon *daemon;
};

typedef struct {
    xp_request request;
    size_t sent; /* of the body, when streaming */
    bool ended;
} exchange;

static void clear_request(xp_request *request) {
    if (request->stream.close) request->stream.close(request->stream.state);
    xp_buffer_free(&request->body);
    xp_buffer_free(&request->file_name);
    xp_buffer_free(&request->csv.text);
    xp_selection_free(&request->selection);
    xp_cached_run_release(request->loaded);
}

static void close_exchange(void *self) {
    clear_request(&((exchange *)self)->request);
    free(self);
}

static ssize_t read_stream(void *argument, uint64_t position, char *bytes, size_t room) {
    (void)position;
    exchange *self = argument;
    xp_buffer *body = &self->request.body;
    while (!self->ended && !body->failed && body->size - self->sent < room)
        self->ended = !self->request.stream.more(self->request.stream.state, body);
    if (body->failed) return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t size = XP_MIN(room, body->size - self->sent);
    if (!size) return MHD_CONTENT_READER_END_OF_STREAM;
    memcpy(bytes, body->data + self->sent, size);
    /* What is left moves to the front, behind one byte that has been sent. */
    self->sent += size;
    memmove(body->data, body->data + self->sent - 1, body->size - self->sent + 1);
    body->size -= self->sent - 1;
    self->sent = 1;
    return (ssize_t)size;
}

static bool answer_asset(xp_request *request, const char *name, xp_error *err) {
    static const struct {
        const char *suffix, *type;
    } types[] = {{".html", "text/html; charset=utf-8"},
                 {".js", "text/javascript; charset=utf-8"},
                 {".css", "text/css; charset=utf-8"},
                 {".svg", "image/svg+xml"}};
    if (!*name || strcmp(name, "local") == 0) name = "index.html"; /* XProf has its page at both */
    const xp_asset *asset = xp_assets;
    while (asset->name && strcmp(asset->name, name) != 0) asset++;
    if (!asset->name) return xp_fail(err, XP_NOT_FOUND, "there is no such page");
    request->content_type = TEXT_TYPE;
    for (size_t i = 0; i < XP_COUNT(types); i++)
        if (xp_text_ends(xp_text_of(asset->name), types[i].suffix)) request->content_type = types[i].type;
    xp_buffer_append(&request->body, asset->bytes, asset->size);
    return true;
}

static const xp_route *find_route(const xp_route *routes, const char *path) {
    xp_text name = xp_text_of(path);
    if (xp_text_ends(name, "/")) name.size--;
    while (routes->path && !xp_text_is(name, routes->path)) routes++;
    return routes->path ? routes : NULL;
}

static bool answer(xp_request *request, const char *path, xp_error *err) {
    const xp_route *const tables[] = {xp_page_routes, xp_xprof_routes, xp_acting_routes, xp_writing_routes};
    for (size_t i = 0; i < XP_COUNT(tables); i++) {
        const xp_route *route = find_route(tables[i], path);
        if (route) return xp_answer_cached(request, route, err);
    }
    return answer_asset(request, path, err);
}

static bool answer_whole(xp_request *request, const char *path, xp_error *err) {
    xp_allow_for_stacks();
    return answer(request, path, err) && (!request->body.failed || xp_fail_memory(err));
}

/* Answers that ran out of memory side by side may each fit in turn, and once idle runs have gone. */
static bool answer_within_memory(xp_request *request, const char *path, xp_error *err) {
    enum { TURN_SECONDS = 3 }; /* the one before may be a slow query */
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    xp_request fresh = *request;
    if (answer_whole(request, path, err)) return true;
    if (err->code != XP_NO_MEMORY) return false;
    xp_run_cache_unload_idle(xp_logdir_run_cache(request->logdir));
    clear_request(request);
    *request = fresh;
    bool has_turn = pthread_mutex_timedlock(&turn, &(struct timespec){.tv_sec = time(NULL) + TURN_SECONDS}) == 0;
    bool ok = answer_whole(request, path, err);
    if (has_turn) pthread_mutex_unlock(&turn);
    return ok;
}

static unsigned status_of(xp_code code) {
    switch (code) {
    case XP_INVALID: return MHD_HTTP_BAD_REQUEST;
    case XP_NOT_FOUND: return MHD_HTTP_NOT_FOUND;
    case XP_CANCELLED: return MHD_HTTP_CONFLICT;
    case XP_NOT_YET: return MHD_HTTP_ACCEPTED;
    default: return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

/* The page reads errors as JSON. XProf's clients read them as text, but for a capture's. */
static void describe_failure(xp_request *request, const char *path, xp_error *err) {
    xp_explain_shortage(err);
    xp_mask_secrets(XP_PLAIN, err->message, strlen(err->message));
    if (request->stream.close) request->stream.close(request->stream.state);
    request->stream = (xp_reply_stream){0};
    request->attachment = NULL;
    xp_buffer_free(&request->body);
    bool for_page = xp_text_starts(xp_text_of(path), "api/") || xp_text_starts(xp_text_of(path), "capture_profile");
    request->content_type = for_page ? XP_JSON_TYPE : TEXT_TYPE;
    if (!for_page) {
        xp_buffer_utf8(&request->body, xp_text_of(err->message));
        return;
    }
    xp_json_open(&request->body, '{');
    xp_json_member(&request->body, err->code == XP_NOT_YET ? "progress" : "error", string, err->message);
    if (err->code == XP_NOT_YET)
        xp_json_member(&request->body, "run", string,
                       request->awaited_run ? request->awaited_run : xp_parameter(request, "run"));
    xp_buffer_putc(&request->body, '}');
}

/* Every byte is escaped, so that a name from the logdir stays text. */
static void name_download(struct MHD_Response *response, const xp_buffer *name) {
    xp_buffer header = {0};
    xp_buffer_puts(&header, "attachment; filename*=UTF-8''");
    for (size_t i = 0; i < name->size; i++) xp_buffer_printf(&header, "%%%02X", (unsigned char)name->data[i]);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, xp_buffer_string(&header));
    xp_buffer_free(&header);
}

/* Takes over the exchange. */
static struct MHD_Response *respond(exchange *self) {
    xp_request *request = &self->request;
    uint64_t size = request->stream.size ? request->stream.size : MHD_SIZE_UNKNOWN;
    struct MHD_Response *response =
        request->stream.more ? MHD_create_response_from_callback(size, STREAM_BLOCK, read_stream, self, close_exchange)
                             : MHD_create_response_from_buffer_with_free_callback_cls(
                                   request->body.size, request->body.data, close_exchange, self);
    if (!response) {
        close_exchange(self);
        return NULL;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, request->content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy",
                            "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
                            "object-src 'none'; base-uri 'none'; form-action 'none'");
    if (request->file_name.size) name_download(response, &request->file_name);
    char disposition[160];
    if (request->attachment &&
        snprintf(disposition, sizeof disposition, "attachment; filename=\"%s.csv\"", request->attachment) > 0)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, disposition);
    return response;
}

static const char *path_in(const char *url) {
    static const char prefix[] = "/data/plugin/profile";
    if (xp_text_starts(xp_text_of(url), prefix)) url += strlen(prefix);
    return url + (*url == '/');
}

/* A browser has six connections, so our page would rather ask again than have them all wait for one run. */
static double timeout_of(struct MHD_Connection *connection, const char *path) {
    const char *preference = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Prefer");
    return preference && strstr(preference, "respond-async") && xp_text_starts(xp_text_of(path), "api/") ? 0.25
                                                                                                         : INFINITY;
}

static bool is_too_large(struct MHD_Connection *connection) {
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return length && strtoull(length, NULL, 10) > UPLOAD_BYTES;
}

/* A body in chunks tells no length first, and the library cannot reply in the middle of one, so it is cut off. */
static enum MHD_Result gather_upload(void **state, const char *bytes, size_t *size) {
    xp_buffer *upload = *state ? *state : (*state = calloc(1, sizeof *upload));
    if (!upload || upload->size + *size > UPLOAD_BYTES) return MHD_NO;
    if (*size) xp_buffer_append(upload, bytes, *size);
    *size = 0;
    xp_buffer_string(upload);
    return upload->failed ? MHD_NO : MHD_YES;
}

static void free_upload(void *argument, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode cause) {
    (void)argument, (void)connection, (void)cause;
    if (*state) xp_buffer_free(*state);
    free(*state);
    *state = NULL;
}

static xp_request new_request(xp_server *server, struct MHD_Connection *connection) {
    xp_request request = {.logdir = server->logdir,
                          .uploads = &server->uploads,
                          .connection = connection,
                          .options = &server->options,
                          .content_type = XP_JSON_TYPE};
    xp_restrict_if_guest(&request, &server->access, server->guest_logdir);
    return request;
}

static enum MHD_Result handle(void *argument, struct MHD_Connection *connection, const char *url, const char *method,
                              const char *version, const char *upload, size_t *upload_size, void **state) {
    (void)version;
    xp_server *server = argument;
    xp_error err;
    bool allowed = xp_access_allows(&server->access, connection, &url, &err);
    bool writes = find_route(xp_writing_routes, path_in(url)),
         acts = writes || find_route(xp_acting_routes, path_in(url));
    bool is_served = (!writes && strcmp(method, MHD_HTTP_METHOD_GET) == 0) ||
                     strcmp(method, acts ? MHD_HTTP_METHOD_POST : MHD_HTTP_METHOD_HEAD) == 0;
    bool too_large = is_too_large(connection);
    /* The library keeps a connection open only if the reply waits for its second call. */
    if (is_served && !too_large && (!*state || *upload_size)) return gather_upload(state, upload, upload_size);
    exchange *self = calloc(1, sizeof *self);
    if (!self) return MHD_NO;
    xp_request *request = &self->request;
    *request = new_request(server, connection);
    request->timeout_seconds = timeout_of(connection, path_in(url));
    if (*state) request->upload = xp_buffer_text(*state);
    request->is_post = strcmp(method, MHD_HTTP_METHOD_POST) == 0;
    unsigned status = MHD_HTTP_OK;
    if (allowed && acts) allowed = xp_check_not_guest(request, &err);
    if (allowed && acts) allowed = xp_access_allows_acting(connection, &err);
    if (!allowed) status = MHD_HTTP_FORBIDDEN;
    else if (too_large) {
        status = 413;
        xp_error_set(&err, XP_LIMIT, "a request may hold at most 1 MiB");
    } else if (!is_served) {
        status = MHD_HTTP_METHOD_NOT_ALLOWED;
        xp_error_set(&err, XP_INVALID, "this route does not take %.16s", method);
    } else if (!(acts ? answer_whole : answer_within_memory)(request, path_in(url), &err)) status = status_of(err.code);
    if (status != MHD_HTTP_OK) describe_failure(request, path_in(url), &err);
    if (request->status) status = request->status;

    struct MHD_Response *response = respond(self);
    if (!response) return MHD_NO;
    xp_access_remember(&server->access, connection, response);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static bool start(xp_server *server, int socket, xp_error *err) {
    if (!xp_access_init(&server->access, socket, server->options.is_embedded, err)) return false;
    size_t root_count;
    const xp_root *roots = xp_logdir_roots(server->guest_logdir, &root_count);
    server->logdir = xp_logdir_with_uploads(server->guest_logdir, xp_uploads_init(&server->uploads, roots, root_count));
    if (!server->logdir) return xp_fail_memory(err);
    xp_run_keys_record_trash(roots, root_count);
    server->daemon =
        MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
                         handle, server, MHD_OPTION_LISTEN_SOCKET, socket, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
                         (size_t)REQUEST_BYTES, MHD_OPTION_NOTIFY_COMPLETED, free_upload, NULL,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return server->daemon || xp_fail_errno(err, "cannot start the HTTP server");
}

xp_server *xp_server_start(xp_logdir *logdir, int socket, xp_server_options options, xp_error *err) {
    xp_server *server = malloc(sizeof *server);
    if (server) {
        *server = (xp_server){.guest_logdir = logdir, .options = options};
        if (start(server, socket, err)) return server;
        xp_logdir_free(server->logdir);
    } else {
        xp_error_set(err, XP_NO_MEMORY, "out of memory");
    }
    close(socket);
    free(server);
    return NULL;
}

void xp_server_stop(xp_server *server) {
    MHD_stop_daemon(server->daemon);
    xp_logdir_free(server->logdir);
    free(server);
}

const xp_access *xp_server_access(const xp_server *server) { return &server->access; }

xp_logdir *xp_server_logdir(const xp_server *server) { return server->logdir; }
