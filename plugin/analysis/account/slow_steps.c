#include "analysis/account/slow_steps.h"

#include "analysis/analysis.h"

#include <inttypes.h>

/* Returns the kind, or NULL when out of memory. */
static xp_slow_kind *add_to_kind(xp_slow_kinds *all, xp_slow_kind blank, const xp_step *step, int64_t excess) {
    size_t at = 0;
    while (at < all->count && all->items[at].key != blank.key) at++;
    if (at == all->count && !xp_vec_push(all, blank)) return NULL;
    xp_slow_kind *kind = &all->items[at];
    kind->excess += excess;
    if (step->turn_length > xp_span_length(kind->longest)) kind->longest = (xp_span){step->span.start, step->turn_end};
    return xp_vec_push(&kind->steps, step) ? kind : NULL;
}

static int64_t excess_of(const xp_loop_samples *loop, const xp_step *step) {
    return XP_MAX(step->turn_length - (int64_t)(loop->normal.time / loop->normal.count), 0);
}

/* With samples. */

/* A line and an activity, which several stacks may share. */
typedef struct {
    xp_slow_kind blank;
    int64_t normal_time, in_turn;
} part;

typedef struct {
    xp_loop_samples *loop;
    xp_map call_ids;       /* by the hash of the user's frames down to a call */
    XP_VEC(xp_pair) calls; /* their time in normal turns, and in slow ones */
    xp_map part_ids;
    XP_VEC(part) parts;
    uint32_t *part_of_stack;
} sorter;

static xp_text frames_of(const xp_stack_time *stack) {
    return xp_text_of(stack->sample->user_stack ? stack->sample->user_stack : "");
}

static bool add_calls(sorter *self, const xp_stack_time *stack) {
    uint64_t key = 0;
    for (xp_text rest = frames_of(stack); rest.size;) {
        key = xp_hash_pair(key, xp_text_hash(xp_text_cut(&rest, '\n')));
        uint32_t id = xp_map_get(&self->call_ids, key);
        if (id >= self->calls.count) {
            id = (uint32_t)self->calls.count;
            if (!xp_map_put(&self->call_ids, key, id) || !xp_vec_push(&self->calls, (xp_pair){0})) return false;
        }
        self->calls.items[id].key += (uint64_t)(stack->time - stack->slow_time);
        self->calls.items[id].value += (uint64_t)stack->slow_time;
    }
    return true;
}

static xp_location rare_line(const sorter *self, const xp_stack_time *stack) {
    enum { RARE = 10 };
    uint64_t key = 0;
    for (xp_text rest = frames_of(stack); rest.size;) {
        xp_text frame = xp_text_cut(&rest, '\n');
        key = xp_hash_pair(key, xp_text_hash(frame));
        xp_pair times = self->calls.items[xp_map_get(&self->call_ids, key)];
        if (times.key <= times.value / RARE && times.key < self->loop->normal.time / RARE) return xp_location_of(frame);
    }
    return stack->line;
}

static bool add_part(sorter *self, size_t index) {
    const xp_stack_time *stack = &self->loop->stacks.items[index];
    xp_location line = rare_line(self, stack);
    xp_slow_kind blank = {xp_hash_pair(xp_text_hash(line.file) + (uint64_t)line.line, stack->activity),
                          xp_activity_verbs[stack->activity], line, stack, .pause = XP_PHASE_COUNT};
    uint32_t id = xp_map_get(&self->part_ids, blank.key);
    if (id >= self->parts.count) {
        id = (uint32_t)self->parts.count;
        if (!xp_map_put(&self->part_ids, blank.key, id) || !xp_vec_push(&self->parts, (part){.blank = blank}))
            return false;
    }
    part *own = &self->parts.items[id];
    if (stack->slow_time > own->blank.stack->slow_time) own->blank.stack = stack;
    own->normal_time += stack->time - stack->slow_time;
    self->part_of_stack[index] = id;
    return true;
}

/* Takes the pieces of one turn. A part counts if it is a good share of what makes the turn slow. */
static bool sort_turn(sorter *self, const xp_sample_piece *first, const xp_sample_piece *end, xp_slow_kinds *out) {
    enum { GOOD_SHARE = 10 };
    const xp_step *step = self->loop->turns.items[first->turn];
    for (const xp_sample_piece *piece = first; piece < end; piece++)
        self->parts.items[self->part_of_stack[piece->stack]].in_turn += xp_span_length(piece->span);
    for (const xp_sample_piece *piece = first; piece < end; piece++) {
        part *own = &self->parts.items[self->part_of_stack[piece->stack]];
        int64_t excess =
            XP_MIN(own->in_turn - own->normal_time / self->loop->normal.count, excess_of(self->loop, step));
        own->in_turn = 0;
        if (excess > excess_of(self->loop, step) / GOOD_SHARE && !add_to_kind(out, own->blank, step, excess))
            return false;
    }
    return true;
}

static bool sort_by_samples(xp_loop_samples *loop, xp_slow_kinds *out) {
    sorter self = {loop, .part_of_stack = calloc(loop->stacks.count + 1, sizeof *self.part_of_stack)};
    bool ok = self.part_of_stack;
    for (size_t i = 0; ok && i < loop->stacks.count; i++) ok = add_calls(&self, &loop->stacks.items[i]);
    for (size_t i = 0; ok && i < loop->stacks.count; i++) ok = add_part(&self, i);
    const xp_sample_piece *last = loop->pieces.items + loop->pieces.count;
    for (const xp_sample_piece *first = loop->pieces.items, *end = first; ok && first < last; first = end) {
        while (end < last && end->turn == first->turn) end++;
        if (loop->turns.items[first->turn]->is_slow) ok = sort_turn(&self, first, end, out);
    }
    xp_map_free(&self.call_ids);
    xp_map_free(&self.part_ids);
    free(self.calls.items);
    free(self.parts.items);
    free(self.part_of_stack);
    return ok;
}

/* Without samples: by what follows the step, or else by the cause that grew. */

static const xp_step_account *account_of(const xp_loop_samples *loop, const xp_step *step) {
    size_t index = (size_t)(step - loop->run->steps.items) - loop->run->hosts.items[loop->host].first_step;
    return &xp_accounts_of(loop->run)[loop->host].steps.items[index];
}

static xp_slow_kind kind_of_pause(const xp_loop_samples *loop, const xp_step *step) {
    static const char *const verbs[XP_PHASE_COUNT] = {[XP_PHASE_VALIDATION] = "evaluates the model",
                                                      [XP_PHASE_CHECKPOINT] = "saves a checkpoint",
                                                      [XP_PHASE_EPOCH_END] = "ends an epoch",
                                                      [XP_PHASE_BETWEEN_STEPS] = "pauses"};
    const xp_loop *own = &loop->run->hosts.items[loop->host].loop;
    xp_interlude longest = {.phase = XP_PHASE_VALIDATION}; /* as when steps of evaluation follow */
    size_t at = 0;
    XP_BISECT(at, own->interludes.count, i, own->interludes.items[i].span.start < step->span.end);
    for (; at < own->interludes.count && own->interludes.items[at].span.end <= step->turn_end; at++) {
        xp_interlude next = own->interludes.items[at];
        int64_t bar = XP_MAX(xp_span_length(longest.span), excess_of(loop, step) / 3);
        if (verbs[next.phase] && xp_span_length(next.span) > bar) longest = next;
    }
    xp_location line = xp_user_location(longest.source);
    return (xp_slow_kind){longest.phase, verbs[longest.phase], line, .pause = longest.phase};
}

static xp_slow_kind kind_of_cause(const xp_step_account *step, const double *normal) {
    static const char *const verbs[XP_CAUSE_COUNT] = {
        "runs ops",      "communicates",   "copies data",          "waits for data",
        "launches work", "compiles again", "computes on the host", "does something that was not recorded"};
    xp_cause most = XP_CAUSE_OTHER;
    for (xp_cause cause = 0; !step->lacks_ops && cause < XP_CAUSE_COUNT; cause++)
        if ((double)step->time[cause] - normal[cause] > (double)step->time[most] - normal[most]) most = cause;
    return (xp_slow_kind){XP_PHASE_COUNT + most, verbs[most], xp_user_location(NULL), .pause = XP_PHASE_COUNT};
}

static bool sort_by_account(const xp_loop_samples *loop, xp_slow_kinds *out) {
    double normal[XP_CAUSE_COUNT] = {0};
    for (size_t i = 0; i < loop->turns.count; i++)
        for (xp_cause cause = 0; !loop->turns.items[i]->is_slow && cause < XP_CAUSE_COUNT; cause++)
            normal[cause] += (double)account_of(loop, loop->turns.items[i])->time[cause] / (double)loop->normal.count;
    for (size_t i = 0; i < loop->turns.count; i++) {
        const xp_step *step = loop->turns.items[i];
        if (!step->is_slow) continue;
        bool pauses = step->turn_length - xp_span_length(step->span) > excess_of(loop, step) / 2;
        xp_slow_kind blank = pauses ? kind_of_pause(loop, step) : kind_of_cause(account_of(loop, step), normal);
        if (!add_to_kind(out, blank, step, excess_of(loop, step))) return false;
    }
    return true;
}

static int costliest_first(const void *left, const void *right) {
    const xp_slow_kind *a = left, *b = right;
    return a->excess != b->excess ? XP_ORDER(b->excess, a->excess) : XP_ORDER(a->key, b->key);
}

/* Beside long stalls, a hiccup at the same line adds nothing, and would hide their period. */
static void drop_hiccups(const xp_loop_samples *loop, xp_slow_kind *kind) {
    enum { SMALL_PART = 20 };
    int64_t least = (int64_t)(kind->excess / (int64_t)XP_MAX(kind->steps.count, 1) / SMALL_PART);
    size_t kept = 0;
    for (size_t i = 0; i < kind->steps.count; i++)
        if (excess_of(loop, kind->steps.items[i]) >= least) kind->steps.items[kept++] = kind->steps.items[i];
    kind->steps.count = kept;
}

void xp_find_slow_kinds(xp_loop_samples *loop, xp_slow_kinds *out) {
    *out = (xp_slow_kinds){0};
    if (loop->failed || !loop->slow.count || !loop->normal.count) return;
    loop->failed |= !(loop->samples ? sort_by_samples(loop, out) : sort_by_account(loop, out));
    if (loop->failed) xp_slow_kinds_free(out);
    for (size_t i = 0; i < out->count; i++) drop_hiccups(loop, &out->items[i]);
    xp_vec_sort(out, costliest_first);
}

void xp_slow_kinds_free(xp_slow_kinds *kinds) {
    for (size_t i = 0; i < kinds->count; i++) free((void *)kinds->items[i].steps.items);
    free(kinds->items);
    *kinds = (xp_slow_kinds){0};
}

/* A running vote finds the distance that most have, if there is one. */
int64_t xp_period_of(const xp_slow_kind *kind) {
    const xp_step *const *steps = kind->steps.items;
    int64_t period = 0, lead = 0, agree = 0;
    for (size_t i = 1; i < kind->steps.count; i++) {
        int64_t distance = (int64_t)((uint64_t)steps[i]->number - (uint64_t)steps[i - 1]->number);
        if (!lead) period = distance;
        lead += distance == period ? 1 : -1;
    }
    for (size_t i = 1; i < kind->steps.count; i++)
        agree += (uint64_t)steps[i]->number - (uint64_t)steps[i - 1]->number == (uint64_t)period;
    return period > 1 && 2 * agree >= (int64_t)kind->steps.count ? period : 0;
}

double xp_excess_percent(const xp_loop_samples *loop, const xp_slow_kind *kind) {
    return 100 * (double)kind->excess / (double)(loop->normal.time + loop->slow.time);
}

void xp_append_step_numbers(xp_buffer *out, const xp_slow_kind *kind) {
    enum { MAX_SHOWN = 6 };
    size_t count = kind->steps.count, shown = count > MAX_SHOWN ? MAX_SHOWN - 1 : count;
    for (size_t i = 0; i < shown; i++)
        xp_buffer_printf(out, "%s%" PRId64, !i ? "" : i + 1 == count ? " and " : ", ", kind->steps.items[i]->number);
    if (shown < count) xp_buffer_printf(out, " and %zu more", count - shown);
}

double xp_mean_slow_turn(const xp_slow_kind *kind) {
    double sum = 0;
    for (size_t i = 0; i < kind->steps.count; i++) sum += (double)kind->steps.items[i]->turn_length;
    return sum / (double)kind->steps.count;
}

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"what", XP_TEXT, "What they do that normal steps do not. A step may be in several rows"},
    {"source", XP_TEXT, "The user's line at which they do it, as path:line"},
    {"code", XP_TEXT, "That line, without its strings and comment"},
    {"count", XP_INTEGER, "How many steps"},
    {"period", XP_INTEGER, "The steps from one of them to the next; unknown if that is irregular"},
    {"slow_us", XP_REAL, "Their mean, with what interrupts the loop after them"},
    {"normal_us", XP_REAL, "The same of the steps that are not slow"},
    {"time_percent", XP_REAL, "The share of the loop's time that this adds; an estimate, if it is from samples"},
    {"steps", XP_TEXT, "Their numbers, or the first few"},
    {"start_ps", XP_INTEGER, "When the longest began"},
    {"duration_ps", XP_INTEGER, "And how long that took"},
    {0},
};

static void add_host(xp_table *out, const xp_scope *scope, uint32_t host) {
    xp_loop_samples loop;
    xp_slow_kinds kinds;
    xp_buffer numbers = {0};
    xp_find_loop_samples(&loop, scope, host);
    xp_find_slow_kinds(&loop, &kinds);
    for (const xp_slow_kind *kind = kinds.items; kind < kinds.items + kinds.count; kind++, numbers.size = 0) {
        xp_append_step_numbers(&numbers, kind);
        xp_table_add(out, XP_HOST_CELLS(scope->run, host), xp_string(kind->what), xp_line_cell(out, kind->line),
                     xp_string(xp_code_at(scope->run, kind->line)), xp_integer((int64_t)kind->steps.count),
                     xp_integer(xp_period_of(kind) ? xp_period_of(kind) : XP_UNKNOWN),
                     xp_real(xp_mean_slow_turn(kind) / 1e6), xp_real(xp_mean_ps(loop.normal) / 1e6),
                     xp_real(xp_excess_percent(&loop, kind)), xp_table_text(out, xp_buffer_text(&numbers)),
                     xp_integer(kind->longest.start), xp_integer(xp_span_length(kind->longest)));
    }
    out->failed |= loop.failed || numbers.failed;
    xp_buffer_free(&numbers);
    xp_slow_kinds_free(&kinds);
    xp_loop_samples_free(&loop);
}

static bool list_slow_steps(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_scope scope;
    bool ok = xp_find_scope(&scope, run, selection);
    for (uint32_t host = 0; ok && host < run->hosts.count; host++)
        if (xp_selects_host(selection, host)) add_host(out, &scope, host);
    xp_table_sort(out, "time_percent");
    xp_scope_free(&scope);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_slow_steps = {"slow_steps", "Steps that take over twice the usual time, by what they do", columns,
                                   .run = list_slow_steps, "No step takes over twice the usual time."};
