/* address.h: the addresses that a request may have this server connect to. */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct {
    char host[256], port[8];
    char whole[272]; /* as gRPC writes it */
    bool is_listed;  /* else it must be loopback */
} xp_address;

/* Takes "[grpc://]host:port". Fails unless it is loopback or in `listed`: hosts or host:port, parted by commas. */
bool xp_address_read(xp_address *address, xp_text text, const char *listed, xp_error *err);

/* Returns a socket that does not block, or -1. */
int xp_address_connect(const xp_address *address, xp_error *err);
