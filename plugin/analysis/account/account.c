/* Each batch of steps is accounted for by itself, on any core, and the results are then joined in order. */
#include "analysis/account/account.h"

#include "analysis/critical_path/graph.h"

#include <math.h>

/* The pieces of one step's path that have the same symbol and sort. */
typedef struct {
    uint32_t symbol, next; /* the symbol's next such sum, or XP_NONE */
    uint32_t sort, count;
    int64_t time;
    const xp_path_piece *first, *longest;
} piece_sum;

typedef struct {
    _Alignas(64) uint32_t *first_of_symbol; /* plus one; the last is for no symbol. All zeros between steps */
    XP_VEC(piece_sum) sums;
    XP_VEC(xp_gain) gains; /* XP_CHANGE_COUNT for each step of the batch */
    int64_t *busy_until;   /* by device */
    xp_tally tally;        /* of the batch */
} workspace;

typedef struct {
    xp_batch_plan plan;
    xp_host_account *parts; /* of each batch */
    xp_path_times *times;   /* too */
    workspace rooms[XP_MAX_GRAPHS];
} accountant;

static uint32_t *slot_of(const xp_dag *graph, workspace *room, uint32_t symbol) {
    return &room->first_of_symbol[XP_MIN(symbol, graph->run->symbols.count)];
}

static bool add_piece(const xp_dag *graph, workspace *room, const xp_path_piece *piece) {
    uint32_t *first = slot_of(graph, room, piece->node->symbol), at = *first - 1;
    uint32_t sort = (uint32_t)(piece->cause | piece->detail << 8 | piece->is_delay << 16 | piece->node->is_work << 17);
    while (at != XP_NONE && room->sums.items[at].sort != sort) at = room->sums.items[at].next;
    if (at == XP_NONE) {
        at = (uint32_t)room->sums.count;
        if (!xp_vec_push(&room->sums,
                         (piece_sum){piece->node->symbol, *first - 1, sort, .first = piece, .longest = piece}))
            return false;
        *first = at + 1;
    }
    piece_sum *sum = &room->sums.items[at];
    sum->count++;
    sum->time += xp_span_length(piece->span);
    if (xp_span_length(piece->span) > xp_span_length(sum->longest->span)) sum->longest = piece;
    return true;
}

static void add_to_gain(xp_gain *gain, const piece_sum *sum, xp_span longest, uint32_t event) {
    gain->count += sum->count;
    gain->time += sum->time;
    if (sum->time > gain->culprit_time) {
        gain->culprit = sum->symbol;
        gain->culprit_time = sum->time;
    }
    if (xp_span_length(longest) <= xp_span_length(gain->longest)) return;
    gain->longest = longest;
    gain->event = event;
}

static bool add_path(const xp_dag *graph, workspace *room, size_t index, xp_step_account *step) {
    xp_gain *gains = &room->gains.items[index * XP_CHANGE_COUNT];
    room->sums.count = 0;
    for (const xp_path_piece *piece = xp_path_begin(graph, index); piece < xp_path_end(graph, index); piece++)
        if (!add_piece(graph, room, piece)) return false;
    for (const piece_sum *sum = room->sums.items; sum < room->sums.items + room->sums.count; sum++) {
        *slot_of(graph, room, sum->symbol) = 0;
        step->time[sum->first->cause] += sum->time;
        xp_path_time own = xp_time_of_piece(graph, sum->first);
        own.time = sum->time;
        if (!xp_tally_add(&room->tally, own)) return false;
        for (size_t change = 0; change < XP_CHANGE_COUNT; change++)
            if (xp_removes(&xp_removals[change], sum->first->cause, sum->first->detail))
                add_to_gain(&gains[change], sum, sum->longest->span, sum->longest->node->event);
    }
    return true;
}

/* A wait is on no path, since the work that it waits for is. */
static void add_syncs(const xp_dag *graph, workspace *room) {
    size_t step = 0;
    for (const xp_dag_node *node = graph->nodes.items; node < graph->nodes.items + graph->nodes.count; node++) {
        if (!node->is_idle || !xp_asks_for_result(graph, node)) continue;
        while (step + 1 < graph->steps.count && graph->steps.items[step].span.end <= node->span.start) step++;
        piece_sum wait = {node->symbol, .count = 1, .time = xp_dag_length(node)};
        add_to_gain(&room->gains.items[step * XP_CHANGE_COUNT + XP_WITHOUT_SYNCS], &wait, node->span, node->event);
    }
}

static void add_busy_time(const xp_dag *graph, workspace *room, xp_step_account *steps) {
    size_t first = 0;
    memset(room->busy_until, 0, graph->run->devices.count * sizeof *room->busy_until);
    for (const xp_dag_work *work = graph->work.items; work < graph->work.items + graph->work.count; work++) {
        uint32_t device = work->device;
        if (device == XP_NONE || work->node.cause == XP_CAUSE_INPUT) continue;
        xp_span more = {XP_MAX(work->node.span.start, room->busy_until[device]), work->node.span.end};
        room->busy_until[device] = XP_MAX(room->busy_until[device], more.end);
        while (first + 1 < graph->steps.count && graph->steps.items[first].span.end <= work->node.span.start) first++;
        for (size_t i = first; i < graph->steps.count && graph->steps.items[i].span.start < more.end; i++)
            steps[i].busy = XP_MIN(steps[i].busy, XP_TIME_LIMIT) + xp_span_overlap(more, graph->steps.items[i].span);
    }
}

/* Removing time that is on no path gains nothing, so that is not replayed. Nor is time that nothing overlaps. */
static bool replay_changes(xp_dag *graph, workspace *room, xp_step_account *steps) {
    size_t count = graph->steps.count;
    const double *lengths = graph->is_linked ? xp_dag_replay(graph, &(xp_change){0}) : NULL;
    if (graph->is_linked && !lengths) return false;
    for (size_t i = 0; i < count; i++)
        steps[i].replayed = lengths ? llround(lengths[i]) : xp_span_length(graph->steps.items[i].span);
    for (size_t change = 0; change < XP_CHANGE_COUNT; change++) {
        xp_gain *gains = room->gains.items + change;
        bool has_time = false;
        for (size_t i = 0; i < count; i++) has_time |= gains[i * XP_CHANGE_COUNT].time > 0;
        if (!has_time) continue;
        lengths = graph->is_linked ? xp_dag_replay(graph, &(xp_change){.removal = xp_removals[change]}) : NULL;
        if (graph->is_linked && !lengths) return false;
        for (size_t i = 0; i < count; i++)
            gains[i * XP_CHANGE_COUNT].saving =
                lengths ? steps[i].replayed - llround(lengths[i]) : gains[i * XP_CHANGE_COUNT].time;
    }
    return true;
}

static bool prepare(workspace *room, const xp_dag *graph) {
    const xp_run *run = graph->run;
    if (!room->first_of_symbol) room->first_of_symbol = calloc(run->symbols.count + 1, sizeof *room->first_of_symbol);
    if (!room->busy_until) room->busy_until = calloc(run->devices.count + 1, sizeof *room->busy_until);
    room->gains.count = 0;
    for (size_t i = 0; i < graph->steps.count * XP_CHANGE_COUNT; i++)
        if (!xp_vec_push(&room->gains, (xp_gain){(uint8_t)(i % XP_CHANGE_COUNT), .culprit = XP_NONE, .event = XP_NONE}))
            return false;
    return room->first_of_symbol && room->busy_until;
}

static bool account_for_batch(void *context, xp_dag *graph, size_t batch, unsigned worker) {
    accountant *self = context;
    workspace *room = &self->rooms[worker];
    xp_host_account *part = &self->parts[batch];
    if (!prepare(room, graph)) return false;
    for (size_t i = 0; i < graph->steps.count; i++) {
        if (!xp_vec_push(&part->steps, (xp_step_account){0})) return false;
        if (!add_path(graph, room, i, &part->steps.items[i])) return false;
        xp_count_calls(graph->run, graph->survey->tracks.items, graph->survey->tracks.count, graph->steps.items[i].span,
                       &part->steps.items[i].calls);
    }
    if (!xp_vec_take(&self->times[batch], &room->tally.rows)) return false;
    xp_tally_free(&room->tally);
    add_syncs(graph, room);
    add_busy_time(graph, room, part->steps.items);
    if (!replay_changes(graph, room, part->steps.items)) return false;
    for (size_t i = 0; i < room->gains.count; i++) {
        const xp_gain *gain = &room->gains.items[i];
        if (!gain->time && !gain->saving) continue;
        if (!xp_vec_push(&part->gains, *gain)) return false;
        part->steps.items[i / XP_CHANGE_COUNT].gain_count++;
    }
    return true;
}

static bool open_account(xp_host_account *account, const xp_batch_plan *plan, uint32_t id) {
    const xp_host *host = &plan->run->hosts.items[id];
    account->loop = host->loop;
    account->shows_host = plan->hosts[id].shows_host;
    for (uint32_t i = 0; i < host->step_count; i++) {
        const xp_step *step = &plan->run->steps.items[host->first_step + i];
        xp_step_account blank = {step->number,
                                 step->span,
                                 .phase = step->phase,
                                 .is_warm_up = step->is_warm_up,
                                 .lacks_gap = step->lacks_gap,
                                 .lacks_ops = step->lacks_ops,
                                 .lacks_kernels = step->lacks_kernels};
        if (!xp_vec_push(&account->steps, blank)) return false;
    }
    return true;
}

static int64_t count_working_devices(const xp_run *run, const xp_host_survey *survey) {
    xp_map working = {0};
    for (size_t t = 0; t < survey->tracks.count; t++) {
        const xp_track *track = survey->tracks.items[t];
        uint32_t i = 0;
        if (track->device == XP_NONE) continue;
        while (i < track->events.count && !xp_kind_is_work(xp_symbol_at(run, &track->events, i)->kind)) i++;
        if (i < track->events.count && !xp_map_put(&working, track->device, 0)) break;
    }
    int64_t count = (int64_t)working.count;
    xp_map_free(&working);
    return XP_MAX(count, 1);
}

static bool join_batch(xp_host_account *account, xp_host_account *part, size_t first, int64_t devices) {
    size_t gain = account->gains.count;
    for (size_t i = 0; i < part->steps.count && first + i < account->steps.count; i++) {
        const xp_step_account *more = &part->steps.items[i];
        xp_step_account *step = &account->steps.items[first + i];
        for (size_t cause = 0; cause < XP_CAUSE_COUNT; cause++) step->time[cause] += more->time[cause];
        step->replayed += more->replayed;
        step->busy += more->busy / devices;
        step->calls.dispatches += more->calls.dispatches;
        step->calls.programs += more->calls.programs;
        step->calls.ops += more->calls.ops;
        step->calls.tiny_ops += more->calls.tiny_ops;
        step->calls.graphs = XP_MAX(step->calls.graphs, more->calls.graphs);
        if (!step->gain_count) step->first_gain = (uint32_t)gain;
        step->gain_count += more->gain_count;
        gain += more->gain_count;
    }
    return xp_vec_take(&account->gains, &part->gains);
}

typedef struct {
    xp_batch_plan plan;   /* only its batches */
    xp_path_times *times; /* by batch */
    size_t count;
    xp_host_account hosts[];
} accounts;

static void free_accounts(void *value) {
    accounts *all = value;
    if (!all) return;
    for (size_t i = 0; all->times && i < all->plan.batches.count; i++) free(all->times[i].items);
    free(all->times);
    free(all->plan.batches.items);
    for (size_t i = 0; i < all->count; i++) {
        free(all->hosts[i].steps.items);
        free(all->hosts[i].gains.items);
    }
    free(all);
}

static bool join_batches(accountant *self, accounts *all) {
    const xp_run *run = self->plan.run;
    size_t next = 0;
    for (uint32_t host = 0; host < run->hosts.count; host++) {
        int64_t devices = count_working_devices(run, &self->plan.hosts[host]);
        if (!open_account(&all->hosts[host], &self->plan, host)) return false;
        for (; next < self->plan.batches.count && self->plan.batches.items[next].host == host; next++) {
            size_t first = self->plan.batches.items[next].first - run->hosts.items[host].first_step;
            if (!join_batch(&all->hosts[host], &self->parts[next], first, devices)) return false;
        }
        xp_find_pauses(&all->hosts[host]);
        xp_find_outliers(&all->hosts[host], run, host);
        if (!xp_find_slowdown(&all->hosts[host])) return false;
    }
    return true;
}

static accounts *make_accounts(const xp_run *run) {
    accountant self = {0};
    accounts *all = calloc(1, sizeof *all + run->hosts.count * sizeof *all->hosts);
    if (!all) return NULL;
    all->count = run->hosts.count;
    bool ok = xp_plan_batches(&self.plan, run, XP_EVERYTHING);
    if (ok) ok = (self.parts = calloc(self.plan.batches.count + 1, sizeof *self.parts)) != NULL;
    if (ok) ok = (all->times = self.times = calloc(self.plan.batches.count + 1, sizeof *self.times)) != NULL;
    if (ok) ok = xp_visit_dags(&self.plan, account_for_batch, &self);
    if (ok) ok = join_batches(&self, all);
    for (size_t i = 0; self.parts && i < self.plan.batches.count; i++) {
        free(self.parts[i].steps.items);
        free(self.parts[i].gains.items);
    }
    for (workspace *room = self.rooms; room < self.rooms + XP_MAX_GRAPHS; room++) {
        free(room->first_of_symbol);
        free(room->sums.items);
        free(room->gains.items);
        free(room->busy_until);
        xp_tally_free(&room->tally);
    }
    free(self.parts);
    all->plan.batches = self.plan.batches;
    self.plan.batches.items = NULL;
    xp_batch_plan_free(&self.plan);
    if (ok) return all;
    free_accounts(all);
    return NULL;
}

const xp_host_account *xp_accounts_of(const xp_run *run) {
    xp_memo *memo = run->account;
    pthread_mutex_lock(&memo->lock);
    if (!memo->value) memo->value = make_accounts(run);
    memo->free = free_accounts;
    accounts *all = memo->value;
    pthread_mutex_unlock(&memo->lock);
    return all ? all->hosts : NULL;
}

const xp_path_times *xp_path_times_of(const xp_run *run, xp_batch_of_steps batch) {
    const accounts *all = run->account->value;
    const xp_batch_of_steps *batches = all->plan.batches.items;
    size_t at = 0;
    XP_BISECT(at, all->plan.batches.count - 1, i,
              batches[i].first < batch.first ||
                  (batches[i].first == batch.first && batches[i].window.start < batch.window.start));
    return &all->times[at];
}
