/* Sorting each track. */
#include "base/parallel.h"
#include "model/build.h"

static bool in_order(const xp_events *events) {
    for (uint32_t i = 0; i < events->count; i++) {
        if (events->symbol[i] == XP_DROPPED) return false;
        if (!i || events->start[i - 1] < events->start[i]) continue;
        if (events->start[i - 1] > events->start[i] || events->duration[i - 1] < events->duration[i]) return false;
    }
    return true;
}

static xp_pair by_start(const xp_events *events, uint32_t i) {
    return (xp_pair){(uint64_t)(events->start[i] + XP_TIME_LIMIT), i};
}

/* Many writers list each sort of event in order, one sort after another. False if the track is not like that. */
static bool merge_runs(const xp_events *events, xp_pair *order) {
    enum { MAX_RUNS = 8 };
    struct {
        uint32_t next, end;
    } runs[MAX_RUNS];
    size_t count = 0;
    for (uint32_t i = 0; i < events->count; i++) {
        if (events->symbol[i] == XP_DROPPED) return false;
        bool starts_run = !i || events->start[i] < events->start[i - 1];
        if (starts_run && count == MAX_RUNS) return false;
        if (starts_run) runs[count++].next = i;
        runs[count - 1].end = i + 1;
    }
    while (count) {
        size_t first = 0;
        for (size_t r = 1; r < count; r++)
            if (events->start[runs[r].next] < events->start[runs[first].next]) first = r;
        *order++ = by_start(events, runs[first].next++);
        if (runs[first].next == runs[first].end) runs[first] = runs[--count];
    }
    return true;
}

/* Fills `order` with the indexes of the events to keep: by start, longer first, then as they came. */
static uint32_t find_order(const xp_events *events, xp_pair *order) {
    uint32_t kept = events->count;
    if (!merge_runs(events, order)) {
        kept = 0;
        for (uint32_t i = 0; i < events->count; i++)
            if (events->symbol[i] != XP_DROPPED) order[kept++] = by_start(events, i);
        xp_sort_pairs(order, kept);
    }
    for (uint32_t first = 0, end = 0; first < kept; first = end) {
        while (end < kept && order[end].key == order[first].key) end++;
        if (end - first == 1) continue;
        for (uint32_t i = first; i < end; i++) order[i].key = ~(uint64_t)events->duration[order[i].value];
        xp_sort_pairs(order + first, end - first);
    }
    return kept;
}

/* The keys of `order` are spent by now, so they serve as scratch. */
static inline void permute(void *column, size_t item_size, xp_pair *order, uint32_t count) {
    char *items = column;
    if (!items) return;
    for (uint32_t i = 0; i < count; i++) memcpy(&order[i].key, items + order[i].value * item_size, item_size);
    for (uint32_t i = 0; i < count; i++) memcpy(items + i * item_size, &order[i].key, item_size);
}

/* `new_index` maps an event's old index to its new one, or to XP_NONE. */
static void move_notes(xp_track_notes *of_track, const uint32_t *new_index) {
    size_t kept = 0;
    for (size_t i = 0; i < of_track->notes.count; i++) {
        xp_note note = of_track->notes.items[i];
        if ((note.index = new_index[note.index]) != XP_NONE) of_track->notes.items[kept++] = note;
    }
    of_track->notes.count = kept;
    kept = 0;
    for (size_t i = 0; i < of_track->markers.count; i++) {
        xp_marker marker = of_track->markers.items[i];
        if ((marker.index = new_index[marker.index]) != XP_NONE) of_track->markers.items[kept++] = marker;
    }
    of_track->markers.count = kept;
}

static bool sort_track(void *context, size_t index, unsigned worker, xp_error *err) {
    (void)worker;
    xp_track *track = ((xp_track **)context)[index];
    xp_events *events = &track->events;
    if (in_order(events)) return true;
    xp_pair *order = xp_column_alloc(events->count, sizeof *order);
    if (!order) return xp_fail_memory(err);
    uint32_t kept = find_order(events, order);
    permute(events->start, sizeof *events->start, order, kept);
    permute(events->duration, sizeof *events->duration, order, kept);
    permute(events->symbol, sizeof *events->symbol, order, kept);
    permute(events->origin, sizeof *events->origin, order, kept);
    permute(events->device_start, sizeof *events->device_start, order, kept);
    permute(events->device_duration, sizeof *events->device_duration, order, kept);

    uint32_t *new_index = (uint32_t *)(void *)events->nesting; /* not yet in use */
    memset(new_index, 0xff, events->count * sizeof *new_index);
    for (uint32_t i = 0; i < kept; i++) new_index[order[i].value] = i;
    move_notes(track->notes, new_index);
    events->count = kept;
    free(order);
    return true;
}

bool xp_sort_tracks_from(xp_run *run, size_t first, xp_error *err) {
    return first == run->tracks.count ||
           xp_parallel(run->tracks.count - first, sort_track, (void *)(run->tracks.items + first), err);
}

static int compare_samples(const void *left, const void *right) {
    const xp_sample *a = left, *b = right;
    return a->time != b->time ? XP_ORDER(a->time, b->time) : XP_ORDER(a->value, b->value);
}

static int compare_allocations(const void *left, const void *right) {
    const xp_allocation *a = left, *b = right;
    return a->time != b->time ? XP_ORDER(a->time, b->time) : XP_ORDER(a->source, b->source);
}

static void sort_counter(xp_counter *counter) {
    /* Samples in order keep it, so that of two at one instant the later written stays in force. */
    for (size_t i = 1; i < counter->samples.count; i++) {
        if (counter->samples.items[i - 1].time <= counter->samples.items[i].time) continue;
        xp_vec_sort(&counter->samples, compare_samples);
        return;
    }
}

static void sort_allocator(xp_allocator *allocator) {
    for (size_t i = 1; i < allocator->records.count; i++) {
        if (compare_allocations(&allocator->records.items[i - 1], &allocator->records.items[i]) <= 0) continue;
        xp_vec_sort(&allocator->records, compare_allocations);
        return;
    }
}

bool xp_sort_tracks(xp_run *run, xp_error *err) {
    for (size_t i = 0; i < run->counters.count; i++) sort_counter(&run->counters.items[i]);
    for (size_t i = 0; i < run->allocators.count; i++) sort_allocator(&run->allocators.items[i]);
    return xp_sort_tracks_from(run, 0, err);
}
