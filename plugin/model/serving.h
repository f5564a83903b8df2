/* serving.h: the requests that a job answered, and the batches that it answered them in. */
#pragma once

#include "model/events.h"
#include "model/value.h"

/* What an event is to a request. */
typedef enum { XP_QUEUED, XP_DEQUEUED, XP_WORK, XP_BATCH, XP_TOKEN } xp_part_type;

typedef struct {
    int64_t time;
    uint32_t request, event; /* an index into the requests; a run-wide id */
    xp_part_type type;
} xp_request_part;

/* Integers may be XP_UNKNOWN. */
typedef struct {
    uint32_t event, host;
    xp_span span;
    const char *id;
    const char *model, *error; /* or NULL */
    int64_t size;              /* its rows in a batch */
    int64_t input_tokens;
    int64_t queue_time, first_token_time, tokens; /* where a trace states sums, and has no marks */
    bool is_cut;                                  /* the capture ended before it did */
    bool has_thread;                              /* what its thread did meanwhile was for it alone */
    size_t first_part, part_count;                /* by time */
} xp_served_request;

typedef struct {
    uint32_t event;
    const char *phase;     /* "prefill", "decode"; or NULL */
    int64_t size, padding; /* rows of requests and rows added, or XP_UNKNOWN */
    uint32_t request_count;
    int64_t first_arrival; /* of the requests that had been in no batch before, or XP_UNKNOWN */
    const char *model;
} xp_batch;

typedef struct {
    XP_VEC(xp_served_request) requests; /* by start */
    XP_VEC(xp_request_part) parts;
    XP_VEC(xp_batch) batches; /* by event */
    bool replaces_steps;      /* the job marks no steps but its requests and batches */
} xp_serving;

/* NULL if the event is none. */
xp_batch *xp_batch_of(const xp_serving *serving, uint32_t event);
