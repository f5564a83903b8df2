#include "model/events.h"

#include "base/arena.h"

static bool resize(void *column, size_t capacity, size_t item_size) {
    void **items = column;
    void *resized = *items ? realloc(*items, capacity * item_size) : xp_column_alloc(capacity, item_size);
    if (resized) *items = resized;
    return resized != NULL;
}

bool xp_events_reserve(xp_events *events, size_t capacity) {
    if (capacity <= events->capacity) return true;
    if (capacity > XP_MAX_TRACK_EVENTS || !resize(&events->start, capacity, sizeof *events->start)) return false;
    if (!resize(&events->duration, capacity, sizeof *events->duration)) return false;
    if (!resize(&events->symbol, capacity, sizeof *events->symbol)) return false;
    if (!resize(&events->nesting, capacity, sizeof *events->nesting)) return false;
    if (!resize(&events->origin, capacity, sizeof *events->origin)) return false;
    events->capacity = (uint32_t)capacity;
    return true;
}

bool xp_events_append(xp_events *events, xp_span span, uint32_t symbol, uint64_t source) {
    if (events->count == events->capacity && !xp_events_reserve(events, (size_t)events->count / 2 * 3 + 16))
        return false;
    uint32_t i = events->count++;
    events->start[i] = span.start;
    events->duration[i] = span.end - span.start;
    events->symbol[i] = symbol;
    events->nesting[i] = (xp_nesting){0};
    events->origin[i] = (xp_origin){source, XP_NO_STEP};
    return true;
}

void xp_events_free(xp_events *events) {
    free(events->start);
    free(events->duration);
    free(events->symbol);
    free(events->nesting);
    free(events->origin);
    free(events->device_start);
    free(events->device_duration);
    *events = (xp_events){0};
}

int64_t xp_event_self_time(const xp_events *events, uint32_t i) {
    int64_t self = events->duration[i], covered = 0;
    for (uint32_t child = i + 1; xp_event_continues(events, i, child); child++) {
        if (xp_event_parent(events, child) != i) continue;
        self -= xp_span_overlap(xp_event_span(events, child), (xp_span){covered, INT64_MAX});
        covered = XP_MAX(covered, xp_event_end(events, child));
    }
    return self;
}

int64_t *xp_events_self_times(const xp_events *events, xp_span window) {
    int64_t *self = xp_column_alloc(events->count, sizeof *self);
    if (!self) return NULL;
    for (uint32_t i = 0, last = XP_NONE; i < events->count; i++) {
        self[i] = xp_span_overlap(xp_event_span(events, i), window);
        xp_span part = xp_event_part_of_parent(events, i, &last);
        if (xp_event_parent(events, i) != XP_NONE) self[xp_event_parent(events, i)] -= xp_span_overlap(part, window);
    }
    return self;
}
