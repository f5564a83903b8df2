/* request_times.h: where each request's time went. */
#pragma once

#include "model/selection.h"

/* What the trace does not tell is XP_UNKNOWN. The known parts from `queue` to `device` add up to the latency. */
typedef struct {
    const xp_served_request *request;
    int64_t latency, queue, host, transfer, device;
    int64_t to_host;                 /* of the transfer */
    int64_t host_before, host_after; /* of the host's time, that before the device's first work and after its last */
    int64_t first_token, between_tokens, tokens, batch_count;
} xp_request_time;

typedef struct {
    XP_VEC(xp_request_time) requests; /* by start; without those that the capture cut short */
    xp_pairs token_gaps;              /* each with its request's index in the run */
} xp_request_times;

/* False when out of memory. Free the result either way. */
bool xp_time_requests(const xp_run *run, const xp_selection *selection, xp_request_times *out);
void xp_request_times_free(xp_request_times *times);

/* Sets `device` to the time in which a device computed for each batch, or XP_UNKNOWN. False when out of memory. */
bool xp_time_batches(const xp_run *run, int64_t *device);

/* Of `count` sorted values, the index of the one that is that percentile. */
static inline size_t xp_percentile_index(double percent, size_t count) {
    return XP_MIN((size_t)(percent * (double)count / 100), count - 1);
}

static inline xp_value xp_known_microseconds(int64_t time) {
    return time == XP_UNKNOWN ? xp_null() : xp_real((double)time / 1e6);
}

#define XP_NO_REQUESTS                                                                                                 \
    "No requests were recorded. Put each one's handling inside `with xplainer.request(id):`, and a batch's work "      \
    "inside `with xplainer.serving(*ids), xplainer.span(\"batch\"):`. TensorFlow Serving's traces have them already."
