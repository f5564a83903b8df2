/* Sampled stacks: whole, and by function. */
#include "analysis/analysis.h"

#define IF_EMPTY "No stacks were sampled. `xplainer capture -- COMMAND` and xplainer.Profiler sample Python's."

typedef struct {
    xp_text text;
    const xp_track *track;
    bool is_python;
    int64_t count;
    xp_sum total, self;
    size_t last_stack; /* that counted towards a function's total, from 1 */
} sum;

typedef struct {
    XP_VEC(sum) all;
    xp_map ids;
} sums;

static sum *sum_for(sums *self, uint64_t key, sum empty) {
    uint32_t id = xp_map_get(&self->ids, key);
    if (id != XP_NONE) return &self->all.items[id];
    bool ok = xp_map_put(&self->ids, key, (uint32_t)self->all.count);
    if (ok) ok = xp_vec_push(&self->all, empty);
    return ok ? xp_vec_last(&self->all) : NULL;
}

static void free_sums(sums *self) {
    free(self->all.items);
    xp_map_free(&self->ids);
}

static bool sum_stacks(const xp_run *run, const xp_selection *selection, sums *stacks) {
    for (size_t t = 0; t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        const xp_events *events = &track->events;
        if (!xp_selects_track(selection, track) || !events->count || !xp_symbol_at(run, events, 0)->stack) continue;
        for (uint32_t i = 0; i < events->count; i++) {
            const xp_symbol *sample = xp_symbol_at(run, events, i);
            if (!sample->stack || !xp_selects_event(selection, events, i)) continue;
            sum *stack = sum_for(stacks, xp_hash_pair(t, (uintptr_t)sample->stack),
                                 (sum){{sample->stack, 0}, track, .is_python = sample->kind == XP_KIND_PYTHON});
            if (!stack) return false;
            stack->count++;
            stack->total += sample->stack_weight;
        }
    }
    return true;
}

static xp_value language_of(const sum *self) { return xp_string(self->is_python ? "python" : "native"); }

#define LANGUAGE_COLUMN                                                                                                \
    {"language", XP_TEXT, "python, sampled by the wall clock; or native, sampled while the thread runs"}

static const xp_column stack_columns[] = {
    XP_HOST_COLUMNS,
    LANGUAGE_COLUMN,
    {"thread", XP_TEXT, "The thread that was sampled"},
    {"count", XP_INTEGER, "How many samples had this stack"},
    {"estimated_us", XP_REAL, "The time that they stand for"},
    {"stack", XP_TEXT, "A line for each frame, the outermost first"},
    {0},
};

static bool list_stacks(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    sums stacks = {0};
    bool ok = sum_stacks(run, selection, &stacks);
    for (size_t i = 0; ok && i < stacks.all.count; i++) {
        const sum *stack = &stacks.all.items[i];
        xp_table_add(out, XP_HOST_CELLS(run, stack->track->host), language_of(stack), xp_string(stack->track->name),
                     xp_integer(stack->count), xp_microseconds(stack->total), xp_string(stack->text.data));
    }
    free_sums(&stacks);
    xp_table_sort(out, "estimated_us");
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_stacks = {"stacks", "Sampled stacks, by thread", stack_columns, .run = list_stacks, IF_EMPTY};

static const xp_column function_columns[] = {
    LANGUAGE_COLUMN,
    {"name", XP_TEXT, "The function, and its file or library"},
    {"count", XP_INTEGER, "How many samples had it on their stack"},
    {"self_us", XP_REAL, "Estimated from the samples in which it was innermost"},
    {"self_percent", XP_REAL, "Of that language's sampled time"},
    {"total_us", XP_REAL, "Estimated from all its samples"},
    {0},
};

static bool add_frames(sums *functions, const sum *stack, size_t number) {
    for (xp_text rest = xp_text_of(stack->text.data); rest.size;) {
        xp_text frame = xp_text_cut(&rest, '\n');
        sum *function =
            sum_for(functions, xp_text_hash(frame) + stack->is_python, (sum){frame, .is_python = stack->is_python});
        if (!function) return false;
        if (!rest.size) function->self += stack->total;
        if (function->last_stack == number) continue; /* recursion */
        function->last_stack = number;
        function->count += stack->count;
        function->total += stack->total;
    }
    return true;
}

static bool list_functions(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    sums stacks = {0}, functions = {0};
    xp_sum sampled[2] = {0};
    bool ok = sum_stacks(run, selection, &stacks);
    for (size_t i = 0; ok && i < stacks.all.count; i++) {
        sampled[stacks.all.items[i].is_python] += stacks.all.items[i].total;
        ok = add_frames(&functions, &stacks.all.items[i], i + 1);
    }
    for (size_t i = 0; ok && i < functions.all.count; i++) {
        const sum *function = &functions.all.items[i];
        xp_table_add(out, language_of(function), xp_table_text(out, function->text), xp_integer(function->count),
                     xp_microseconds(function->self),
                     xp_percent((double)function->self, (double)sampled[function->is_python]),
                     xp_microseconds(function->total));
    }
    free_sums(&stacks);
    free_sums(&functions);
    xp_table_sort(out, "self_us");
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_functions = {"functions", "Sampled time by function", function_columns, .run = list_functions,
                                  IF_EMPTY};
