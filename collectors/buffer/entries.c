#include "collectors/buffer/entries.h"

enum { BATCH_CHUNKS = 16, MAX_OPEN_SPANS = 1 << 18 };

static void count_unless(bool kept) {
    if (!kept) xp_log_dropped++;
}

void xp_entries_begin(xp_entries *entries, xp_instant now) {
    entries->first_ticks = now.ticks;
    entries->first_id = xp_log_next_id();
    xp_timebase_add(&entries->timebase, now);
}

/* Chunks */

static int by_release(const void *left, const void *right) {
    const xp_chunk *a = *(xp_chunk *const *)left, *b = *(xp_chunk *const *)right;
    return XP_ORDER(a->seen.released_at - 1, b->seen.released_at - 1); /* those in use come last */
}

static int by_thread_and_age(const void *left, const void *right) {
    const xp_chunk *a = *(xp_chunk *const *)left, *b = *(xp_chunk *const *)right;
    return a->thread.id != b->thread.id ? XP_ORDER(a->thread.id, b->thread.id) : XP_ORDER(a->first_id, b->first_id);
}

static void recycle_chunks(xp_entries *entries) {
    for (xp_chunk **link = &entries->chunks, *chunk; (chunk = *link);) {
        if (!chunk->seen.released_at || chunk->seen.done < chunk->seen.used) {
            link = &chunk->next;
            continue;
        }
        *link = chunk->next;
        xp_log_recycle(chunk);
    }
}

/* Lists the chunks, oldest first. */
static void look_at_chunks(xp_entries *entries) {
    xp_log_collect(&entries->chunks);
    entries->order.count = 0;
    for (xp_chunk *chunk = entries->chunks; chunk; chunk = chunk->next) {
        chunk->seen.released_at = chunk->released_at; /* first: if it is released, `used` is final */
        chunk->seen.used = atomic_load_explicit(&chunk->used, memory_order_acquire);
        count_unless(xp_vec_push(&entries->order, chunk));
    }
    xp_vec_sort(&entries->order, by_release);
}

/* The ticks by which `count` chunks had been filled. */
static uint64_t horizon(const xp_entries *entries, size_t count) {
    uint64_t ticks = count < entries->order.count ? entries->order.items[count]->seen.released_at : 0;
    return ticks ? XP_MAX(ticks, entries->first_ticks) : UINT64_MAX;
}

/* Details */

static bool add_detail(xp_entries *entries, xp_record *record, size_t size) {
    uint32_t index = (uint32_t)entries->details.count, first = xp_map_get(&entries->first_details, record->subject);
    if (!xp_vec_push(&entries->details, (xp_detail){record, size, XP_NONE, index})) return false;
    if (first == XP_NONE) return xp_map_put(&entries->first_details, record->subject, index);
    xp_detail *head = &entries->details.items[first];
    entries->details.items[head->last].next = index;
    head->last = index;
    return true;
}

/* Looks past the cut, since an argument may follow its event's end. */
static void gather_details(xp_entries *entries, uint64_t until) {
    entries->details.count = 0;
    entries->has_allocations = false;
    xp_map_clear(&entries->first_details);
    for (size_t i = 0; i < entries->order.count; i++) {
        xp_chunk *chunk = entries->order.items[i];
        for (size_t at = chunk->seen.done, size; at < chunk->seen.used; at += size) {
            xp_record *record = xp_record_at(chunk, at);
            size = xp_record_size(chunk, record);
            if (record->ticks > until) break;
            entries->has_allocations |= record->kind == XP_RECORD_ALLOCATION;
            if (record->kind >= XP_RECORD_END && !record->is_taken) count_unless(add_detail(entries, record, size));
        }
    }
}

static xp_detail *detail_at(const xp_entries *entries, uint32_t index) {
    return index == XP_NONE ? NULL : &entries->details.items[index];
}

static xp_detail *first_detail(const xp_entries *entries, uint64_t id) {
    return detail_at(entries, xp_map_get(&entries->first_details, id));
}

/* The earliest of a span's ends counts. 0 is none. */
static uint64_t earlier_end(uint64_t a, uint64_t b) { return a - 1 < b - 1 ? a : b; }

static uint64_t end_among(const xp_entries *entries, const xp_detail *detail, uint64_t end) {
    for (; detail; detail = detail_at(entries, detail->next))
        if (detail->record->kind == XP_RECORD_END) end = earlier_end(end, detail->record->ticks);
    return end;
}

static void add_arg(xp_entry_batch *batch, xp_entry *entry, const xp_record *arg) {
    if (!entry->arg_count) entry->first_arg = (uint32_t)batch->args.count;
    if (xp_vec_push(&batch->args, arg)) entry->arg_count++;
    else xp_log_dropped++;
}

static void take_args(xp_entries *entries, xp_entry *entry, xp_detail *detail) {
    for (; detail; detail = detail_at(entries, detail->next)) {
        detail->record->is_taken = true;
        if (detail->record->kind != XP_RECORD_END) add_arg(&entries->batch, entry, detail->record);
    }
}

/* Open spans */

/* Copies a record but for its `end`, which its thread may be writing. `subject` becomes the copy's size. */
static void copy_record(xp_buffer *to, const xp_record *record, size_t size) {
    xp_record *copy = (xp_record *)xp_buffer_extend(to, size);
    if (!copy) return;
    *copy = (xp_record){.track = record->track,
                        .kind = record->kind,
                        .source = record->source,
                        .subject = size,
                        .integer = record->integer};
    memcpy(copy->text, record->text, size - sizeof *record);
}

static void update_open_span(xp_entries *entries, xp_open_span *span) {
    if (span->chunk) {
        const xp_record *record = xp_record_at(span->chunk, span->id - span->chunk->first_id);
        span->end = earlier_end(span->end, atomic_load_explicit(&record->end, memory_order_relaxed));
        if (span->chunk->seen.released_at) span->chunk = NULL;
    }
    xp_detail *detail = first_detail(entries, span->id);
    span->end = end_among(entries, detail, span->end);
    for (; detail; detail = detail_at(entries, detail->next)) {
        detail->record->is_taken = true;
        if (detail->record->kind == XP_RECORD_END) continue;
        copy_record(&span->records, detail->record, detail->size);
        count_unless(!span->records.failed);
    }
}

static void keep_open(xp_entries *entries, xp_chunk *chunk, const xp_record *record, uint64_t id, int64_t start_ns) {
    xp_open_span span = {id, .chunk = chunk, .thread = chunk->thread, .start_ns = start_ns};
    if (entries->open.count < MAX_OPEN_SPANS) copy_record(&span.records, record, xp_record_size(chunk, record));
    if (span.records.size && xp_vec_push(&entries->open, span)) {
        update_open_span(entries, xp_vec_last(&entries->open));
        return;
    }
    xp_buffer_free(&span.records);
    xp_log_dropped++;
}

static void forget_done_spans(xp_entries *entries) {
    size_t kept = 0;
    for (size_t i = 0; i < entries->open.count; i++) {
        if (entries->open.items[i].is_done) xp_buffer_free(&entries->open.items[i].records);
        else entries->open.items[kept++] = entries->open.items[i];
    }
    entries->open.count = kept;
}

static int64_t end_ns_of(xp_entries *entries, uint64_t end, int64_t start_ns, uint64_t cut) {
    int64_t end_ns = end && end <= cut ? xp_timebase_ns(&entries->timebase, end) : entries->batch.cut_ns;
    return XP_MAX(end_ns, start_ns);
}

static void list_open_spans(xp_entries *entries, uint64_t cut) {
    xp_entry_batch *batch = &entries->batch;
    for (size_t i = 0; i < entries->open.count; i++) {
        xp_open_span *span = &entries->open.items[i];
        const char *at = span->records.data, *end = at + span->records.size;
        xp_entry entry = {(const xp_record *)at, &span->thread, span->start_ns,
                          .end_ns = end_ns_of(entries, span->end, span->start_ns, cut)};
        while ((at += ((const xp_record *)at)->subject) < end) add_arg(batch, &entry, (const xp_record *)at);
        span->is_done = span->end && span->end <= cut;
        batch->step_count += span->is_done && entry.record->kind == XP_RECORD_STEP;
        xp_entry_list *list = span->is_done ? &entries->loose : &batch->open_spans;
        count_unless(xp_vec_push(list, entry));
    }
}

/* The spans around an allocation */

static void leave_spans_before(xp_entries *entries, int64_t time_ns) {
    while (entries->enclosing.count && xp_vec_last(&entries->enclosing)->end_ns < time_ns) entries->enclosing.count--;
}

static void enter_span(xp_entries *entries, const xp_record *record, int64_t start_ns, int64_t end_ns) {
    if (record->track != XP_OWN_THREAD) return;
    leave_spans_before(entries, start_ns);
    (void)xp_vec_push(&entries->enclosing, (xp_entry){record, .end_ns = end_ns});
}

static void enter_thread(xp_entries *entries, int32_t id, uint64_t cut) {
    entries->enclosing.count = 0;
    for (size_t i = 0; i < entries->open.count; i++) {
        const xp_open_span *span = &entries->open.items[i];
        if (span->thread.id != id) continue;
        enter_span(entries, (const xp_record *)span->records.data, span->start_ns,
                   end_ns_of(entries, span->end, span->start_ns, cut));
    }
}

/* Records */

/* What is older than every capture gets the time 0. */
static int64_t time_of(xp_entries *entries, const xp_record *record) {
    uint64_t time = record->ticks;
    if (record->time_format) memcpy(&time, record->text + strlen(record->text) + 1, sizeof time);
    if (record->time_format == XP_DATED_IN_NS) return (int64_t)time;
    return time >= entries->first_ticks ? xp_timebase_ns(&entries->timebase, time) : 0;
}

static void read_span(xp_entries *entries, xp_chunk *chunk, xp_entry *entry, uint64_t id, uint64_t cut) {
    const xp_record *record = entry->record;
    xp_detail *details = first_detail(entries, id);
    uint64_t end = atomic_load_explicit(&record->end, memory_order_relaxed);
    if (record->time_format) {
        entry->end_ns =
            record->time_format == XP_DATED_IN_NS ? (int64_t)end : end_ns_of(entries, end, entry->start_ns, cut);
    } else {
        end = end_among(entries, details, end);
        entry->end_ns = end_ns_of(entries, end, entry->start_ns, cut);
        if (entries->has_allocations) enter_span(entries, record, entry->start_ns, entry->end_ns);
        if (!end || end > cut) {
            keep_open(entries, chunk, record, id, entry->start_ns);
            return;
        }
    }
    take_args(entries, entry, details);
    entries->batch.step_count += record->kind == XP_RECORD_STEP;
    xp_entry_list *list = record->time_format || record->track ? &entries->loose : &entries->batch.spans;
    count_unless(xp_vec_push(list, *entry));
}

static bool is_from_before(const xp_entries *entries, xp_chunk *chunk, uint64_t id) {
    uint64_t offset = id - chunk->first_id;
    if (offset >= chunk->seen.done || offset % XP_RECORD_WORD) return id < entries->first_id;
    return xp_record_at(chunk, offset)->ticks < entries->first_ticks;
}

static void read_record(xp_entries *entries, xp_chunk *chunk, const xp_record *record, uint64_t id, uint64_t cut) {
    if (record->kind >= XP_RECORD_END) { /* if it is not taken, its event has been written already */
        count_unless(record->is_taken || record->kind == XP_RECORD_END ||
                     is_from_before(entries, chunk, record->subject));
        return;
    }
    xp_entry entry = {record, &chunk->thread, .start_ns = time_of(entries, record)};
    if (record->kind <= XP_RECORD_STEP) {
        read_span(entries, chunk, &entry, id, cut);
    } else if (record->kind == XP_RECORD_ALLOCATION || record->kind == XP_RECORD_FREE) {
        leave_spans_before(entries, entry.start_ns);
        entry.enclosing = entries->enclosing.count ? xp_vec_last(&entries->enclosing)->record->text : NULL;
        take_args(entries, &entry, first_detail(entries, id));
        count_unless(xp_vec_push(&entries->batch.heap_changes, entry));
    } else {
        count_unless(xp_vec_push(&entries->batch.others, entry));
    }
}

static void read_chunks(xp_entries *entries, uint64_t cut) {
    entries->enclosing.count = 0;
    for (size_t i = 0; i < entries->order.count; i++) {
        xp_chunk *chunk = entries->order.items[i];
        if (entries->has_allocations && (!i || entries->order.items[i - 1]->thread.id != chunk->thread.id))
            enter_thread(entries, chunk->thread.id, cut);
        while (chunk->seen.done < chunk->seen.used) {
            const xp_record *record = xp_record_at(chunk, chunk->seen.done);
            if (record->ticks > cut) break;
            if (record->ticks >= entries->first_ticks)
                read_record(entries, chunk, record, chunk->first_id + chunk->seen.done, cut);
            chunk->seen.done += xp_record_size(chunk, record);
        }
    }
}

static int by_time(const void *left, const void *right) {
    const xp_entry *a = left, *b = right;
    return a->start_ns != b->start_ns ? XP_ORDER(a->start_ns, b->start_ns)
                                      : XP_ORDER(a->record->ticks, b->record->ticks);
}

static int by_line_and_time(const void *left, const void *right) {
    const xp_entry *a = left, *b = right;
    if (a->record->track != b->record->track) return XP_ORDER(a->record->track, b->record->track);
    if (!a->record->track && a->thread->id != b->thread->id) return XP_ORDER(a->thread->id, b->thread->id);
    return a->start_ns != b->start_ns ? XP_ORDER(a->start_ns, b->start_ns) : XP_ORDER(b->end_ns, a->end_ns);
}

uint64_t xp_entries_read(xp_entries *entries, uint64_t until) {
    xp_entry_batch *batch = &entries->batch;
    batch->spans.count = batch->open_spans.count = batch->heap_changes.count = batch->others.count = 0;
    batch->args.count = batch->step_count = entries->loose.count = 0;
    recycle_chunks(entries);
    forget_done_spans(entries);

    look_at_chunks(entries);
    /* Each batch looks at every chunk, so a long queue is read in large ones. */
    size_t count = XP_MAX(BATCH_CHUNKS, entries->order.count / 32);
    uint64_t cut = XP_MIN(until, horizon(entries, count)), look_until = horizon(entries, count + BATCH_CHUNKS / 4);
    batch->cut_ns = xp_timebase_ns(&entries->timebase, cut);
    xp_vec_sort(&entries->order, by_thread_and_age);
    gather_details(entries, look_until);
    for (size_t i = 0; i < entries->open.count; i++) update_open_span(entries, &entries->open.items[i]);
    read_chunks(entries, cut);
    list_open_spans(entries, cut);

    xp_vec_sort(&entries->loose, by_line_and_time);
    xp_vec_sort(&batch->open_spans, by_line_and_time);
    xp_vec_sort(&batch->heap_changes, by_time);
    if (!xp_vec_take(&batch->spans, &entries->loose)) xp_log_dropped += entries->loose.count;
    return cut;
}

void xp_entries_end(xp_entries *entries) {
    recycle_chunks(entries);
    for (size_t i = 0; i < entries->open.count; i++) xp_buffer_free(&entries->open.items[i].records);
    xp_entry_batch *batch = &entries->batch;
    void *arrays[] = {batch->spans.items,      batch->open_spans.items,      batch->heap_changes.items,
                      batch->others.items,     (void *)batch->args.items,    entries->open.items,
                      entries->loose.items,    (void *)entries->order.items, entries->details.items,
                      entries->enclosing.items};
    for (size_t i = 0; i < XP_COUNT(arrays); i++) free(arrays[i]);
    xp_map_free(&entries->first_details);
    *entries = (xp_entries){.chunks = entries->chunks};
}
