#include "timeline/lanes.h"

enum { FAN = 16, NEARBY_LANES = 8 };

bool xp_lanes_place(xp_lanes *lanes, uint32_t lane, uint32_t event) {
    while (lanes->count <= lane)
        if (!xp_vec_push(lanes, (xp_lane){0})) return false;
    return xp_vec_push(&lanes->items[lane].events, event);
}

typedef struct {
    uint32_t event, lane;
} ancestor;

typedef struct {
    xp_lanes *lanes;
    const xp_events *events;
    XP_VEC(ancestor) ancestors;
    XP_VEC(int64_t) ends; /* of each lane's last event */
    xp_pairs spare;       /* a heap of the lanes that were opened for crowds, by when they were last known to be free */
} packer;

static bool is_free(const packer *self, uint32_t lane, int64_t time) {
    return lane >= self->ends.count || self->ends.items[lane] <= time;
}

/* Trying every lane in turn would be quadratic where thousands of events overlap. */
static uint32_t crowded_lane(packer *self, xp_span span) {
    while (self->spare.count && (int64_t)self->spare.items[0].key <= span.start) {
        uint32_t lane = (uint32_t)self->spare.items[0].value;
        bool available = is_free(self, lane, span.start);
        xp_heap_replace_first(&self->spare, (xp_pair){(uint64_t)(available ? span.end : self->ends.items[lane]), lane});
        if (available) return lane;
    }
    uint32_t lane = (uint32_t)self->ends.count;
    return xp_heap_push(&self->spare, (xp_pair){(uint64_t)span.end, lane}) ? lane : XP_NONE;
}

static bool pack_event(packer *self, uint32_t i) {
    xp_span span = xp_event_span(self->events, i);
    uint32_t enclosing = xp_event_enclosing(self->events, i);
    while (self->ancestors.count && xp_vec_last(&self->ancestors)->event != enclosing) self->ancestors.count--;
    uint32_t lane = self->ancestors.count ? xp_vec_last(&self->ancestors)->lane + 1 : 0;
    for (uint32_t first = lane; !is_free(self, lane, span.start);)
        if (++lane == first + NEARBY_LANES && (lane = crowded_lane(self, span)) == XP_NONE) return false;
    if (lane == self->ends.count && !xp_vec_push(&self->ends, 0)) return false;
    self->ends.items[lane] = span.end;
    if (!xp_lanes_place(self->lanes, lane, i)) return false;
    return xp_vec_push(&self->ancestors, (ancestor){i, lane});
}

bool xp_lanes_pack(xp_lanes *lanes, const xp_events *events) {
    packer self = {.lanes = lanes, .events = events};
    bool ok = true;
    for (uint32_t i = 0; ok && i < events->count; i++) ok = pack_event(&self, i);
    free(self.ancestors.items);
    free(self.ends.items);
    free(self.spare.items);
    return ok && xp_lanes_index(lanes, events);
}

/* Ties go to the earlier, so that the answer does not depend on how a range was split. */
static uint32_t longer(const xp_events *events, uint32_t a, uint32_t b) {
    if (events->duration[a] != events->duration[b]) return events->duration[a] > events->duration[b] ? a : b;
    return XP_MIN(a, b);
}

static uint32_t longest_of(const xp_events *events, const uint32_t *candidates, size_t first, size_t end,
                           uint32_t best) {
    for (size_t i = first; i < end; i++) best = longer(events, best, candidates[i]);
    return best;
}

bool xp_lanes_index(xp_lanes *lanes, const xp_events *events) {
    for (size_t l = 0; l < lanes->count; l++) {
        xp_lane *lane = &lanes->items[l];
        if (lane->events.count < FAN) continue;
        uint32_t *level = lane->longest = malloc(lane->events.count / (FAN - 1) * sizeof *level);
        if (!level) return false;
        const uint32_t *below = lane->events.items;
        for (size_t count = lane->events.count / FAN; count; below = level, level += count, count /= FAN)
            for (size_t i = 0; i < count; i++)
                level[i] = longest_of(events, below, i * FAN + 1, (i + 1) * FAN, below[i * FAN]);
    }
    return true;
}

void xp_lanes_free(xp_lanes *lanes) {
    for (size_t i = 0; i < lanes->count; i++) {
        free(lanes->items[i].events.items);
        free(lanes->items[i].longest);
    }
    free(lanes->items);
    *lanes = (xp_lanes){0};
}

uint32_t xp_lane_of(const xp_lanes *lanes, uint32_t event) {
    for (uint32_t lane = 0; lane < lanes->count; lane++) {
        const uint32_t *events = lanes->items[lane].events.items;
        size_t at = 0, count = lanes->items[lane].events.count;
        XP_BISECT(at, count, i, events[i] < event);
        if (at < count && events[at] == event) return lane;
    }
    return XP_NONE;
}

/* Among the lane's positions from `first` up to `end`, which is beyond it. */
static uint32_t longest_between(const xp_lane *lane, const xp_events *events, size_t first, size_t end) {
    const uint32_t *level = lane->events.items, *above = lane->longest;
    uint32_t best = level[first];
    for (size_t count = lane->events.count; end - first >= (size_t)2 * FAN;
         level = above, count /= FAN, above += count) {
        size_t whole_first = (first + FAN - 1) / FAN, whole_end = end / FAN;
        best = longest_of(events, level, first, whole_first * FAN, best);
        best = longest_of(events, level, whole_end * FAN, end, best);
        first = whole_first;
        end = whole_end;
    }
    return longest_of(events, level, first, end, best);
}

/* The first position from `low` on whose event starts at `time` or later. Gallops, since it is usually near. */
static size_t position_at(const xp_lane *lane, const xp_events *events, size_t low, int64_t time) {
    size_t high = low;
    for (size_t stride = 1; high < lane->events.count && events->start[lane->events.items[high]] < time; stride *= 2) {
        low = high + 1;
        high += stride;
    }
    XP_BISECT(low, XP_MIN(high, lane->events.count), i, events->start[lane->events.items[i]] < time);
    return low;
}

static bool add_mark(const xp_lane *lane, const xp_events *events, size_t first, size_t end, xp_lane_marks *out) {
    if (first == end) return true;
    xp_span span = {events->start[lane->events.items[first]], xp_event_end(events, lane->events.items[end - 1])};
    return xp_vec_push(out, (xp_lane_mark){span, longest_between(lane, events, first, end), (uint32_t)(end - first)});
}

bool xp_find_lane_marks(const xp_lane *lane, const xp_events *events, xp_span window, int64_t width,
                        xp_lane_marks *out) {
    const uint32_t *ids = lane->events.items;
    size_t first = position_at(lane, events, 0, window.start);
    bool reaches_in =
        first && xp_event_end(events, ids[first - 1]) > window.start && events->duration[ids[first - 1]] >= width;
    if (reaches_in && !add_mark(lane, events, first - 1, first, out)) return false;
    for (size_t end; first < lane->events.count && events->start[ids[first]] < window.end; first = end) {
        int64_t start = events->start[ids[first]], rest_of_bucket = width - (start - window.start) % width;
        end = position_at(lane, events, first + 1, start + XP_MIN(rest_of_bucket, window.end - start));
        /* Only a bucket's last event can be as long as the bucket. */
        size_t short_end = events->duration[ids[end - 1]] >= width ? end - 1 : end;
        if (!add_mark(lane, events, first, short_end, out)) return false;
        if (!add_mark(lane, events, short_end, end, out)) return false;
    }
    return true;
}
