/* memory_profile */
#include "analysis/memory/peak.h"
#include "server/xprof/xprof.h"

/* Protobuf's JSON has 64-bit integers as strings. */
static void write_long(xp_buffer *out, const char *key, int64_t value) {
    xp_json_member(out, key, open, '"');
    xp_buffer_i64(out, value == XP_UNKNOWN ? 0 : value);
    xp_buffer_putc(out, '"');
}

static int64_t integer_in(const xp_table *table, size_t row, const char *column) {
    xp_value cell = xp_table_cell(table, row, column);
    return cell.type == XP_NULL ? 0 : cell.integer;
}

static void write_stats(xp_buffer *out, const char *key, const xp_allocation *record) {
    xp_json_member(out, key, open, '{');
    write_long(out, "stackReservedBytes", record->reserved_bytes);
    write_long(out, "heapAllocatedBytes", record->used_bytes);
    write_long(out, "freeMemoryBytes", record->free_bytes);
    xp_json_member(out, "fragmentation", real, xp_or_zero(record->fragmentation));
    write_long(out, "peakBytesInUse", record->lifetime_peak_bytes);
    xp_buffer_putc(out, '}');
}

static void write_activity(xp_buffer *out, const xp_allocation *record, int64_t step) {
    xp_json_open(out, '{');
    xp_json_member(out, "memoryActivity", string, record->is_free ? "DEALLOCATION" : "ALLOCATION");
    write_long(out, "requestedBytes", record->requested_bytes);
    write_long(out, "allocationBytes", record->bytes);
    write_long(out, "address", (int64_t)record->address);
    write_long(out, "stepId", step);
    xp_json_member(out, "tfOpName", string, record->op ? record->op : "");
    xp_json_member(out, "regionType", string, record->region ? record->region : "");
    xp_json_member(out, "dataType", string, record->data_type ? record->data_type : "INVALID");
    xp_json_member(out, "tensorShape", string, record->shape ? record->shape : "");
    xp_buffer_putc(out, '}');
}

typedef struct {
    xp_table peaks, timeline, live;
} memory_tables;

typedef struct {
    xp_buffer *out;
    const xp_run *run;
    int64_t offset; /* from the run's times to the reply's */
    const xp_allocator *allocator;
    memory_tables all, own; /* the second borrows the allocator's rows from the first */
    xp_map freed;           /* by a free's index, that of the allocation that it ends */
} profile;

/* Puts each allocator's rows together, in the order that they had. */
static bool analyse_by_allocator(const xp_analysis *analysis, const xp_request *request, xp_table *out, xp_error *err) {
    if (!xp_analyse(analysis, request->run, &request->selection, out, err)) return false;
    size_t count = xp_table_rows(out), width = out->column_count;
    xp_pair *order = calloc(count + 1, sizeof *order);
    xp_value *cells = calloc(out->cells.count + 1, sizeof *cells);
    if (!order || !cells) {
        free(order);
        free(cells);
        return xp_fail_memory(err);
    }
    for (size_t i = 0; i < count; i++) order[i] = (xp_pair){(uintptr_t)xp_table_cell(out, i, "allocator").text, i};
    xp_sort_pairs(order, count);
    for (size_t i = 0; i < count; i++)
        memcpy(cells + i * width, xp_table_row(out, order[i].value), width * sizeof *cells);
    free(order);
    free(out->cells.items);
    out->cells.items = cells;
    out->cells.capacity = out->cells.count;
    return true;
}

static xp_table rows_of(const xp_table *all, const xp_allocator *allocator) {
    size_t first = 0, count = xp_table_rows(all), width = all->column_count;
    XP_BISECT(first, count, i, (uintptr_t)xp_table_cell(all, i, "allocator").text < (uintptr_t)allocator->name);
    size_t end = first;
    XP_BISECT(end, count, i, xp_table_cell(all, i, "allocator").text == allocator->name);
    return (xp_table){all->columns, width,
                      .cells = {.items = xp_table_row(all, first), .count = (end - first) * width}};
}

/* The first record at that time which is the one described: with that much in use, or allocated by that op. */
static const xp_allocation *record_at(const profile *self, int64_t time, int64_t used, const char *op) {
    const xp_allocation *records = self->allocator->records.items;
    size_t low = 0, count = self->allocator->records.count;
    XP_BISECT(low, count, i, records[i].time < time);
    for (size_t i = low; i < count && records[i].time == time; i++)
        if (used == XP_UNKNOWN ? !records[i].is_free && records[i].op == op : records[i].used_bytes == used)
            return &records[i];
    return &records[low];
}

static void write_snapshot(const profile *self, const xp_allocation *record) {
    xp_json_open(self->out, '{');
    write_long(self->out, "timeOffsetPs", self->offset + record->time);
    write_stats(self->out, "aggregationStats", record);
    xp_json_key(self->out, "activityMetadata");
    xp_allocation activity = *record;
    uint32_t freed = xp_map_get(&self->freed, (uint64_t)(record - self->allocator->records.items));
    if (freed != XP_NONE) {
        const xp_allocation *block = &self->allocator->records.items[freed];
        activity.op = block->op;
        activity.region = block->region;
        activity.shape = block->shape;
        activity.data_type = block->data_type;
    }
    write_activity(self->out, &activity,
                   xp_step_number(self->run, xp_step_at(self->run, self->allocator->host, record->time)));
    xp_buffer_putc(self->out, '}');
}

static void write_summary(const profile *self, const xp_allocation *peak) {
    xp_json_member(self->out, "profileSummary", open, '{');
    write_long(self->out, "peakBytesUsageLifetime", integer_in(&self->own.peaks, 0, "lifetime_peak_bytes"));
    xp_allocation stats = *peak;
    stats.lifetime_peak_bytes = xp_allocation_usage(peak);
    write_stats(self->out, "peakStats", &stats);
    write_long(self->out, "peakStatsTimePs", self->offset + peak->time);
    write_long(self->out, "memoryCapacity", integer_in(&self->own.peaks, 0, "capacity_bytes"));
    write_long(self->out, "numAllocations", integer_in(&self->own.peaks, 0, "allocation_count"));
    write_long(self->out, "numDeallocations", integer_in(&self->own.peaks, 0, "free_count"));
    xp_buffer_putc(self->out, '}');
}

static bool is_recorded(const profile *self, size_t row) {
    return xp_table_cell(&self->own.live, row, "count").type != XP_NULL;
}

static void write_live(const profile *self) {
    const xp_table *live = &self->own.live;
    xp_buffer *out = self->out;
    xp_json_member(out, "memoryProfileSnapshots", open, '[');
    for (size_t i = 0; i < xp_table_rows(live); i++)
        if (is_recorded(self, i))
            write_snapshot(self, record_at(self, integer_in(live, i, "first_time_ps"), XP_UNKNOWN,
                                           xp_table_cell(live, i, "op").text));
    xp_buffer_putc(out, ']');
    xp_json_member(out, "specialAllocations", open, '[');
    for (size_t i = 0; i < xp_table_rows(live); i++) {
        int64_t bytes = integer_in(live, i, "allocated_bytes");
        if (is_recorded(self, i)) continue;
        const char *region = xp_table_cell(live, i, "region").text;
        bool is_stack = strcmp(region, "reserved") == 0;
        write_activity(out,
                       &(xp_allocation){.bytes = bytes,
                                        .requested_bytes = bytes,
                                        .op = is_stack ? "stack" : region,
                                        .shape = "unknown",
                                        .region = is_stack ? "stack" : "persist/dynamic"},
                       0);
    }
    xp_buffer_putc(out, ']');
    xp_json_member(out, "activeAllocations", open, '[');
    int64_t snapshots = 0, specials = 0;
    for (size_t i = 0; i < xp_table_rows(live); i++) {
        xp_json_open(out, '{');
        write_long(out, "snapshotIndex", is_recorded(self, i) ? snapshots++ : -1);
        write_long(out, "specialIndex", is_recorded(self, i) ? -1 : specials++);
        write_long(out, "numOccurrences", is_recorded(self, i) ? integer_in(live, i, "count") : 1);
        xp_buffer_putc(out, '}');
    }
    xp_buffer_putc(out, ']');
}

static void write_allocator(const profile *self, const xp_allocation *peak) {
    const xp_table *timeline = &self->own.timeline;
    xp_json_member(self->out, self->allocator->name, open, '{');
    write_summary(self, peak);
    xp_json_member(self->out, "sampledTimelineSnapshots", open, '[');
    for (size_t i = 0; i < xp_table_rows(timeline); i++)
        write_snapshot(
            self, record_at(self, integer_in(timeline, i, "time_ps"), integer_in(timeline, i, "used_bytes"), NULL));
    xp_buffer_putc(self->out, ']');
    write_live(self);
    xp_buffer_putc(self->out, '}');
}

static bool match_frees(profile *self) {
    xp_map live = {0};
    bool ok = true;
    xp_map_clear(&self->freed);
    for (uint32_t i = 0; ok && i < self->allocator->records.count; i++) {
        const xp_allocation *record = &self->allocator->records.items[i];
        uint32_t block = xp_map_get(&live, record->address);
        if (!record->is_free) ok = xp_map_put(&live, record->address, i);
        else if (block != XP_NONE) {
            ok = xp_map_put(&self->freed, i, block);
            xp_map_remove(&live, record->address);
        }
    }
    xp_map_free(&live);
    return ok;
}

/* When a TPU ran each program, which XProf draws under the heap. */
static void write_programs(const profile *self, const xp_selection *selection) {
    xp_json_member(self->out, "hloModules", open, '[');
    int64_t written = 0;
    for (size_t t = 0; t < self->run->tracks.count; t++) {
        const xp_track *track = self->run->tracks.items[t];
        xp_text plane = xp_text_after_last(xp_text_of(track->process), "/device:");
        if (track->stores != XP_ROW_MODULES || !xp_text_starts(plane, "TPU") || !xp_selects_track(selection, track))
            continue;
        for (uint32_t i = 0; i < track->events.count; i++) {
            xp_json_open(self->out, '{');
            xp_json_member(self->out, "name", string, xp_symbol_at(self->run, &track->events, i)->name);
            write_long(self->out, "startTimePs", self->offset + track->events.start[i]);
            write_long(self->out, "endTimePs", self->offset + xp_event_end(&track->events, i));
            write_long(self->out, "id", written++);
            xp_json_member(self->out, "planeName", text, plane);
            xp_buffer_putc(self->out, '}');
        }
    }
    xp_buffer_putc(self->out, ']');
}

static int compare_names(const void *left, const void *right) {
    return strcmp((*(const xp_allocator *const *)left)->name, (*(const xp_allocator *const *)right)->name);
}

static bool write_profile(profile *self, const xp_selection *selection, xp_error *err) {
    XP_VEC(const xp_allocator *) allocators = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < self->run->allocators.count; i++)
        if (xp_peak_of(self->run, selection, &self->run->allocators.items[i]))
            ok = xp_vec_push(&allocators, &self->run->allocators.items[i]) || xp_fail_memory(err);
    xp_vec_sort(&allocators, compare_names);
    for (size_t i = 1; ok && i < allocators.count; i++)
        if (allocators.items[i]->host != allocators.items[0]->host ||
            allocators.items[i]->name == allocators.items[i - 1]->name)
            ok = xp_fail(err, XP_INVALID, "memory_profile needs exactly one host");
    xp_json_raw(self->out, "{\"numHosts\":1,\"version\":1");
    write_programs(self, selection);
    xp_json_member(self->out, "memoryIds", open, '[');
    for (size_t i = 0; i < allocators.count; i++) xp_json_string(self->out, allocators.items[i]->name);
    xp_buffer_puts(self->out, "],\"memoryProfilePerAllocator\":{");
    for (size_t i = 0; ok && i < allocators.count; i++) {
        const xp_allocator *each = self->allocator = allocators.items[i];
        self->own = (memory_tables){rows_of(&self->all.peaks, each), rows_of(&self->all.timeline, each),
                                    rows_of(&self->all.live, each)};
        ok = match_frees(self) || xp_fail_memory(err);
        write_allocator(self, xp_peak_of(self->run, selection, self->allocator));
    }
    xp_buffer_puts(self->out, "}}");
    free((void *)allocators.items);
    return ok;
}

bool xp_xprof_memory(xp_request *request, xp_error *err) {
    profile self = {.out = &request->body, .run = request->run, .offset = xp_xprof_time_offset(request)};
    bool ok = analyse_by_allocator(&xp_memory, request, &self.all.peaks, err);
    if (ok) ok = analyse_by_allocator(&xp_memory_timeline, request, &self.all.timeline, err);
    if (ok) ok = analyse_by_allocator(&xp_memory_at_peak, request, &self.all.live, err);
    if (ok) ok = write_profile(&self, &request->selection, err);
    xp_table_free(&self.all.peaks);
    xp_table_free(&self.all.timeline);
    xp_table_free(&self.all.live);
    xp_map_free(&self.freed);
    return ok;
}
