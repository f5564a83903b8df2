#include "analysis/analysis.h"
#include "analysis/serving/request_times.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"request", XP_TEXT, "Its id, else its index by arrival"},
    {"model", XP_TEXT, "The model that it asked"},
    {"start_ps", XP_INTEGER, "When it arrived"},
    {"latency_us", XP_REAL, "From then to the end of its reply, which the next four add up to"},
    {"queue_us", XP_REAL, "Waiting to be worked on"},
    {"host_us", XP_REAL, "Everything else, including the model on a CPU"},
    {"transfer_us", XP_REAL, "A device was copying for it or its batch"},
    {"device_us", XP_REAL, "A device was computing for it or its batch"},
    {"first_token_us", XP_REAL, "From its arrival to its first token"},
    {"between_tokens_us", XP_REAL, "The mean time from one of its tokens to the next"},
    {"tokens", XP_INTEGER, "Tokens in its reply"},
    {"input_tokens", XP_INTEGER, "Tokens in its prompt"},
    {"size", XP_INTEGER, "Its rows in a batch"},
    {"batches", XP_INTEGER, "The batches that it was in"},
    {"error", XP_TEXT, "The exception that ended it"},
    {"event_id", XP_INTEGER, "Its event"},
    {0},
};

static bool run_requests(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_request_times times = {0};
    bool ok = xp_time_requests(run, selection, &times);
    for (size_t i = 0; ok && i < times.requests.count; i++) {
        const xp_request_time *time = &times.requests.items[i];
        const xp_served_request *request = time->request;
        xp_table_add(out, XP_HOST_CELLS(run, request->host), xp_string(request->id), xp_string(request->model),
                     xp_integer(request->span.start), xp_microseconds(time->latency),
                     xp_known_microseconds(time->queue), xp_microseconds(time->host),
                     xp_known_microseconds(time->transfer), xp_known_microseconds(time->device),
                     xp_known_microseconds(time->first_token), xp_known_microseconds(time->between_tokens),
                     xp_integer(time->tokens), xp_integer(request->input_tokens), xp_integer(request->size),
                     xp_integer(time->batch_count), xp_string(request->error), xp_integer(request->event));
    }
    xp_table_sort(out, "latency_us");
    xp_request_times_free(&times);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_requests = {"requests", "Each request's latency, split by cause, slowest first", columns,
                                 .run = run_requests, XP_NO_REQUESTS};
