/* A loop in Python that runs a few small ops for each sample, row or parameter. */
#include "analysis/advice/rule.h"

#include <inttypes.h>

typedef struct {
    xp_map calls_of_op;                 /* by place and op, in all the steps */
    xp_map looping_lines;               /* the most calls of one op, by the line's hash */
    int64_t backward, looping_backward; /* ops */
} survey;

static uint64_t line_key(const xp_site_time *op) { return xp_text_hash(xp_text_of(op->site->source)); }

/* A step with more ops than a window holds has only its first ones. */
static int64_t recorded_steps(const xp_advice_context *self) {
    return self->scope.takes_unrecorded ? 1 : self->sums.explained.count;
}

static bool is_own_call(const xp_site_time *op) {
    return op->site->callers && !op->site->outer_op && !op->op->on_device && op->site->pass != XP_BACKWARD;
}

enum { MANY = 12 };

static uint64_t call_key(const xp_site_time *op) {
    uint64_t layer = op->site->layer ? xp_text_hash(xp_text_of(op->site->layer)) : 0;
    return xp_hash_pair((uintptr_t)op->site->callers + layer, (uintptr_t)op->op->name);
}

/* Layers that are alike are several modules, each called once. A library's own repeats, as in its attention, are few.
 */
static bool find_looping_lines(const xp_advice_context *self, survey *out) {
    bool ok = true;
    for (const xp_site_time *op = self->op_times.items; ok && op < self->op_times.items + self->op_times.count; op++) {
        if (!is_own_call(op)) continue;
        uint64_t key = call_key(op);
        int64_t calls = XP_MIN((uint32_t)(xp_map_get(&out->calls_of_op, key) + 1) + op->count, INT32_MAX);
        ok = xp_map_put(&out->calls_of_op, key, (uint32_t)calls - 1);
        uint32_t most = xp_map_get(&out->looping_lines, line_key(op));
        bool is_whole_loop =
            xp_has_any(xp_code_at(self->run, xp_location_of(xp_text_of(op->site->source))), ".fit(|.train(|.generate(");
        if (ok && calls >= MANY * recorded_steps(self) && !is_whole_loop && (most == XP_NONE || calls > most))
            ok = xp_map_put(&out->looping_lines, line_key(op), (uint32_t)calls);
    }
    for (const xp_site_time *op = self->op_times.items; op < self->op_times.items + self->op_times.count; op++) {
        if (op->site->pass != XP_BACKWARD || op->op->on_device || !op->site->source) continue;
        out->backward += op->self;
        out->looping_backward += xp_map_get(&out->looping_lines, line_key(op)) == XP_NONE ? 0 : op->self;
    }
    return ok;
}

static bool is_at_looping_line(const xp_stack_time *stack, const void *context) {
    return xp_map_get(&((const survey *)context)->looping_lines, stack->line_key) != XP_NONE;
}

/* What would remain: an op that is long has real work to do, in any form. */
static bool is_long_op(const xp_site_time *op, const void *context) {
    const int64_t long_ps = 100000000;
    bool is_there = op->site->source && xp_map_get(&((const survey *)context)->looping_lines, line_key(op)) != XP_NONE;
    bool is_for_one_row = xp_is_product(op) ? xp_rows_of(op->op) == 1 : op->site->pass == XP_BACKWARD;
    return is_there && op->self > (xp_sum)long_ps * op->count && !is_for_one_row;
}

static bool is_repeated(const xp_advice_context *self, const survey *found, const xp_site_time *op) {
    return xp_map_get(&found->calls_of_op, call_key(op)) + INT64_C(1) >= MANY * recorded_steps(self);
}

/* The outermost line under which every op is repeated, as that which calls a model for each row. */
static xp_location line_with_loop(const xp_advice_context *self, const survey *found, const xp_stack_time *top) {
    const char *frames = top->sample->user_stack ? top->sample->user_stack : "";
    for (xp_text rest = xp_text_of(frames); rest.size;) {
        xp_text frame = xp_text_cut(&rest, '\n');
        size_t length = (size_t)(frame.data + frame.size - frames), below = 0, repeated = 0;
        for (const xp_site_time *op = self->op_times.items; op < self->op_times.items + self->op_times.count; op++) {
            if (!is_own_call(op) || !xp_is_called_through(op, frames, frame) || !op->site->callers[length]) continue;
            below++;
            repeated += is_repeated(self, found, op);
        }
        if (below && repeated == below) return xp_location_of(frame);
    }
    return top->line;
}

static void describe(const xp_advice_context *self, xp_finding *out, const survey *found, const xp_sampled *lines) {
    const xp_stack_time *top = lines->top;
    bool is_optimizers = top->doings & XP_STACK_UPDATES;
    xp_location line = xp_text_ends(top->line.function, "forward") ? line_with_loop(self, found, top) : top->line;
    bool calls_model = line.line != top->line.line;
    if (!calls_model) line = top->line;
    const char *code = xp_code_at(self->run, line);
    bool is_over_weights = is_optimizers || xp_has_any(code, ".grad|param|.data|p.|lerp|state_dict");
    xp_append_subject(&out->title, is_optimizers ? top->sample->callee : NULL, line);
    xp_buffer_puts(&out->title,
                   is_over_weights ? " runs in a loop over the parameters" : " runs its ops in a Python loop");
    xp_buffer_printf(&out->evidence, "It runs the same op %s%" PRId64 " times a step.",
                     self->scope.takes_unrecorded ? "at least " : "",
                     xp_map_get(&found->looping_lines, top->line_key) / recorded_steps(self));
    xp_describe_sampled(self, out, lines, line);
    xp_sampled backward = xp_sum_samples(self->loop, (xp_sample_filter){.with = XP_STACK_BACKWARD});
    double of_backward = found->backward ? (double)found->looping_backward / (double)found->backward : 0;
    double gradients = of_backward * xp_sampled_saving(self, &backward);
    if (gradients >= 1) xp_buffer_printf(&out->evidence, " Their backward pass takes %.0f%% more.", gradients);
    out->saving += gradients - xp_op_percent(self, xp_sum_ops(self, is_long_op, found).time);
    xp_buffer_puts(
        &out->fix,
        is_optimizers     ? "Give the optimizer `fused=True` or `foreach=True`, and all its parameters in one group."
        : calls_model     ? "Call it once, on the whole batch or sequence, and not for each item."
        : is_over_weights ? "Handle all the parameters in one call: a `torch.optim` optimizer with `fused=True`, "
                            "`clip_grad_norm_`, or the `torch._foreach_` ops. Do what is only for logging less often."
                          : "Vectorise it: replace the loop by one op over the whole batch or sequence, with indexing, "
                            "broadcasting, a matrix product or a built-in layer.");
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    survey found = {0};
    out->evidence.failed |= !find_looping_lines(self, &found);
    unsigned activities = XP_ACTIVITY(XP_RUNNING_OPS) | XP_ACTIVITY(XP_RUNNING_PYTHON);
    xp_sampled lines =
        xp_sum_samples(self->loop, (xp_sample_filter){activities, .test = is_at_looping_line, .context = &found});
    /* The line's time may be another library's. */
    if (lines.top && lines.top->activity == XP_RUNNING_PYTHON && lines.top->doings & XP_STACK_IN_LIBRARY)
        lines.top = NULL;
    if (lines.top) describe(self, out, &found, &lines);
    xp_map_free(&found.calls_of_op);
    xp_map_free(&found.looping_lines);
    return lines.top;
}

enum { WORTHWHILE_PERCENT = 25 };

const xp_rule xp_rule_python_loops = {"python_loop", "launch",        "Ops run in a Python loop",
                                      XP_NO_CHANGE,  XP_WITHOUT_HOST, WORTHWHILE_PERCENT,
                                      .finds = finds};
