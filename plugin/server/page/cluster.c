/* The Cluster view's heat map, and the timeline's arrows between ranks. */
#include "analysis/distributed/collective_waits.h"
#include "server/page/page.h"

/* However many ranks and steps there are. A cell that stands for several shows the largest, so none is hidden. */
enum { MAX_BANDS = 64, MAX_COLUMNS = 100, MAX_ARROWS = 2000 };

typedef enum { STEP, LATE, WAIT, BUBBLE, FORWARD, BACKWARD, UPDATE, MEASURES } measure;

static const char *const measure_names[MEASURES] = {"step", "late", "wait", "bubble", "forward", "backward", "update"};

static int64_t measure_step(const xp_rank_step *step, measure what) {
    if (what == STEP) return xp_step_time(step);
    if (what == LATE) return step->late == XP_UNKNOWN ? XP_UNKNOWN : XP_MAX(step->late, 0);
    if (what < FORWARD) return what == WAIT ? step->wait : step->bubble;
    int64_t time = step->passes[XP_FORWARD + (what - FORWARD)];
    return time ? time : XP_UNKNOWN;
}

typedef struct {
    const xp_host *host; /* NULL if it is empty */
    int64_t value, step;
    xp_span span;
} cell;

typedef struct {
    measure what;
    xp_pairs hosts; /* by rank */
    XP_VEC(int64_t) numbers;
    size_t first, count; /* of those hosts */
    size_t band_size, column_size;
    cell (*cells)[MAX_COLUMNS];
} heat_map;

static size_t parts_of(size_t count, size_t size) { return (count + size - 1) / size; }

static bool lay_out(heat_map *self, const xp_run *run, const xp_selection *selection, xp_span wanted) {
    bool ok = (self->cells = calloc(MAX_BANDS, sizeof *self->cells));
    for (uint32_t h = 0; ok && h < run->hosts.count; h++)
        if (run->summaries || run->hosts.items[h].step_count)
            ok = xp_vec_push(&self->hosts, (xp_pair){(uint64_t)run->hosts.items[h].rank, h});
    xp_sort_pairs(self->hosts.items, self->hosts.count);
    for (uint32_t i = 0; ok && i < run->steps.count; i++)
        if (xp_selects_step(selection, i)) ok = xp_vec_push(&self->numbers, run->steps.items[i].number);
    xp_vec_sort(&self->numbers, xp_compare_i64);
    size_t distinct = 0;
    for (size_t i = 0; i < self->numbers.count; i++)
        if (!i || self->numbers.items[i] != self->numbers.items[distinct - 1])
            self->numbers.items[distinct++] = self->numbers.items[i];
    self->numbers.count = distinct;
    size_t end = XP_MIN((size_t)XP_MAX(wanted.end, 0), self->hosts.count);
    self->first = XP_MIN((size_t)XP_MAX(wanted.start, 0), end);
    self->count = end - self->first;
    self->band_size = XP_MAX(parts_of(self->count, MAX_BANDS), 1);
    self->column_size = XP_MAX(parts_of(distinct, MAX_COLUMNS), 1);
    return ok;
}

static bool fill(heat_map *self, xp_matching *matching) {
    for (size_t at = 0; at < self->count; at++) {
        uint32_t host = (uint32_t)self->hosts.items[self->first + at].value;
        const xp_rank_record *record = xp_matched_record(matching, host);
        if (!record) return false;
        for (size_t i = 0; i < record->steps.count; i++) {
            const xp_rank_step *step = &record->steps.items[i];
            int64_t value = measure_step(step, self->what);
            if (!step->selected || value == XP_UNKNOWN) continue;
            size_t place = xp_lower_bound(self->numbers.items, self->numbers.count, step->number);
            cell *to = &self->cells[at / self->band_size][place / self->column_size];
            if (!to->host || value > to->value)
                *to = (cell){&matching->run->hosts.items[host], value, step->number, step->parts.span};
        }
    }
    return true;
}

static void write_host(xp_buffer *out, const xp_host *host) {
    xp_json_member(out, "host", string, host->name);
    xp_json_member(out, "rank", value, xp_integer(host->rank));
}

static void write_cell(xp_buffer *out, const cell *one) {
    if (!one->host) {
        xp_json_value(out, xp_null());
        return;
    }
    xp_json_open(out, '{');
    write_host(out, one->host);
    xp_json_member(out, "step", integer, one->step);
    xp_json_member(out, "value_ps", integer, one->value);
    xp_json_member(out, "start_ps", integer, one->span.start);
    xp_json_member(out, "end_ps", integer, one->span.end);
    xp_buffer_putc(out, '}');
}

static void write_map(xp_buffer *out, const heat_map *self, const xp_run *run) {
    xp_json_open(out, '{');
    xp_json_member(out, "steps", open, '[');
    for (size_t i = 0; i < self->numbers.count; i += self->column_size) xp_json_integer(out, self->numbers.items[i]);
    xp_buffer_putc(out, ']');
    xp_json_member(out, "steps_in_column", integer, (int64_t)self->column_size);
    xp_json_member(out, "bands", open, '[');
    for (size_t at = 0; at < self->count; at += self->band_size) {
        xp_json_open(out, '{');
        write_host(out, &run->hosts.items[self->hosts.items[self->first + at].value]);
        xp_json_member(out, "first", integer, (int64_t)(self->first + at));
        xp_json_member(out, "count", integer, (int64_t)XP_MIN(self->band_size, self->count - at));
        xp_json_member(out, "cells", open, '[');
        for (size_t column = 0; column < parts_of(self->numbers.count, self->column_size); column++)
            write_cell(out, &self->cells[at / self->band_size][column]);
        xp_buffer_puts(out, "]}");
    }
    xp_buffer_puts(out, "]}");
}

bool xp_answer_heat_map(xp_request *request, xp_error *err) {
    const char *name;
    xp_span wanted = XP_ALL_TIME;
    heat_map self = {0};
    if (!xp_required(request, "measure", &name, err)) return false;
    if (!xp_integer_parameter(request, "first", &wanted.start, err)) return false;
    if (!xp_integer_parameter(request, "end", &wanted.end, err)) return false;
    if (!xp_page_open(request, err)) return false;
    while (self.what < MEASURES && strcmp(name, measure_names[self.what]) != 0) self.what++;
    if (self.what == MEASURES) return xp_fail(err, XP_INVALID, "there is no measure named \"%s\"", name);
    xp_matching matching;
    bool ok = xp_match_ranks(request->run, &request->selection, self.what >= FORWARD, &matching);
    if (ok) ok = lay_out(&self, request->run, &request->selection, wanted);
    if (ok) ok = fill(&self, &matching);
    if (ok) write_map(&request->body, &self, request->run);
    xp_matching_free(&matching);
    free(self.hosts.items);
    free(self.numbers.items);
    free((void *)self.cells);
    return ok || xp_fail_memory(err);
}

typedef XP_VEC(const xp_collective_call *) call_list;

static int by_key_and_time(const void *left, const void *right) {
    const xp_collective_call *a = *(const xp_collective_call *const *)left,
                             *b = *(const xp_collective_call *const *)right;
    if (a->key != b->key) return XP_ORDER(a->key, b->key);
    return xp_call_time(a) != xp_call_time(b) ? XP_ORDER(xp_call_time(a), xp_call_time(b))
                                              : XP_ORDER(a->event, b->event);
}

static bool list_calls(const xp_run *run, const xp_selection *selection, call_list *out) {
    for (uint32_t h = 0; h < run->hosts.count; h++) {
        const xp_member *member = &run->hosts.items[h].member;
        for (size_t i = 0; xp_selects_host(selection, h) && i < member->calls.count; i++)
            if (member->calls.items[i].key && !xp_vec_push(out, &member->calls.items[i])) return false;
    }
    xp_vec_sort(out, by_key_and_time);
    return true;
}

static void write_end(xp_buffer *out, const xp_timeline *timeline, const xp_collective_call *call, int64_t time) {
    xp_event_ref event = xp_run_event(timeline->run, call->event);
    const xp_row *row = &timeline->rows.items[timeline->row_of_track[event.track->id]];
    xp_json_integer(out, row->id);
    xp_json_integer(out, xp_lane_of(&row->lanes, event.index));
    xp_json_integer(out, time);
}

/* From the rank that came last to the end of the same collective on each other one. Only counts if `out` is NULL. */
static int64_t write_arrows(xp_buffer *out, const xp_timeline *timeline, const call_list *calls, xp_span window) {
    int64_t count = 0;
    for (size_t last = 0, i = 1; i < calls->count; i++) {
        const xp_collective_call *from = calls->items[last], *to = calls->items[i];
        if (from->key != to->key) last = i;
        if (last == i || to->span.end < from->span.start || from->span.end < to->span.start) continue;
        if (from->span.start > window.end || to->span.end < window.start) continue;
        count++;
        if (!out) continue;
        xp_json_open(out, '[');
        write_end(out, timeline, from, from->span.start);
        write_end(out, timeline, to, to->span.end);
        xp_buffer_putc(out, ']');
    }
    return count;
}

bool xp_answer_meetings(xp_request *request, xp_error *err) {
    const xp_timeline *timeline = xp_page_timeline(request, err);
    call_list calls = {0};
    bool ok = timeline && (list_calls(request->run, &request->selection, &calls) || xp_fail_memory(err));
    xp_buffer *out = &request->body;
    int64_t total = write_arrows(NULL, timeline, &calls, request->selection.window);
    xp_json_open(out, '{');
    xp_json_member(out, "total", integer, total);
    xp_json_member(out, "flows", open, '[');
    if (ok && total <= MAX_ARROWS) write_arrows(out, timeline, &calls, request->selection.window);
    xp_buffer_puts(out, "]}");
    free((void *)calls.items);
    return ok;
}
