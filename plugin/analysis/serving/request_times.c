#include "analysis/serving/request_times.h"

#include "model/effects.h"

/* Where several hold at once, the first counts. */
enum { COMPUTING, SENDING, RECEIVING, QUEUING, ON_HOST, STATES };

typedef struct {
    xp_span span;
    int state;
} stretch;

typedef XP_VEC(stretch) stretches;

typedef struct {
    const xp_run *run;
    xp_effect_walk walk;
    stretches caused; /* by each event so far, one list after another, since many requests share a batch */
    xp_pairs lists;   /* where each starts and ends */
    xp_map list_of_event;
    stretches own;    /* of the request at hand */
    xp_span *watched; /* for each host, the time in which its devices were recorded */
    bool failed;
} timer;

static int by_start(const void *left, const void *right) {
    return XP_ORDER(((const stretch *)left)->span.start, ((const stretch *)right)->span.start);
}

/* False when out of memory. */
static bool start(timer *self, const xp_run *run) {
    *self = (timer){run, .walk = {.run = run}, .watched = calloc(run->hosts.count + 1, sizeof *self->watched)};
    for (size_t i = 0; self->watched && i < run->tracks.count; i++) {
        const xp_track *track = run->tracks.items[i];
        if (track->device == XP_NONE || !track->events.count || !run->hosts.items[track->host].has_device_work)
            continue;
        xp_span own = {track->events.start[0], xp_event_end(&track->events, track->events.count - 1)};
        xp_span *all = &self->watched[track->host];
        *all = all->end ? (xp_span){XP_MIN(all->start, own.start), XP_MAX(all->end, own.end)} : own;
    }
    return self->watched;
}

static bool is_watched(const timer *self, xp_event_ref event) {
    return xp_span_overlap(self->watched[event.track->host], xp_event_span(&event.track->events, event.index));
}

static bool note_effect(void *context, xp_event_ref cause, xp_event_ref effect) {
    (void)cause;
    timer *self = context;
    const xp_symbol *symbol = xp_symbol_at(self->run, &effect.track->events, effect.index);
    if (effect.track->device == XP_NONE) return symbol->service != XP_IS_BATCH;
    if (!xp_kind_is_work(symbol->kind) && effect.track->stores != XP_ROW_MODULES) return false;
    int state = symbol->kind != XP_KIND_COPY ? COMPUTING : symbol->copies_to_host ? RECEIVING : SENDING;
    self->failed |= !xp_vec_push(&self->caused, (stretch){xp_event_span(&effect.track->events, effect.index), state});
    return false;
}

/* Adds the devices' work for that event to `own`. */
static void add_device_work(timer *self, uint32_t event) {
    uint32_t list = xp_map_get(&self->list_of_event, event);
    if (list == XP_NONE) {
        size_t first = self->caused.count;
        list = (uint32_t)self->lists.count;
        bool ok = xp_walk_effects(&self->walk, xp_run_event(self->run, event), note_effect, self);
        if (ok) ok = xp_vec_push(&self->lists, (xp_pair){first, self->caused.count});
        if (ok) ok = xp_map_put(&self->list_of_event, event, list);
        if ((self->failed |= !ok)) return;
    }
    for (size_t i = self->lists.items[list].key; i < self->lists.items[list].value; i++)
        self->failed |= !xp_vec_push(&self->own, self->caused.items[i]);
}

/* Shares `window` out among the states, by `own`, which is sorted. */
static void share_out(const timer *self, xp_span window, int64_t time[static STATES]) {
    int64_t now = window.start, until[STATES] = {[ON_HOST] = INT64_MAX};
    memset(time, 0, STATES * sizeof *time);
    for (size_t i = 0; i <= self->own.count; i++) {
        const stretch *next = i < self->own.count ? &self->own.items[i] : NULL;
        int64_t stop = next ? XP_MIN(next->span.start, window.end) : window.end;
        for (int state = 0; state < STATES; state++) {
            int64_t end = XP_MAX(now, XP_MIN(stop, until[state]));
            time[state] += end - now;
            now = end;
        }
        if (next) until[next->state] = XP_MAX(until[next->state], next->span.end);
    }
}

/* A wait ends when a mark says so or a batch begins. Returns whether the request has any. */
static bool add_queuing(timer *self, const xp_served_request *request, const xp_request_part *parts) {
    int64_t since = XP_UNKNOWN;
    bool queues = false;
    for (size_t i = 0; i < request->part_count; i++) {
        if (parts[i].type == XP_QUEUED && since == XP_UNKNOWN) since = parts[i].time;
        if (parts[i].type == XP_DEQUEUED && !queues && since == XP_UNKNOWN) since = request->span.start;
        queues |= since != XP_UNKNOWN;
        if (since == XP_UNKNOWN || (parts[i].type != XP_DEQUEUED && parts[i].type != XP_BATCH)) continue;
        self->failed |= !xp_vec_push(&self->own, (stretch){{since, parts[i].time}, QUEUING});
        since = XP_UNKNOWN;
    }
    if (since != XP_UNKNOWN) self->failed |= !xp_vec_push(&self->own, (stretch){{since, request->span.end}, QUEUING});
    return queues;
}

static bool time_tokens(xp_request_time *time, const xp_request_part *parts, uint64_t index, xp_pairs *gaps) {
    const xp_served_request *request = time->request;
    int64_t count = 0, last = 0;
    time->first_token = request->first_token_time;
    for (size_t i = 0; i < request->part_count; i++) {
        time->batch_count += parts[i].type == XP_BATCH;
        if (parts[i].type != XP_TOKEN) continue;
        if (!count++) time->first_token = parts[i].time - request->span.start;
        else if (!xp_vec_push(gaps, (xp_pair){(uint64_t)(parts[i].time - last), index})) return false;
        last = parts[i].time;
    }
    time->tokens = count ? count : request->tokens;
    /* With only sums to go by, the last token is taken to end the request. */
    int64_t until_last = count ? last - request->span.start : time->latency;
    bool has_gaps = time->tokens > 1 && time->first_token != XP_UNKNOWN && time->first_token <= until_last;
    time->between_tokens = has_gaps ? (until_last - time->first_token) / (time->tokens - 1) : XP_UNKNOWN;
    return count || !has_gaps || xp_vec_push(gaps, (xp_pair){(uint64_t)time->between_tokens, index});
}

static void split_host_time(const timer *self, xp_request_time *time) {
    xp_span all = time->request->span, working = {all.end, all.start};
    for (const stretch *next = self->own.items; next && next < self->own.items + self->own.count; next++)
        if (next->state != QUEUING && xp_span_overlap(next->span, all))
            working = (xp_span){XP_MIN(working.start, next->span.start), XP_MAX(working.end, next->span.end)};
    if (working.start >= working.end) return;
    int64_t states[STATES];
    share_out(self, (xp_span){all.start, working.start}, states);
    time->host_before = states[ON_HOST];
    share_out(self, (xp_span){working.end, all.end}, states);
    time->host_after = states[ON_HOST];
}

static void time_request(timer *self, size_t index, xp_request_times *out) {
    const xp_served_request *request = &self->run->serving.requests.items[index];
    const xp_request_part *parts = request->part_count ? &self->run->serving.parts.items[request->first_part] : NULL;
    bool has_device = is_watched(self, xp_run_event(self->run, request->event));
    self->own.count = 0;
    if (has_device && request->has_thread) add_device_work(self, request->event);
    for (size_t i = 0; has_device && i < request->part_count; i++)
        if (parts[i].type == XP_WORK || parts[i].type == XP_BATCH) add_device_work(self, parts[i].event);
    bool queues = add_queuing(self, request, parts);
    xp_vec_sort(&self->own, by_start);
    int64_t states[STATES];
    share_out(self, request->span, states);
    if (!queues && (queues = request->queue_time != XP_UNKNOWN)) {
        states[QUEUING] = XP_MIN(request->queue_time, states[ON_HOST]);
        states[ON_HOST] -= states[QUEUING];
    }
    xp_request_time time = {request,
                            request->span.end - request->span.start,
                            .queue = queues ? states[QUEUING] : XP_UNKNOWN,
                            .host = states[ON_HOST],
                            .transfer = has_device ? states[SENDING] + states[RECEIVING] : XP_UNKNOWN,
                            .device = has_device ? states[COMPUTING] : XP_UNKNOWN,
                            .to_host = states[RECEIVING]};
    split_host_time(self, &time);
    self->failed |= !time_tokens(&time, parts, index, &out->token_gaps) || !xp_vec_push(&out->requests, time);
}

static bool finish(timer *self) {
    xp_effect_walk_free(&self->walk);
    free(self->caused.items);
    free(self->lists.items);
    free(self->own.items);
    free(self->watched);
    xp_map_free(&self->list_of_event);
    return !self->failed;
}

bool xp_time_requests(const xp_run *run, const xp_selection *selection, xp_request_times *out) {
    timer self;
    if (!start(&self, run)) return false;
    for (size_t i = 0; !self.failed && i < run->serving.requests.count; i++) {
        xp_event_ref event = xp_run_event(run, run->serving.requests.items[i].event);
        if (!run->serving.requests.items[i].is_cut && xp_selects_track(selection, event.track) &&
            xp_selects_event(selection, &event.track->events, event.index))
            time_request(&self, i, out);
    }
    return finish(&self);
}

void xp_request_times_free(xp_request_times *times) {
    free(times->requests.items);
    free(times->token_gaps.items);
}

bool xp_time_batches(const xp_run *run, int64_t *device) {
    timer self;
    if (!start(&self, run)) return false;
    for (size_t i = 0; !self.failed && i < run->serving.batches.count; i++) {
        uint32_t event = run->serving.batches.items[i].event;
        device[i] = XP_UNKNOWN;
        self.own.count = 0;
        if (self.watched[xp_run_event(run, event).track->host].end) add_device_work(&self, event);
        if (!self.own.count && !is_watched(&self, xp_run_event(run, event))) continue;
        xp_vec_sort(&self.own, by_start);
        int64_t states[STATES];
        share_out(&self, XP_ALL_TIME, states);
        device[i] = states[COMPUTING];
    }
    return finish(&self);
}
