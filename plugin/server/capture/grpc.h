/* grpc.h: one unary gRPC call, without TLS. */
#pragma once

#include "base/buffer.h"

enum { XP_GRPC_OK = 0, XP_GRPC_ALREADY_EXISTS = 6, XP_GRPC_UNAVAILABLE = 14 };

typedef struct {
    const char *authority, *method; /* "host:port", and "/package.Service/Method" */
    xp_text request;
    int64_t until_ns; /* on the monotonic clock */

    int status;
    xp_buffer received; /* for the caller to free either way */
    xp_text reply;      /* in there */
} xp_grpc_call;

/* `socket` is connected and does not block. False, with the server's own message if it gave one, unless all is well. */
bool xp_grpc_call_over(int socket, xp_grpc_call *call, xp_error *err);
