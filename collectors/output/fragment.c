#include "collectors/output/fragment.h"

#include "collectors/buffer/tracks.h"
#include "proto/fragments.h"

enum { MAX_PROVISIONAL_SPANS = 1000 };

/* Where the encoder stands. */
typedef struct {
    xp_fragment *fragment;
    const xp_entry_batch *batch;
    const xp_entry *previous;
    int plane;
    bool has_plane;
} position;

static bool continues_line(const xp_entry *previous, const xp_entry *entry) {
    return previous && previous->record->track == entry->record->track && previous->start_ns <= entry->start_ns &&
           (entry->record->track || previous->thread->id == entry->thread->id);
}

static void begin_line(position *at, const xp_entry *entry) {
    xp_xspace_writer *writer = &at->fragment->writer;
    xp_track_id track = entry->record->track;
    int plane = track ? xp_track_plane(track) : XP_PLANE_HOST;
    if (!at->has_plane || plane != at->plane) xp_plane_write(plane, writer);
    at->plane = plane;
    at->has_plane = true;

    if (track) xp_track_write(track, at->fragment->offset_ns, writer);
    else xp_thread_write(entry->thread->id, entry->thread->name, at->fragment->offset_ns, writer);
}

static void write_event(position *at, const xp_entry *entry, const char *name, int64_t duration_ns) {
    xp_fragment *fragment = at->fragment;
    if (!continues_line(at->previous, entry)) begin_line(at, entry);
    at->previous = entry;
    int64_t offset_ns = entry->start_ns - fragment->start_ns - fragment->offset_ns;
    xp_xspace_event(&fragment->writer, name, (int64_t)((uint64_t)offset_ns * XP_PS_PER_NS),
                    (int64_t)((uint64_t)duration_ns * XP_PS_PER_NS));
}

static void write_args(const position *at, const xp_entry *entry) {
    xp_xspace_writer *writer = &at->fragment->writer;
    for (uint32_t i = 0; i < entry->arg_count; i++) {
        const xp_record *arg = at->batch->args.items[entry->first_arg + i];
        switch (arg->kind) {
        case XP_RECORD_INT: xp_xspace_int(writer, arg->text, arg->integer); break;
        case XP_RECORD_UINT: xp_xspace_uint(writer, arg->text, (uint64_t)arg->integer); break;
        case XP_RECORD_DOUBLE: xp_xspace_double(writer, arg->text, arg->real); break;
        default: xp_xspace_string(writer, arg->text, arg->text + strlen(arg->text) + 1);
        }
    }
}

static size_t write_spans(position *at, const xp_entry_list *spans, size_t max, bool are_open) {
    xp_xspace_writer *writer = &at->fragment->writer;
    size_t count = 0;
    for (size_t i = 0; i < spans->count && count < max; i++) {
        const xp_entry *span = &spans->items[i];
        if (!xp_fragment_takes(at->fragment, span)) continue;
        /* A source that is no longer heard may never end its spans. */
        int64_t cutoff_ns = are_open ? at->fragment->cutoff_ns[xp_tier_of_record(span->record)] : 0;
        write_event(at, span, span->record->text, (cutoff_ns ? cutoff_ns : span->end_ns) - span->start_ns);
        if (span->record->kind == XP_RECORD_STEP) {
            at->fragment->has_steps = true;
            /* Part of a step would spoil the mean step time, so it stays a plain span. A whole one is a root of
             * level 2, to outrank the frameworks' markers of the same step. */
            if (!are_open) xp_xspace_int(writer, "_r", 2);
            xp_xspace_int(writer, are_open ? "unfinished_step" : "step_num", span->record->integer);
        }
        if (are_open) xp_xspace_int(writer, "unfinished", 1);
        write_args(at, span);
        at->fragment->stack_count += span->record->source == XP_SOURCE_STACKS;
        count++;
    }
    return count;
}

void xp_fragment_begin(xp_fragment *fragment, const xp_entry_batch *batch, bool is_last) {
    xp_xspace_next_fragment(&fragment->writer);
    xp_xspace_plane(&fragment->writer, XP_PROVISIONAL_PLANE_ID, "/host:CPU");
    position at = {fragment, batch, .plane = XP_PLANE_HOST, .has_plane = true};
    write_spans(&at, &batch->open_spans, is_last ? SIZE_MAX : MAX_PROVISIONAL_SPANS, true);
}

static void write_heap_change(position *at, const xp_allocation_change *change) {
    xp_xspace_writer *writer = &at->fragment->writer;
    const xp_record *record = change->entry->record;
    write_event(at, change->entry, record->kind == XP_RECORD_ALLOCATION ? "MemoryAllocation" : "MemoryDeallocation", 0);
    xp_xspace_string(writer, "allocator_name", record->text);
    xp_xspace_int(writer, "addr", (int64_t)record->subject);
    xp_xspace_int(writer, "bytes_allocated", (int64_t)change->bytes_in_use);
    xp_xspace_int(writer, "peak_bytes_in_use", (int64_t)change->peak_bytes);
    if (change->bytes < 0) return;
    xp_xspace_int(writer, "requested_bytes", change->bytes);
    xp_xspace_int(writer, "allocation_bytes", change->bytes);
    if (change->op) xp_xspace_string(writer, "tf_op", change->op);
    write_args(at, change->entry);
}

static int by_thread_and_time(const void *left, const void *right) {
    const xp_entry *a = ((const xp_allocation_change *)left)->entry, *b = ((const xp_allocation_change *)right)->entry;
    return a->thread->id != b->thread->id ? XP_ORDER(a->thread->id, b->thread->id) : XP_ORDER(a, b);
}

static size_t write_heap_changes(position *at) {
    xp_fragment *fragment = at->fragment;
    fragment->changes.count = 0;
    for (size_t i = 0; i < at->batch->heap_changes.count; i++) {
        const xp_entry *entry = &at->batch->heap_changes.items[i];
        xp_allocation_change change;
        if (!xp_fragment_takes(fragment, entry)) continue;
        if (!xp_allocator_state_apply(&fragment->heap, entry, &change) || !xp_vec_push(&fragment->changes, change))
            xp_log_dropped++;
    }
    xp_vec_sort(&fragment->changes, by_thread_and_time);
    at->previous = NULL;
    for (size_t i = 0; i < fragment->changes.count; i++) write_heap_change(at, &fragment->changes.items[i]);
    return fragment->changes.count;
}

size_t xp_fragment_add_events(xp_fragment *fragment, const xp_entry_batch *batch) {
    position at = {.fragment = fragment, .batch = batch};
    fragment->stack_count = 0;
    size_t count = write_spans(&at, &batch->spans, SIZE_MAX, false);
    return count + write_heap_changes(&at);
}

void xp_fragment_free(xp_fragment *fragment) {
    xp_xspace_free(&fragment->writer);
    xp_allocator_state_free(&fragment->heap);
    free(fragment->changes.items);
}
