/* Guessing steps from repetition.
 *
 * In a loop of N steps most ops run a multiple of N times, and most things happen exactly N times. So among the events
 * that repeat in step with the ops and take much of the time, the step is the one whose count most others share. */
#include "enrich/passes.h"

/* A marker takes at least this share of the time of the longest candidate, and on weak evidence, of the capture. */
#define MIN_SHARE_OF_CAPTURE 0.25
#define MIN_SHARE_OF_LONGEST 0.25

/* What repeats faster or more often than this is an inner loop. */
#define SHORTEST_STEP_PS 20000000
enum { MAX_STEPS = 100000 };

typedef struct {
    uint32_t count; /* leaving out those inside another of the same symbol */
    int64_t time;
    xp_span span;
    bool has_children;
    uint32_t last; /* the index of the latest */
} tally;

typedef struct {
    xp_track *track;
    uint32_t symbol, count;
    double time;
    xp_span span;
    bool drives; /* it calls something, on a thread that no other set going, as a training loop does */
    uint32_t last, support;
} repeater;

/* Of one symbol, or of all that occur equally often. */
typedef struct {
    uint32_t count, symbols;
    double work;
} frequency;

typedef struct {
    const xp_run *run;
    double min_time;
    xp_span work; /* from the first op to the last */
    tally *on_track;
    frequency *on_host; /* by symbol, until they are merged */
    size_t frequency_count;
    XP_VEC(repeater) repeaters;
} counts;

/* Inputs are prepared at their own pace, and a compilation, wait or launch is no step however often it happens. */
static bool can_be_step(xp_kind kind) {
    return kind != XP_KIND_PIPELINE && kind != XP_KIND_INPUT && kind != XP_KIND_COMPILE && kind != XP_KIND_SYNC &&
           kind != XP_KIND_LAUNCH;
}

static bool is_outermost(tally *so_far, const xp_events *events, uint32_t i) {
    if (!events->duration[i] || (so_far->count && events->start[i] < so_far->span.end)) return false;
    *so_far = (tally){so_far->count + 1,
                      so_far->time + events->duration[i],
                      {so_far->count ? so_far->span.start : events->start[i], xp_event_end(events, i)},
                      so_far->has_children || xp_event_continues(events, i, i + 1),
                      i};
    return true;
}

static bool add_tally(counts *self, xp_track *track, uint32_t symbol) {
    tally total = self->on_track[symbol];
    xp_kind kind = self->run->symbols.items[symbol].kind;
    self->on_track[symbol] = (tally){0};
    self->on_host[symbol].count += total.count;
    if (xp_kind_is_work(kind)) {
        self->on_host[symbol].work += (double)total.time;
        self->work = (xp_span){XP_MIN(self->work.start, total.span.start), XP_MAX(self->work.end, total.span.end)};
    }
    bool is_helper =
        track->device != XP_NONE || xp_links_to(self->run, track->first_event, track->first_event + 1).count;
    bool drives = total.has_children && !is_helper && !xp_kind_is_work(kind);
    bool is_inner_loop =
        total.count > MAX_STEPS || (total.span.end - total.span.start) / total.count < SHORTEST_STEP_PS;
    return total.count < 2 || is_inner_loop || !can_be_step(kind) ||
           xp_vec_push(&self->repeaters,
                       (repeater){track, symbol, total.count, (double)total.time, total.span, drives, total.last, 0});
}

static bool count_track(counts *self, xp_track *track) {
    const xp_events *events = &track->events;
    XP_VEC(uint32_t) seen = {0};
    bool ok = true;
    int64_t pipeline_end = -1;
    for (uint32_t i = 0; ok && i < events->count; i++) {
        if (!events->duration[i] || events->start[i] < pipeline_end) continue;
        if (xp_symbol_at(self->run, events, i)->kind == XP_KIND_PIPELINE) pipeline_end = xp_event_end(events, i);
        tally *so_far = &self->on_track[events->symbol[i]];
        if (is_outermost(so_far, events, i) && so_far->count == 1) ok = xp_vec_push(&seen, events->symbol[i]);
    }
    for (size_t i = 0; ok && i < seen.count; i++) ok = add_tally(self, track, seen.items[i]);
    free(seen.items);
    return ok;
}

/* What is spread over several tracks is a pool's work, not a loop. */
static void drop_scattered(counts *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->repeaters.count; i++) {
        repeater next = self->repeaters.items[i];
        if (next.count == self->on_host[next.symbol].count || next.track->device != XP_NONE)
            self->repeaters.items[kept++] = next;
    }
    self->repeaters.count = kept;
}

static bool merge_frequencies(counts *self) {
    xp_map index_of_count = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < self->run->symbols.count; i++) {
        frequency own = self->on_host[i];
        uint32_t index = xp_map_get(&index_of_count, own.count);
        if (index == XP_NONE) {
            ok = xp_map_put(&index_of_count, own.count, index = (uint32_t)self->frequency_count++);
            self->on_host[index] = (frequency){.count = own.count};
        }
        self->on_host[index].symbols++;
        self->on_host[index].work += own.work;
    }
    xp_map_free(&index_of_count);
    return ok;
}

/* A capture of many steps may begin or end inside one. An even count says too little to make two steps. */
static bool is_multiple(uint32_t count, uint32_t steps) {
    enum { MANY = 8 };
    if (steps == 2) return count == 2;
    int64_t each = ((int64_t)count + steps / 2) / steps;
    return each && llabs(count - each * steps) <= (steps >= MANY ? each : 0);
}

/* Whether, going by its last occurrence, it sets off half of what its thread does. */
static bool causes_work(const xp_run *run, const repeater *candidate) {
    const xp_track *track = candidate->track;
    uint32_t base = track->first_event, end = candidate->last + 1;
    while (xp_event_continues(&track->events, candidate->last, end)) end++;
    size_t own = xp_links_from(run, base + candidate->last, base + end).count;
    return own && 2 * own * candidate->count >= xp_links_from(run, base, base + track->events.count).count;
}

/* It goes on during half of the work, or it runs ahead of work that it causes. */
static bool goes_with_work(const counts *self, const repeater *candidate) {
    bool has_work = self->work.start <= self->work.end;
    if (!has_work || candidate->count == 2) return candidate->time >= self->min_time;
    xp_kind kind = self->run->symbols.items[candidate->symbol].kind;
    if (!candidate->drives && candidate->track->device == XP_NONE && kind != XP_KIND_COMPUTE) return false;
    double during = (double)xp_span_overlap(candidate->span, self->work) * candidate->count / (candidate->count - 1);
    return 2 * during >= (double)(self->work.end - self->work.start) ||
           (candidate->drives && candidate->span.start <= self->work.start && causes_work(self->run, candidate));
}

/* How many symbols occur as often as the candidate; 0 unless most of the work repeats with it. */
static uint32_t support_for(const counts *self, const repeater *candidate) {
    uint32_t support = 1;
    double in_step = 0, all = 0;
    if (!goes_with_work(self, candidate)) return 0;
    for (const frequency *next = self->on_host; next < self->on_host + self->frequency_count; next++) {
        if (next->count == candidate->count) support = next->symbols;
        in_step += is_multiple(next->count, candidate->count) ? next->work : 0;
        all += next->work;
    }
    return 2 * in_step >= all ? support : 0;
}

static const repeater *choose(const counts *self) {
    const repeater *best = NULL;
    double longest[2] = {0}, best_score = 0; /* by whether it drives */
    for (size_t i = 0; i < self->repeaters.count; i++) {
        repeater *next = &self->repeaters.items[i];
        if ((next->support = support_for(self, next)))
            longest[next->drives] = XP_MAX(longest[next->drives], next->time);
    }
    bool any_drives = longest[true] > 0;
    for (size_t i = 0; i < self->repeaters.count; i++) {
        const repeater *next = &self->repeaters.items[i];
        if (next->drives != any_drives || next->time < longest[any_drives] * MIN_SHARE_OF_LONGEST) continue;
        if (next->time * next->support > best_score) {
            best = next;
            best_score = next->time * next->support;
        }
    }
    return best;
}

static bool mark(const repeater *chosen) {
    const xp_events *events = &chosen->track->events;
    tally so_far = {0};
    for (uint32_t i = 0; i < events->count; i++)
        if (events->symbol[i] == chosen->symbol && is_outermost(&so_far, events, i) &&
            !xp_vec_push(&chosen->track->notes->markers, (xp_marker){.index = i, .number = XP_UNKNOWN}))
            return false;
    return true;
}

/* Most steps are within reach of the mean, whatever a few take. */
static bool is_regular(const repeater *chosen) {
    enum { REACH = 5 };
    const xp_events *events = &chosen->track->events;
    const xp_marker *markers = chosen->track->notes->markers.items;
    size_t periods = chosen->track->notes->markers.count - 1, usual = 0;
    int64_t total = xp_event_end(events, markers[periods].index) - xp_event_end(events, markers[0].index);
    for (size_t i = 0; i < periods; i++)
        usual += xp_event_end(events, markers[i + 1].index) - xp_event_end(events, markers[i].index) >=
                 total / (int64_t)periods / REACH;
    return 2 * usual > periods;
}

static bool adopt(xp_run *run, uint32_t host, const repeater *chosen) {
    if (!mark(chosen)) return false;
    if (causes_work(run, chosen) || is_regular(chosen))
        return xp_add_fact(run, host, "steps inferred from", run->symbols.items[chosen->symbol].label);
    chosen->track->notes->markers.count = 0;
    return true;
}

bool xp_infer_markers(xp_run *run, uint32_t host) {
    xp_span capture = run->hosts.items[host].span;
    counts self = {.run = run,
                   .min_time = (double)(capture.end - capture.start) * MIN_SHARE_OF_CAPTURE,
                   .work = {INT64_MAX, 0},
                   .on_track = calloc(run->symbols.count + 1, sizeof *self.on_track),
                   .on_host = calloc(run->symbols.count + 1, sizeof *self.on_host)};
    bool ok = self.on_track && self.on_host;
    for (size_t i = 0; ok && i < run->tracks.count; i++)
        if (run->tracks.items[i]->host == host) ok = count_track(&self, run->tracks.items[i]);
    if (ok) drop_scattered(&self);
    ok = ok && merge_frequencies(&self);
    const repeater *chosen = ok ? choose(&self) : NULL;
    ok = ok && (!chosen || adopt(run, host, chosen));
    free(self.repeaters.items);
    free(self.on_host);
    free(self.on_track);
    return ok;
}
