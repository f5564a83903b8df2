#include "analysis/analysis.h"
#include "analysis/serving/request_times.h"

static const xp_column columns[] = {
    {"model", XP_TEXT, "Unknown for all requests together; each model follows, if there are several"},
    {"percentile", XP_TEXT, "mean, p50, p75, p90, p99, p99.9 or max"},
    {"latency_us", XP_REAL, "The latency at that percentile, which the next four add up to"},
    {"queue_us", XP_REAL, "That request was waiting to be worked on"},
    {"host_us", XP_REAL, "Everything else, including the model on a CPU"},
    {"transfer_us", XP_REAL, "A device was copying for it or its batch"},
    {"device_us", XP_REAL, "A device was computing for it or its batch"},
    {"first_token_us", XP_REAL, "The same percentile of the times to a first token"},
    {"between_tokens_us", XP_REAL, "The same percentile of the times from one token to the next"},
    {"count", XP_INTEGER, "Requests in all"},
    {"per_second", XP_REAL, "Their rate, from the first arrival to the last reply"},
    {"request", XP_TEXT, "The request that has this latency"},
    {"event_id", XP_INTEGER, "Its event"},
    {0},
};

static const struct {
    const char *name;
    double percent;
} percentiles[] = {{"p50", 50}, {"p75", 75}, {"p90", 90}, {"p99", 99}, {"p99.9", 99.9}, {"max", 100}};

/* Some requests. Each list is keyed by a time, and sorted. */
typedef struct {
    const char *model;
    xp_pairs latencies, first_tokens, gaps;
} group;

typedef XP_VEC(group) group_list;

static xp_value mean_of(const xp_pairs *times) {
    xp_sum sum = 0;
    for (size_t i = 0; i < times->count; i++) sum += times->items[i].key;
    return xp_real((double)sum / 1e6 / (double)times->count);
}

static xp_value percentile_of(const xp_pairs *times, double percent) {
    return times->count ? xp_microseconds(times->items[xp_percentile_index(percent, times->count)].key) : xp_null();
}

static void add_known(double *sum, int64_t time) {
    if (time != XP_UNKNOWN) *sum = (isnan(*sum) ? 0 : *sum) + (double)time / 1e6;
}

static void add_group(xp_table *out, const xp_request_times *times, group *self) {
    xp_pairs *lists[] = {&self->latencies, &self->first_tokens, &self->gaps};
    for (size_t i = 0; i < XP_COUNT(lists); i++) xp_sort_pairs(lists[i]->items, lists[i]->count);
    size_t count = self->latencies.count;
    double queue = NAN, host = NAN, transfer = NAN, device = NAN, n = (double)count;
    xp_span all = {INT64_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        const xp_request_time *time = &times->requests.items[self->latencies.items[i].value];
        add_known(&queue, time->queue);
        add_known(&host, time->host);
        add_known(&transfer, time->transfer);
        add_known(&device, time->device);
        all = (xp_span){XP_MIN(all.start, time->request->span.start), XP_MAX(all.end, time->request->span.end)};
    }
    xp_value rate = xp_real(n * 1e12 / (double)(all.end - all.start));
    xp_table_add(out, xp_string(self->model), xp_string("mean"), mean_of(&self->latencies), xp_real(queue / n),
                 xp_real(host / n), xp_real(transfer / n), xp_real(device / n), mean_of(&self->first_tokens),
                 mean_of(&self->gaps), xp_integer((int64_t)count), rate, xp_null(), xp_null());
    for (size_t i = 0; count && i < XP_COUNT(percentiles); i++) {
        double percent = percentiles[i].percent;
        const xp_request_time *time =
            &times->requests.items[self->latencies.items[xp_percentile_index(percent, count)].value];
        xp_table_add(out, xp_string(self->model), xp_string(percentiles[i].name), xp_microseconds(time->latency),
                     xp_known_microseconds(time->queue), xp_microseconds(time->host),
                     xp_known_microseconds(time->transfer), xp_known_microseconds(time->device),
                     percentile_of(&self->first_tokens, percent), percentile_of(&self->gaps, percent),
                     xp_integer((int64_t)count), rate, xp_string(time->request->id), xp_integer(time->request->event));
    }
}

static bool add_request(group *self, const xp_request_time *time, size_t index) {
    if (!xp_vec_push(&self->latencies, (xp_pair){(uint64_t)time->latency, index})) return false;
    return time->first_token == XP_UNKNOWN ||
           xp_vec_push(&self->first_tokens, (xp_pair){(uint64_t)time->first_token, index});
}

/* The first group has all requests. */
static bool form_groups(const xp_run *run, const xp_request_times *times, group_list *groups) {
    xp_map ids = {0};
    bool ok = xp_vec_push(groups, (group){0});
    for (size_t i = 0; ok && i < times->requests.count; i++) {
        const xp_request_time *time = &times->requests.items[i];
        const char *model = time->request->model;
        if (model && xp_map_get(&ids, (uintptr_t)model) == XP_NONE) {
            ok = xp_map_put(&ids, (uintptr_t)model, (uint32_t)groups->count);
            if (ok) ok = xp_vec_push(groups, (group){.model = model});
        }
        if (ok) ok = add_request(groups->items, time, i);
        if (ok && model) ok = add_request(&groups->items[xp_map_get(&ids, (uintptr_t)model)], time, i);
    }
    for (size_t i = 0; ok && i < times->token_gaps.count; i++) {
        xp_pair gap = times->token_gaps.items[i];
        uint32_t id = xp_map_get(&ids, (uintptr_t)run->serving.requests.items[gap.value].model);
        ok = xp_vec_push(&groups->items[0].gaps, gap);
        if (ok && id != XP_NONE) ok = xp_vec_push(&groups->items[id].gaps, gap);
    }
    xp_map_free(&ids);
    return ok;
}

static bool run_latency(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_request_times times = {0};
    group_list groups = {0};
    bool ok = xp_time_requests(run, selection, &times);
    if (ok && times.requests.count) ok = form_groups(run, &times, &groups);
    for (size_t i = 0; i < groups.count; i++) {
        group *next = &groups.items[i];
        if (ok && (!i || next->latencies.count < times.requests.count)) add_group(out, &times, next);
        free(next->latencies.items);
        free(next->first_tokens.items);
        free(next->gaps.items);
    }
    free(groups.items);
    xp_request_times_free(&times);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_latency = {"latency", "Percentiles of the requests' latency, split by cause", columns,
                                .run = run_latency, XP_NO_REQUESTS};
