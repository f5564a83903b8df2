#include "analysis/code/loop_samples.h"

/* A lambda that the user's own code calls is a part of that line. */
static xp_text own_frame(const xp_symbol *sample) {
    xp_text frames = xp_text_of(sample->user_stack ? sample->user_stack : ""), last = xp_text_after_last(frames, "\n");
    if (last.size == frames.size || !xp_text_has(last, "<lambda> (")) return last;
    xp_text caller = xp_text_after_last(xp_text_head(frames, frames.size - last.size - 1), "\n");
    return strstr(sample->stack, caller.data) ? caller : last;
}

static xp_stack_time blank_stack(const xp_symbol *sample) {
    xp_text frame = own_frame(sample);
    return (xp_stack_time){sample, xp_location_of(frame), xp_text_hash(frame), .doings = sample->doings};
}

/* XP_NONE when out of memory. */
static uint32_t find_stack(xp_loop_samples *self, xp_map *ids, const xp_symbol *sample) {
    uint64_t key = xp_hash_pair((uintptr_t)sample->stack, sample->state);
    uint32_t id = xp_map_get(ids, key);
    if (id != XP_NONE) return id;
    id = (uint32_t)self->stacks.count;
    self->failed |= !xp_map_put(ids, key, id) || !xp_vec_push(&self->stacks, blank_stack(sample));
    return self->failed ? XP_NONE : id;
}

static bool is_framework_call(const xp_symbol *symbol) {
    return xp_kind_is_work(symbol->kind) || symbol->kind == XP_KIND_LAUNCH || symbol->kind == XP_KIND_SYNC ||
           symbol->trait == XP_DISPATCHES_ONE_OP || symbol->trait == XP_ENTERS_GRAPH ||
           symbol->trait == XP_MOVES_DATA || symbol->loop_role == XP_RUNS_PROGRAM;
}

typedef XP_VEC(const xp_track *) track_list;

/* The loop's thread has a track in each file. */
static void list_own_tracks(xp_loop_samples *self, track_list *out) {
    for (size_t t = 0; t < self->run->tracks.count; t++) {
        const xp_track *track = self->run->tracks.items[t];
        if (track->host == self->host && track->device == XP_NONE && xp_samples_of(self->run, track) == self->samples)
            self->failed |= !xp_vec_push(out, track);
    }
}

static bool is_in_framework(const xp_run *run, const track_list *tracks, int64_t time) {
    for (size_t t = 0; t < tracks->count; t++) {
        const xp_events *events = &tracks->items[t]->events;
        for (uint32_t i = xp_events_from(events, time) - 1; i != XP_NONE; i = xp_event_enclosing(events, i))
            if (xp_event_end(events, i) > time && is_framework_call(xp_symbol_at(run, events, i))) return true;
    }
    return false;
}

/* A sample is all the turn's in which it was taken, even if it stands for more time than that. */
static void add_turn(xp_loop_samples *self, xp_map *ids, const track_list *tracks, uint32_t turn) {
    const xp_step *step = self->turns.items[turn];
    const xp_events *samples = self->samples;
    xp_span whole = {step->span.start, step->turn_end};
    for (uint32_t i = xp_events_from(samples, whole.start); i < samples->count && samples->start[i] < whole.end; i++) {
        const xp_symbol *sample = xp_symbol_at(self->run, samples, i);
        uint32_t id = !sample->stack || sample->doings & XP_STACK_PROFILES ? XP_NONE : find_stack(self, ids, sample);
        if (id == XP_NONE || self->time > XP_TIME_LIMIT) continue;
        xp_stack_time *stack = &self->stacks.items[id];
        int64_t time = sample->stack_weight;
        self->failed |= !xp_vec_push(&self->pieces, (xp_sample_piece){id, turn, xp_sample_span(self->run, samples, i)});
        self->time += time;
        stack->time += time;
        stack->slow_time += step->is_slow ? time : 0;
        if (step->lacks_ops || samples->start[i] > step->span.end) continue;
        stack->recorded_time += time;
        stack->op_time += is_in_framework(self->run, tracks, samples->start[i]) ? time : 0;
    }
}

static bool trains(const xp_run *run) {
    for (size_t i = 0; i < run->symbols.count; i++)
        if (run->symbols.items[i].signs & (XP_SIGN_OF_BACKWARD | XP_SIGN_OF_UPDATE)) return true;
    return false;
}

/* A loop that lies within a function called `evaluate` is not interrupted by it. Training steps may be a small part of
 * a loop that is. */
static uint32_t doings_of_whole_loop(const xp_loop_samples *self) {
    static const uint32_t asides[] = {XP_STACK_VALIDATES, XP_STACK_SAVES};
    uint32_t whole = 0;
    for (size_t a = 0; a < XP_COUNT(asides); a++) {
        int64_t outside = 0;
        for (size_t i = 0; i < self->stacks.count; i++)
            outside += self->stacks.items[i].doings & asides[a] ? 0 : self->stacks.items[i].time;
        if (outside <= self->time / (self->trains ? 500 : 50)) whole |= asides[a];
    }
    return whole;
}

/* A window may hold too few samples of a line. Where each op has its stack, their time says the same exactly. */
static void add_ops_of_lines(const xp_loop_samples *self, const track_list *tracks, const xp_map *line_ids,
                             xp_stack_time *lines) {
    const xp_events *op_stacks = tracks->count ? xp_op_stacks_of(self->run, tracks->items[0]) : NULL;
    int64_t recorded = 0;
    for (size_t i = 0; op_stacks && i < self->turns.count; i++) recorded += !self->turns.items[i]->lacks_ops;
    if (!op_stacks || !self->turns.count) return;
    recorded = XP_MAX(recorded, 1); /* one may have had more ops than a window holds */
    for (size_t i = 0; i < line_ids->count; i++) {
        int64_t expected = (int64_t)((xp_sum)lines[i].time * recorded / (int64_t)self->turns.count);
        /* A line may cost more later than it does in the window. */
        lines[i].recorded_time = lines[i].recorded_time ? XP_MIN(lines[i].recorded_time, expected) : expected;
        lines[i].op_time = 0;
    }
    for (size_t t = 0; t < tracks->count; t++) {
        const xp_events *events = &tracks->items[t]->events;
        for (uint32_t i = xp_events_from(events, self->turns.items[0]->span.start); i < events->count; i++) {
            if (!is_framework_call(xp_symbol_at(self->run, events, i))) continue;
            const xp_symbol *stack = xp_op_stack_in(self->run, op_stacks, xp_event_span(events, i));
            const char *frame = stack ? xp_innermost_frame(stack->user_stack) : NULL;
            uint32_t id = frame ? xp_map_get(line_ids, xp_text_hash(xp_text_of(frame))) : XP_NONE;
            if (id != XP_NONE) lines[id].op_time = XP_MIN(lines[id].op_time, XP_TIME_LIMIT) + events->duration[i];
            i = xp_subtree_end(events, i) - 1;
        }
    }
}

/* A call of a compiled function leaves no frame, but its first did, while it was compiled. That decides where the
 * window has few samples of the line. */
static void add_compiled_calls(const xp_loop_samples *self, const xp_map *line_ids, xp_stack_time *lines) {
    const int64_t enough_ps = INT64_C(10000000000);
    for (const xp_symbol *sample = self->run->symbols.items;
         sample < self->run->symbols.items + self->run->symbols.count; sample++) {
        if (!(sample->doings & XP_STACK_COMPILES) || !sample->stack || !sample->user_stack) continue;
        uint32_t id = xp_map_get(line_ids, xp_text_hash(own_frame(sample)));
        if (id != XP_NONE && lines[id].recorded_time < enough_ps) lines[id].op_time = enough_ps;
    }
}

/* Whether a line runs ops is known from the window, and holds for the steps outside it too. */
static void name_activities(xp_loop_samples *self, const track_list *tracks) {
    uint32_t whole = doings_of_whole_loop(self);
    xp_map line_ids = {0};
    XP_VEC(xp_stack_time) lines = {0};
    for (xp_stack_time *stack = self->stacks.items; stack < self->stacks.items + self->stacks.count; stack++) {
        if (stack->doings & XP_STACK_IN_LIBRARY) continue;
        uint32_t id = xp_map_get(&line_ids, stack->line_key);
        if (id == XP_NONE) {
            self->failed |=
                !xp_vec_push(&lines, *stack) || !xp_map_put(&line_ids, stack->line_key, (uint32_t)lines.count - 1);
            continue;
        }
        lines.items[id].time += stack->time;
        lines.items[id].recorded_time += stack->recorded_time;
        lines.items[id].op_time += stack->op_time;
    }
    if (!self->failed && lines.count) {
        add_ops_of_lines(self, tracks, &line_ids, lines.items);
        add_compiled_calls(self, &line_ids, lines.items);
    }
    for (xp_stack_time *stack = self->stacks.items; stack < self->stacks.items + self->stacks.count; stack++) {
        uint32_t id = stack->doings & XP_STACK_IN_LIBRARY ? XP_NONE : xp_map_get(&line_ids, stack->line_key);
        const xp_stack_time *seen = id == XP_NONE ? stack : &lines.items[id];
        stack->doings &= ~whole;
        stack->activity = xp_activity_of(stack->doings, stack->sample->state, seen->op_time > seen->recorded_time / 3);
    }
    xp_map_free(&line_ids);
    free(lines.items);
}

void xp_find_loop_samples(xp_loop_samples *out, const xp_scope *scope, uint32_t host) {
    const xp_run *run = scope->run;
    const xp_host_account *accounts = xp_accounts_of(run);
    *out = (xp_loop_samples){run, host, xp_samples_of_loop(run, host), .trains = trains(run), .failed = !accounts};
    for (uint32_t i = 0; accounts && i < accounts[host].steps.count; i++) {
        const xp_step_account *own = &accounts[host].steps.items[i];
        const xp_step *step = &run->steps.items[run->hosts.items[host].first_step + i];
        if (!xp_is_selected(scope, host, i, own) || !xp_is_steady(scope, own)) continue;
        out->failed |= !xp_vec_push(&out->turns, step);
        xp_time_sum *sum = step->is_slow ? &out->slow : &out->normal;
        *sum = (xp_time_sum){sum->count + 1, sum->time + step->turn_length};
    }
    if (!out->samples) return;
    xp_map ids = {0};
    track_list tracks = {0};
    list_own_tracks(out, &tracks);
    for (uint32_t turn = 0; !out->failed && turn < out->turns.count; turn++) add_turn(out, &ids, &tracks, turn);
    if (out->failed) out->stacks.count = out->pieces.count = 0;
    name_activities(out, &tracks);
    xp_map_free(&ids);
    free((void *)tracks.items);
    /* With only a few, any share would be chance. */
    enum { ENOUGH = 10 };
    if (out->pieces.count >= ENOUGH) return;
    out->stacks.count = out->pieces.count = 0;
    out->samples = NULL;
    out->time = 0;
}

void xp_loop_samples_free(xp_loop_samples *loop) {
    free((void *)loop->turns.items);
    free(loop->stacks.items);
    free(loop->pieces.items);
}

bool xp_passes(const xp_sample_filter *filter, const xp_stack_time *stack) {
    if (filter->activities && !(filter->activities & XP_ACTIVITY(stack->activity))) return false;
    if ((filter->with && !(stack->doings & filter->with)) || stack->doings & filter->without) return false;
    return !filter->test || filter->test(stack, filter->context);
}

static void find_top(xp_loop_samples *self, const xp_stack_time *stacks, size_t count, const bool *wanted,
                     xp_sampled *out) {
    xp_map line_ids = {0};
    XP_VEC(xp_sampled) lines = {0};
    for (size_t i = 0; !self->failed && i < count; i++) {
        if (wanted && !wanted[i]) continue;
        uint32_t id = xp_map_get(&line_ids, stacks[i].line_key);
        if (id == XP_NONE) {
            id = (uint32_t)lines.count;
            self->failed |= !xp_map_put(&line_ids, stacks[i].line_key, id) || !xp_vec_push(&lines, (xp_sampled){0});
            if (self->failed) break;
        }
        xp_sampled *line = &lines.items[id];
        line->time += stacks[i].time;
        if (!line->top || stacks[i].time > line->top->time) line->top = &stacks[i];
        out->time += stacks[i].time;
        out->slow_time += stacks[i].slow_time;
        if (line->time > out->line_time) out->top = line->top;
        out->line_time = XP_MAX(out->line_time, line->time);
    }
    xp_map_free(&line_ids);
    free(lines.items);
}

static xp_location find_entry(const xp_loop_samples *self, const bool *wanted, size_t count, const xp_stack_time *top) {
    const char *frames = top->sample->user_stack;
    for (xp_text rest = xp_text_of(frames ? frames : ""); rest.size;) {
        xp_text frame = xp_text_cut(&rest, '\n');
        int64_t times[2] = {0};
        for (size_t i = 0; i < count; i++) {
            const char *other = self->stacks.items[i].sample->user_stack;
            if (other && !strncmp(other, frames, (size_t)(frame.data + frame.size - frames)))
                times[wanted[i]] += self->stacks.items[i].time;
        }
        if (times[false] < times[true] / 4) return xp_location_of(frame);
    }
    return top->line;
}

static void find_pieces(const xp_loop_samples *self, const bool *wanted, xp_sampled *out) {
    uint32_t turn = XP_NONE;
    xp_span stretch = {0};
    for (const xp_sample_piece *piece = self->pieces.items; piece < self->pieces.items + self->pieces.count; piece++) {
        if (!wanted[piece->stack]) continue;
        bool goes_on = piece->turn == turn && wanted[piece[-1].stack];
        stretch = (xp_span){goes_on ? stretch.start : XP_MAX(piece->span.start, 0), piece->span.end};
        if (xp_span_length(stretch) > xp_span_length(out->longest)) out->longest = stretch;
        out->turns += piece->turn != turn;
        turn = piece->turn;
    }
}

xp_sampled xp_sum_samples(xp_loop_samples *loop, xp_sample_filter filter) {
    xp_sampled found = {0};
    size_t count = loop->stacks.count;
    bool *wanted = calloc(count + 1, sizeof *wanted);
    loop->failed |= !wanted;
    for (size_t i = 0; wanted && i < count; i++) wanted[i] = xp_passes(&filter, &loop->stacks.items[i]);
    if (wanted) find_top(loop, loop->stacks.items, count, wanted, &found);
    if (found.top) {
        found.entry = find_entry(loop, wanted, count, found.top);
        find_pieces(loop, wanted, &found);
    }
    free(wanted);
    return found;
}

xp_sampled xp_sum_other_threads(xp_loop_samples *loop, xp_stack_time *room) {
    const xp_run *run = loop->run;
    xp_loop_samples others = {.run = run};
    xp_map ids = {0};
    xp_sampled found = {0};
    for (size_t t = 0; loop->turns.count && t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        const xp_events *events = &track->events;
        if (track->host != loop->host || events == loop->samples || !xp_has_samples(run, track)) continue;
        for (uint32_t i = xp_events_from(events, loop->turns.items[0]->span.start);
             i < events->count && events->start[i] < (*xp_vec_last(&loop->turns))->turn_end; i++) {
            const xp_symbol *sample = xp_symbol_at(run, events, i);
            bool rests = sample->doings & XP_STACK_AWAITS_THREAD || sample->state == XP_AWAITS_GIL ||
                         (sample->state == XP_ON_SOCKET && sample->doings & XP_STACK_IN_FRAMEWORK);
            uint32_t id = rests || !sample->stack || !sample->user_stack ? XP_NONE : find_stack(&others, &ids, sample);
            if (id >= others.stacks.count || others.time > XP_TIME_LIMIT) continue;
            others.stacks.items[id].time += sample->stack_weight;
            others.time += sample->stack_weight;
        }
    }
    find_top(&others, others.stacks.items, others.stacks.count, NULL, &found);
    if (found.top) {
        *room = *found.top;
        room->activity = xp_activity_of(room->doings & XP_STACK_IN_FRAMEWORK, room->sample->state, false);
        found.top = room;
        found.entry = room->line;
    }
    loop->failed |= others.failed;
    xp_map_free(&ids);
    xp_loop_samples_free(&others);
    return found;
}
