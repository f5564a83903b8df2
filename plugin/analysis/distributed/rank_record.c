#include "analysis/distributed/rank_record.h"

#include "analysis/account/mean_step.h"
#include "proto/summary.pb-c.h"

enum { NOTICEABLE_SHARE = 200 };

void xp_choose_judged_steps(xp_rank_record *record) {
    xp_rank_step *steps = record->steps.items;
    bool has_steady = false;
    for (size_t i = 0; i < record->steps.count; i++) has_steady |= steps[i].selected && steps[i].is_steady;
    for (size_t i = 0; i < record->steps.count; i++)
        steps[i].is_judged = steps[i].selected && (steps[i].is_steady || !has_steady);
}

/* Sends and receives may overlap, so their union is broken down. Its parts follow those of the steps and calls. */
static size_t add_exchanges(const xp_rank_record *self, xp_breakdown *parts, uint32_t *steps) {
    size_t count = 0;
    for (size_t i = 0; i < self->calls.count; i++) {
        const xp_collective_call *call = &self->calls.items[i].call;
        if (!xp_is_point_to_point(call->type) || call->step == XP_NONE) continue;
        xp_span span = call->span;
        if (count) span.start = XP_MAX(span.start, parts[count - 1].span.end);
        if (span.start >= span.end) continue;
        parts[count].span = span;
        steps[count++] = call->step;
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
    uint32_t first_step; /* among the run's */
    xp_span judged;
    xp_map ids;
} survey;

static bool is_judged(const survey *self, const xp_events *events, uint32_t i) {
    uint32_t step = events->origin[i].step;
    if (step == XP_NO_STEP) return xp_span_encloses(self->judged, xp_event_span(events, i));
    return self->record->steps.items[step - self->first_step].is_judged;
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
        if (id == XP_NONE) {
            id = (uint32_t)self->record->activities.count;
            ok = xp_map_put(&self->ids, (uintptr_t)symbol->label, id);
            if (ok)
                ok = xp_vec_push(&self->record->activities,
                                 (xp_rank_activity){symbol->label, symbol->kind, depths[i], 0});
        }
        while (ok && covered.count <= id) ok = xp_vec_push(&covered, 0);
        if (!ok) break;
        xp_rank_activity *activity = &self->record->activities.items[id];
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
    survey self = {run, record, first, .judged = {INT64_MAX, 0}};
    int64_t count = 0;
    xp_sum total = 0;
    for (size_t i = 0; i < record->steps.count; i++) {
        xp_span span = record->steps.items[i].parts.span;
        if (!record->steps.items[i].is_judged) continue;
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
        xp_rank_activity activity = record->activities.items[i];
        if (activity.time < total / NOTICEABLE_SHARE) continue;
        activity.time /= count;
        record->activities.items[kept++] = activity;
    }
    record->activities.count = kept;
    xp_map_free(&self.ids);
    return ok;
}

static void empty(xp_rank_record *record) { record->steps.count = record->calls.count = record->activities.count = 0; }

static bool add_steps(xp_rank_record *out, const xp_run *run, const xp_selection *selection, uint32_t host) {
    const xp_host_account *accounts = xp_accounts_of(run);
    if (!accounts) return false;
    xp_phase main = xp_main_phase_of(&accounts[host]);
    for (uint32_t i = 0; i < accounts[host].steps.count; i++) {
        const xp_step_account *own = &accounts[host].steps.items[i];
        xp_rank_step step = {own->number,
                             {.span = own->span},
                             .is_steady = own->phase == main && !own->is_warm_up,
                             .selected = xp_selects_step(selection, run->hosts.items[host].first_step + i)};
        if (!xp_vec_push(&out->steps, step)) return false;
    }
    xp_choose_judged_steps(out);
    return true;
}

bool xp_make_record(const xp_run *run, const xp_selection *selection, const xp_sites *sites, uint32_t host,
                    xp_rank_record *out) {
    const xp_host *own = &run->hosts.items[host];
    empty(out);
    bool ok = add_steps(out, run, selection, host);
    for (size_t i = 0; ok && i < own->member.calls.count; i++)
        ok = xp_vec_push(&out->calls, (xp_rank_call){.call = own->member.calls.items[i]});
    for (xp_pass pass = XP_FORWARD; ok && sites && pass < XP_PASS_COUNT; pass++)
        ok = measure_pass(out, run, sites, host, pass);
    if (ok) ok = break_down(out, run, host);
    return ok && (!sites || find_activities(out, run, host));
}

static void pack_step(RankStep *out, const xp_rank_step *step) {
    out->number = step->number;
    out->start = (uint64_t)step->parts.span.start;
    out->duration = (uint64_t)(step->parts.span.end - step->parts.span.start);
    out->causes = (int64_t *)step->parts.time;
    out->n_causes = XP_CAUSE_COUNT;
    out->passes = (int64_t *)step->passes;
    out->n_passes = XP_PASS_COUNT;
    out->bubble = step->bubble;
    out->selected = step->selected;
    out->is_steady = step->is_steady;
}

static void pack_call(RankCall *out, const xp_collective_call *call, int64_t exposed) {
    *out = (RankCall){out->base,
                      .key = call->key,
                      .start = (uint64_t)call->span.start,
                      .duration = (uint64_t)(call->span.end - call->span.start),
                      .bytes = call->bytes,
                      .group_size = call->group_size,
                      .group = (char *)call->group,
                      .step = call->step,
                      .type = call->type,
                      .is_share = call->is_share,
                      .exposed = exposed};
}

void xp_pack_record(xp_buffer *out, const xp_rank_record *record) {
    xp_arena arena = {0};
    RankRecord message = RANK_RECORD__INIT;
    message.n_steps = record->steps.count;
    message.n_calls = record->calls.count;
    message.n_activities = record->activities.count;
    message.steps = (RankStep **)xp_new_messages(&arena, &rank_step__descriptor, message.n_steps);
    message.calls = (RankCall **)xp_new_messages(&arena, &rank_call__descriptor, message.n_calls);
    message.activities = (RankActivity **)xp_new_messages(&arena, &rank_activity__descriptor, message.n_activities);
    if (message.steps && message.calls && message.activities) {
        for (size_t i = 0; i < message.n_steps; i++) pack_step(message.steps[i], &record->steps.items[i]);
        for (size_t i = 0; i < message.n_calls; i++)
            pack_call(message.calls[i], &record->calls.items[i].call, record->calls.items[i].exposed);
        for (size_t i = 0; i < message.n_activities; i++) {
            const xp_rank_activity *from = &record->activities.items[i];
            RankActivity *to = message.activities[i];
            *to = (RankActivity){to->base, (char *)from->label, from->kind, from->depth, from->time};
        }
        xp_pack(out, &message.base);
    } else out->failed = true;
    xp_arena_free(&arena);
}

static bool is_span(uint64_t start, uint64_t duration) { return XP_MAX(start, duration) < 2 * (uint64_t)XP_TIME_LIMIT; }

static xp_span shifted_span(uint64_t start, uint64_t duration, int64_t shift) {
    return (xp_span){(int64_t)start + shift, (int64_t)(start + duration) + shift};
}

/* A summary may come from another machine, so these check whatever is used as an index. */
static bool load_step(xp_rank_record *out, const RankStep *from, int64_t shift) {
    if (!is_span(from->start, from->duration) || from->n_causes != XP_CAUSE_COUNT || from->n_passes != XP_PASS_COUNT)
        return false;
    xp_rank_step step = {from->number,
                         {.span = shifted_span(from->start, from->duration, shift)},
                         .bubble = from->bubble,
                         .selected = from->selected,
                         .is_steady = from->is_steady};
    memcpy(step.parts.time, from->causes, sizeof step.parts.time);
    memcpy(step.passes, from->passes, sizeof step.passes);
    return xp_vec_push(&out->steps, step);
}

static bool load_call(xp_rank_record *out, const RankCall *from, int64_t shift) {
    if (!is_span(from->start, from->duration) || from->type >= XP_COLLECTIVE_TYPES ||
        (from->step != XP_NONE && from->step >= out->steps.count))
        return false;
    xp_collective_call call = {.key = from->key,
                               .event = XP_NONE,
                               .span = shifted_span(from->start, from->duration, shift),
                               .bytes = from->bytes,
                               .group_size = from->group_size,
                               .group = from->group,
                               .step = from->step,
                               .type = (uint8_t)from->type,
                               .is_share = from->is_share};
    return xp_vec_push(&out->calls, (xp_rank_call){call, from->exposed});
}

static bool load_activity(xp_rank_record *out, const RankActivity *from) {
    xp_rank_activity activity = {from->label, (uint8_t)from->kind, from->depth, from->time};
    return from->kind < XP_KIND_COUNT && xp_vec_push(&out->activities, activity);
}

const void *xp_unpack_stored(xp_unpacker *unpacker, const ProtobufCMessageDescriptor *type,
                             const xp_summaries *summaries, xp_extent extent) {
    xp_buffer bytes = {0};
    bool is_read = xp_read_stored(summaries, extent, &bytes);
    unpacker->failed |= !is_read;
    const void *message = xp_unpack(unpacker, type, xp_wire_of(bytes.data, is_read ? bytes.size : 0));
    xp_buffer_free(&bytes);
    return message;
}

bool xp_load_record(const xp_summaries *summaries, uint32_t host, xp_rank_record *out) {
    const xp_stored_host *stored = &summaries->hosts.items[host];
    empty(out);
    xp_arena_free(&out->arena);
    xp_unpacker unpacker = {0};
    const RankRecord *record = xp_unpack_stored(&unpacker, &rank_record__descriptor, summaries, stored->record);
    out->arena = unpacker.arena;
    bool ok = !unpacker.failed && !unpacker.damaged;
    for (size_t i = 0; ok && i < record->n_steps; i++) ok = load_step(out, record->steps[i], stored->shift);
    for (size_t i = 0; ok && i < record->n_calls; i++) ok = load_call(out, record->calls[i], stored->shift);
    for (size_t i = 0; ok && i < record->n_activities; i++) ok = load_activity(out, record->activities[i]);
    return ok;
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
    xp_arena_free(&record->arena);
}
