#include "server/capture/grpc.h"

#include "base/vec.h"
#include "collectors/buffer/clock.h"

#include <ctype.h>
#include <errno.h>
#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <sys/socket.h>

enum { PREFIX_BYTES = 5, UNKNOWN_STATUS = -1, WINDOW_BYTES = 16 << 20 };

typedef struct {
    xp_grpc_call *call;
    int socket;
    xp_text unsent;
    xp_buffer message;
    bool has_ended;
} exchange;

static ssize_t send_bytes(nghttp2_session *session, const uint8_t *bytes, size_t size, int flags, void *context) {
    (void)session, (void)flags;
    ssize_t sent = send(((exchange *)context)->socket, bytes, size, MSG_NOSIGNAL);
    return sent >= 0 ? sent : errno == EAGAIN || errno == EINTR ? NGHTTP2_ERR_WOULDBLOCK : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static ssize_t give_request(nghttp2_session *session, int32_t stream, uint8_t *room, size_t size, uint32_t *flags,
                            nghttp2_data_source *source, void *context) {
    (void)session, (void)stream, (void)source;
    exchange *self = context;
    size = XP_MIN(size, self->unsent.size);
    memcpy(room, self->unsent.data, size);
    self->unsent = xp_text_from(self->unsent, size);
    if (!self->unsent.size) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

static int take_reply(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes, size_t size,
                      void *context) {
    (void)session, (void)flags, (void)stream;
    xp_buffer *received = &((exchange *)context)->call->received;
    xp_buffer_append(received, bytes, size);
    return received->failed || received->size > INT32_MAX ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static void append_unescaped(xp_buffer *out, xp_text text) {
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        bool is_escape = *at == '%' && end - at > 2 && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        xp_buffer_putc(out, is_escape ? (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
}

static int take_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name, size_t name_size,
                       const uint8_t *value, size_t value_size, uint8_t flags, void *context) {
    (void)session, (void)frame, (void)flags;
    exchange *self = context;
    xp_text key = {(const char *)name, name_size}, text = {(const char *)value, value_size};
    int64_t status;
    if (xp_text_is(key, "grpc-status") && xp_text_to_i64(text, &status)) self->call->status = (int)status;
    if (xp_text_is(key, "grpc-message") && !self->message.size) append_unescaped(&self->message, text);
    return 0;
}

static int note_end(nghttp2_session *session, int32_t stream, uint32_t code, void *context) {
    (void)session, (void)stream, (void)code;
    ((exchange *)context)->has_ended = true;
    return 0;
}

static nghttp2_session *new_session(exchange *self) {
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks)) return NULL;
    nghttp2_session_callbacks_set_send_callback(callbacks, send_bytes);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_reply);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, note_end);
    nghttp2_session *session = NULL;
    nghttp2_session_client_new(&session, callbacks, self);
    nghttp2_session_callbacks_del(callbacks);
    return session;
}

static nghttp2_nv header(const char *name, const char *value) {
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE};
}

static bool submit(nghttp2_session *session, const xp_grpc_call *call) {
    const nghttp2_nv headers[] = {header(":method", "POST"),     header(":scheme", "http"),
                                  header(":path", call->method), header(":authority", call->authority),
                                  header("te", "trailers"),      header("content-type", "application/grpc")};
    nghttp2_settings_entry window = {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES};
    if (nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &window, 1) != 0) return false;
    if (nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, WINDOW_BYTES) != 0) return false;
    return nghttp2_submit_request(session, NULL, headers, XP_COUNT(headers),
                                  &(nghttp2_data_provider){.read_callback = give_request}, NULL) > 0;
}

static bool exchange_frames(nghttp2_session *session, exchange *self, xp_error *err) {
    while (!self->has_ended && nghttp2_session_send(session) == 0 && nghttp2_session_want_read(session)) {
        int64_t left_ms = (self->call->until_ns - xp_clock_ns(CLOCK_MONOTONIC)) / XP_NS_PER_MS;
        if (left_ms <= 0) return xp_fail(err, XP_IO, "did not answer in time");
        short events = POLLIN | (nghttp2_session_want_write(session) ? POLLOUT : 0);
        poll(&(struct pollfd){self->socket, events, 0}, 1, (int)XP_MIN(left_ms, INT32_MAX));
        uint8_t bytes[1 << 16];
        ssize_t size = recv(self->socket, bytes, sizeof bytes, 0);
        if (size < 0 && (errno == EAGAIN || errno == EINTR)) continue;
        if (size <= 0 || nghttp2_session_mem_recv(session, bytes, (size_t)size) < 0) break;
    }
    return true;
}

static bool check_reply(exchange *self, xp_error *err) {
    xp_grpc_call *call = self->call;
    if (call->received.failed) return xp_fail_memory(err);
    if (call->status == UNKNOWN_STATUS) return xp_fail(err, XP_IO, "hung up, or is not a profiler's gRPC server");
    if (call->status != XP_GRPC_OK)
        return xp_fail(err, XP_IO, "%s (gRPC status %d)",
                       self->message.size ? xp_buffer_string(&self->message) : "refused", call->status);
    if (call->received.size < PREFIX_BYTES || call->received.data[0])
        return xp_fail(err, XP_IO, "gave no reply that can be read");
    call->reply = xp_text_from(xp_buffer_text(&call->received), PREFIX_BYTES);
    return true;
}

bool xp_grpc_call_over(int socket, xp_grpc_call *call, xp_error *err) {
    xp_buffer body = {0};
    xp_buffer_putc(&body, 0); /* not compressed */
    for (int shift = 24; shift >= 0; shift -= 8) xp_buffer_putc(&body, (char)(call->request.size >> shift));
    xp_buffer_append(&body, call->request.data, call->request.size);
    call->status = UNKNOWN_STATUS;

    exchange self = {call, socket, .unsent = xp_buffer_text(&body)};
    nghttp2_session *session = new_session(&self);
    bool ok = (session && !body.failed && submit(session, call)) || xp_fail_memory(err);
    if (ok) ok = exchange_frames(session, &self, err);
    if (ok) ok = check_reply(&self, err);
    nghttp2_session_del(session);
    xp_buffer_free(&self.message);
    xp_buffer_free(&body);
    return ok;
}
