#include "analysis/distributed/rank_record.h"

enum { STEPS_THAT_SPARE_THE_FIRST = 4, NOTICEABLE_SHARE = 200 };

size_t xp_first_judged_step(const xp_rank_record *record) {
    size_t selected = 0;
    for (size_t i = 0; i < record->steps.count; i++) selected += record->steps.items[i].selected;
    return selected >= STEPS_THAT_SPARE_THE_FIRST;
}

/* Sends and receives may overlap, so their union is broken down. Its parts follow those of the steps and calls. */
static size_t add_exchanges(const xp_rank_record *self, xp_breakdown *parts, uint32_t *steps) {
    size_t count = 0;
    for (size_t i = 0; i < self->calls.count; i++) {
        const xp_collective_call *call = &self->calls.items[i].call;
        if (!xp_is_point_to_point(call->type) || call->step == XP_NONE) continue;
        xp_span span = call->span;
        if (count) span.start = XP_MAX(span.start, parts[count - 1].span.end);
        if (span.start < span.end) parts[count].span = span, steps[count++] = call->step;
    }
    return count;
}

static bool break_down(xp_rank_record *self, const xp_run *run, uint32_t host) {
    size_t steps = self->steps.count, calls = self->calls.count;
    xp_breakdown *parts = calloc(steps + 2 * calls + 1, sizeof *parts);
    uint32_t *exchange_steps = calloc(calls + 1, sizeof *exchange_steps);
    bool ok = parts && exchange_steps;
    for (size_t i = 0; ok && i < steps; i++) parts[i].span = self->steps.items[i].parts.span;
    for (size_t i = 0; ok && i < calls; i++) parts[steps + i].span = self->calls.items[i].call.span;
    size_t exchanges = ok ? add_exchanges(self, parts + steps + calls, exchange_steps) : 0;
    ok = ok && xp_break_down(run, host, XP_NONE, parts, steps + calls + exchanges);
    for (size_t i = 0; ok && i < steps; i++) {
        self->steps.items[i].parts = parts[i];
        self->steps.items[i].bubble = exchanges ? 0 : XP_UNKNOWN;
    }
    for (size_t i = 0; ok && i < calls; i++) {
        const xp_breakdown *part = &parts[steps + i];
        self->calls.items[i].exposed = part->span.end - part->span.start - part->time[XP_CAUSE_COMPUTE];
    }
    for (size_t i = 0; ok && i < exchanges; i++) {
        const xp_breakdown *part = &parts[steps + calls + i];
        int64_t *bubble = &self->steps.items[exchange_steps[i]].bubble;
        *bubble = XP_MIN(*bubble + part->span.end - part->span.start - part->time[XP_CAUSE_COMPUTE], XP_TIME_LIMIT);
    }
    free(exchange_steps);
    free(parts);
    return ok;
}

static bool measure_pass(xp_rank_record *self, const xp_run *run, const xp_sites *sites, uint32_t host, xp_pass pass) {
    const xp_host *own = &run->hosts.items[host];
    xp_pairs starts = {0};
    bool ok = true;
    for (size_t t = 0; ok && t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        const xp_events *events = &track->events;
        if (track->host != host || own->has_device_work != (track->device != XP_NONE)) continue;
        for (uint32_t i = 0, id = track->first_event; ok && i < events->count; i++, id++)
            if (xp_site_of(sites, id)->pass == pass && events->origin[i].step != XP_NO_STEP &&
                xp_symbol_at(run, events, i)->kind == XP_KIND_COMPUTE)
                ok = xp_vec_push(&starts, (xp_pair){(uint64_t)events->start[i], t << 32 | i});
    }
    xp_sort_pairs(starts.items, starts.count);
    int64_t covered = 0;
    for (size_t at = 0; at < starts.count; at++) {
        const xp_events *events = &run->tracks.items[starts.items[at].value >> 32]->events;
        uint32_t i = (uint32_t)starts.items[at].value;
        self->steps.items[events->origin[i].step - own->first_step].passes[pass] +=
            xp_span_overlap(xp_event_span(events, i), (xp_span){covered, INT64_MAX});
        covered = XP_MAX(covered, xp_event_end(events, i));
    }
    free(starts.items);
    return ok;
}

typedef struct {
    const xp_run *run;
    xp_rank_record *record;
    uint32_t first_step, first_judged; /* among the run's */
    xp_span judged;
    xp_map ids;
} survey;

static bool is_judged(const survey *self, const xp_events *events, uint32_t i) {
    uint32_t step = events->origin[i].step;
    if (step == XP_NO_STEP) return xp_span_encloses(self->judged, xp_event_span(events, i));
    return step >= self->first_judged && self->record->steps.items[step - self->first_step].selected;
}

/* Time in a collective or in waiting for a device is the effect of slow work, not such work itself. */
static bool could_be_cause(const xp_symbol *symbol) {
    return symbol->kind != XP_KIND_COLLECTIVE && symbol->kind != XP_KIND_SYNC && symbol->kind != XP_KIND_STEP &&
           !symbol->stack;
}

static bool survey_track(survey *self, const xp_events *events) {
    uint32_t *depths = calloc(events->count + 1, sizeof *depths);
    XP_VEC(int64_t) covered = {0}; /* by activity, so that one which recurses counts once */
    bool ok = depths;
    for (uint32_t i = 0; ok && i < events->count; i++) {
        uint32_t parent = xp_event_parent(events, i);
        depths[i] = parent == XP_NONE ? 0 : depths[parent] + 1;
        const xp_symbol *symbol = xp_symbol_at(self->run, events, i);
        if (!could_be_cause(symbol) || !is_judged(self, events, i)) continue;
        uint32_t id = xp_map_get(&self->ids, (uintptr_t)symbol->label);
        if (id == XP_NONE)
            ok = xp_map_put(&self->ids, (uintptr_t)symbol->label, id = (uint32_t)self->record->activities.count) &&
                 xp_vec_push(&self->record->activities, (xp_activity){symbol->label, symbol->kind, depths[i], 0});
        while (ok && covered.count <= id) ok = xp_vec_push(&covered, 0);
        if (!ok) break;
        xp_activity *activity = &self->record->activities.items[id];
        int64_t more = xp_span_overlap(xp_event_span(events, i), (xp_span){covered.items[id], INT64_MAX});
        activity->time = XP_MIN(activity->time + more, XP_TIME_LIMIT); /* many threads could overflow it */
        covered.items[id] = XP_MAX(covered.items[id], xp_event_end(events, i));
    }
    free(covered.items);
    free(depths);
    return ok;
}

static bool find_activities(xp_rank_record *record, const xp_run *run, uint32_t host) {
    uint32_t first = run->hosts.items[host].first_step;
    survey self = {run, record, first, first + (uint32_t)xp_first_judged_step(record), .judged = {INT64_MAX, 0}};
    int64_t count = 0;
    xp_sum total = 0;
    for (size_t i = self.first_judged - first; i < record->steps.count; i++) {
        xp_span span = record->steps.items[i].parts.span;
        if (!record->steps.items[i].selected) continue;
        if (!count++) self.judged.start = i ? record->steps.items[i - 1].parts.span.end : span.start;
        self.judged.end = span.end;
        total += span.end - span.start;
    }
    bool ok = true;
    for (size_t t = 0; ok && count && t < run->tracks.count; t++)
        if (run->tracks.items[t]->host == host && run->tracks.items[t]->stores == XP_ROW_EVENTS)
            ok = survey_track(&self, &run->tracks.items[t]->events);
    size_t kept = 0;
    for (size_t i = 0; count && i < record->activities.count; i++) {
        xp_activity activity = record->activities.items[i];
        if (activity.time < total / NOTICEABLE_SHARE) continue;
        activity.time /= count;
        record->activities.items[kept++] = activity;
    }
    record->activities.count = kept;
    xp_map_free(&self.ids);
    return ok;
}

static void empty(xp_rank_record *record) { record->steps.count = record->calls.count = record->activities.count = 0; }

bool xp_make_record(const xp_run *run, const xp_selection *selection, const xp_sites *sites, uint32_t host,
                    xp_rank_record *out) {
    const xp_host *own = &run->hosts.items[host];
    bool ok = true;
    empty(out);
    for (uint32_t i = own->first_step; ok && i < own->first_step + own->step_count; i++)
        ok = xp_vec_push(&out->steps, (xp_rank_step){run->steps.items[i].number,
                                                     {.span = run->steps.items[i].span},
                                                     .selected = xp_selects_step(selection, i)});
    for (size_t i = 0; ok && i < own->member.calls.count; i++)
        ok = xp_vec_push(&out->calls, (xp_rank_call){.call = own->member.calls.items[i]});
    for (xp_pass pass = XP_FORWARD; ok && sites && pass < XP_PASS_COUNT; pass++)
        ok = measure_pass(out, run, sites, host, pass);
    return ok && break_down(out, run, host) && find_activities(out, run, host);
}

static void pack_span(xp_buffer *out, xp_span span) {
    xp_pack_integer(out, span.start);
    xp_pack_integer(out, span.end - span.start);
}

static xp_span unpack_span(xp_unpacker *in, int64_t shift) {
    int64_t start = (int64_t)xp_unpack_below(in, 2 * XP_TIME_LIMIT) + shift;
    return (xp_span){start, start + (int64_t)xp_unpack_below(in, 2 * XP_TIME_LIMIT)};
}

void xp_pack_record(xp_buffer *out, const xp_rank_record *record) {
    xp_pack_integer(out, (int64_t)record->steps.count);
    for (size_t i = 0; i < record->steps.count; i++) {
        const xp_rank_step *step = &record->steps.items[i];
        xp_pack_integer(out, step->number);
        pack_span(out, step->parts.span);
        for (size_t cause = 0; cause < XP_CAUSE_COUNT; cause++) xp_pack_integer(out, step->parts.time[cause]);
        for (size_t pass = XP_FORWARD; pass < XP_PASS_COUNT; pass++) xp_pack_integer(out, step->passes[pass]);
        xp_pack_integer(out, step->bubble);
        xp_pack_integer(out, step->selected);
    }
    xp_pack_integer(out, (int64_t)record->calls.count);
    for (size_t i = 0; i < record->calls.count; i++) {
        const xp_collective_call *call = &record->calls.items[i].call;
        xp_pack_integer(out, (int64_t)call->key);
        pack_span(out, call->span);
        xp_pack_integer(out, call->bytes);
        xp_pack_integer(out, call->group_size);
        xp_pack_string(out, call->group);
        xp_pack_integer(out, (uint32_t)(call->step + 1));
        xp_pack_integer(out, call->type);
        xp_pack_integer(out, call->is_share);
        xp_pack_integer(out, record->calls.items[i].exposed);
    }
    xp_pack_integer(out, (int64_t)record->activities.count);
    for (size_t i = 0; i < record->activities.count; i++) {
        const xp_activity *activity = &record->activities.items[i];
        xp_pack_string(out, activity->label);
        xp_pack_integer(out, activity->kind);
        xp_pack_integer(out, activity->depth);
        xp_pack_integer(out, activity->time);
    }
}

static xp_rank_step unpack_step(xp_unpacker *in, int64_t shift) {
    xp_rank_step step = {.number = xp_unpack_integer(in)};
    step.parts.span = unpack_span(in, shift);
    for (size_t cause = 0; cause < XP_CAUSE_COUNT; cause++) step.parts.time[cause] = xp_unpack_integer(in);
    for (size_t pass = XP_FORWARD; pass < XP_PASS_COUNT; pass++) step.passes[pass] = xp_unpack_integer(in);
    step.bubble = xp_unpack_integer(in);
    step.selected = xp_unpack_integer(in);
    return step;
}

static xp_rank_call unpack_call(xp_unpacker *in, int64_t shift, size_t step_count) {
    xp_collective_call call = {.key = (uint64_t)xp_unpack_integer(in), .event = XP_NONE};
    call.span = unpack_span(in, shift);
    call.bytes = xp_unpack_integer(in);
    call.group_size = xp_unpack_integer(in);
    call.group = xp_unpack_string(in);
    call.step = (uint32_t)xp_unpack_below(in, step_count + 1) - 1;
    call.type = (uint8_t)xp_unpack_below(in, XP_COLLECTIVE_TYPES);
    call.is_share = xp_unpack_integer(in);
    return (xp_rank_call){call, xp_unpack_integer(in)};
}

static xp_activity unpack_activity(xp_unpacker *in) {
    const char *label = xp_unpack_string(in);
    xp_activity activity = {label ? label : "", .kind = (uint8_t)xp_unpack_below(in, XP_KIND_COUNT)};
    activity.depth = (uint32_t)xp_unpack_integer(in);
    activity.time = xp_unpack_integer(in);
    return activity;
}

bool xp_load_record(const xp_summaries *summaries, uint32_t host, xp_rank_record *out) {
    const xp_stored_host *stored = &summaries->hosts.items[host];
    bool ok = xp_read_stored(summaries, stored->record, &out->packed);
    xp_unpacker in = {.rest = ok ? xp_buffer_text(&out->packed) : xp_text_of("")};
    empty(out);
    for (size_t left = xp_unpack_count(&in); ok && left; left--)
        ok = xp_vec_push(&out->steps, unpack_step(&in, stored->shift));
    for (size_t left = xp_unpack_count(&in); ok && left; left--)
        ok = xp_vec_push(&out->calls, unpack_call(&in, stored->shift, out->steps.count));
    for (size_t left = xp_unpack_count(&in); ok && left; left--)
        ok = xp_vec_push(&out->activities, unpack_activity(&in));
    return ok && !in.failed;
}

bool xp_map_chosen_steps(const xp_run *run, const xp_selection *selection, xp_map *out) {
    for (uint32_t i = 0; i < run->steps.count; i++)
        if (xp_selects_step(selection, i) && !xp_map_put(out, (uint64_t)run->steps.items[i].number, i)) return false;
    return true;
}

void xp_rank_record_free(xp_rank_record *record) {
    free(record->steps.items);
    free(record->calls.items);
    free(record->activities.items);
    xp_buffer_free(&record->packed);
}
