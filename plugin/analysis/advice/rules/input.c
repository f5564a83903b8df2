#include "analysis/advice/rule.h"

#include <inttypes.h>

/* The stage with the most wait, or the table's row count. */
static size_t slowest_stage(const xp_advice_context *self, const xp_table *stages) {
    size_t slowest = xp_table_rows(stages);
    double max = 0;
    for (size_t row = 0; row < xp_table_rows(stages); row++)
        if (xp_is_row_of_host(stages, row, &self->run->hosts.items[self->host]) &&
            xp_table_number(stages, row, "wait_us") > max)
            max = xp_table_number(stages, slowest = row, "wait_us");
    return slowest;
}

/* The user's code that makes the data: under the wait itself, or in another thread or process meanwhile. */
static bool find_maker(const xp_advice_context *self, const xp_sampled *wait, xp_stack_time *out) {
    const char *callee = wait->top ? wait->top->sample->callee : NULL;
    if (wait->top && !xp_has_any(callee, "__next__|__iter__|Adapter|.fit|.train")) {
        *out = *wait->top;
        out->activity = xp_activity_of(out->doings & XP_STACK_IN_FRAMEWORK, out->sample->state, false);
        return true;
    }
    xp_sampled others = xp_sum_other_threads(self->loop, out);
    bool is_loops_own = others.top && xp_has_any(out->sample->callee, "__iter__|__next__|.fit|.train");
    return others.top && !is_loops_own && xp_loop_percent(self->loop, others.time) >= XP_WORTHWHILE_PART_PERCENT;
}

static void name_maker(const xp_advice_context *self, xp_finding *out, xp_stack_time maker) {
    if (maker.activity == XP_RUNNING_OPS) maker.activity = XP_RUNNING_PYTHON;
    xp_buffer_puts(&out->title, "The steps wait for data, while ");
    xp_append_subject(&out->title, maker.sample->callee, maker.line);
    xp_buffer_printf(&out->title, " %s", xp_activity_verbs[maker.activity]);
    out->source = maker.line;
    bool is_slow_read = maker.activity == XP_ASLEEP || maker.activity == XP_USING_SOCKET;
    xp_buffer_puts(&out->fix, is_slow_read
                                  ? "Have several reads under way at once, ahead of the steps, or keep a local copy."
                                  : xp_remedy_for_stack(self, &maker));
    xp_buffer_putc(&out->fix, ' ');
}

static void name_stage(const xp_advice_context *self, xp_finding *out) {
    xp_table stages = {0};
    out->evidence.failed |= !xp_analyse(&xp_input_stages, self->run, self->selection, &stages, &(xp_error){0});
    size_t row = slowest_stage(self, &stages);
    if (row < xp_table_rows(&stages)) {
        const char *stage = xp_table_cell(&stages, row, "stage").text;
        xp_buffer_printf(&out->evidence, " The stage %s causes %.0f%% of the waiting.", stage,
                         xp_table_number(&stages, row, "wait_percent"));
        xp_buffer_puts(&out->fix, xp_table_cell(&stages, row, "remedy").text);
        const char *setting = xp_has_any(stage, "Shuffle")     ? ".shuffle("
                              : xp_has_any(stage, "Generator") ? "from_generator"
                              : xp_has_any(stage, "Map")       ? ".map("
                                                               : "DataLoader(";
        if (!out->title.size) out->source = xp_find_setting(self, setting, out->source);
    } else {
        xp_buffer_puts(&out->fix, "Prepare batches in parallel, ahead of the steps that need them.");
    }
    xp_table_free(&stages);
}

/* The window may lie in a first epoch that fills a cache. What it shows is no saving where later steps are as quick. */
static double saving_after_window(const xp_advice_context *self, double saving) {
    double ratio = xp_mean_ps(self->sums.explained) / xp_mean_ps(self->sums.timed);
    return ratio > 1.5 ? fmax(100 - (100 - saving) * ratio, 0) : saving;
}

#define MAP_REMEDY                                                                                                     \
    "If it gives the same result each epoch, put `.cache()` after that `.map`. Otherwise map whole batches, after "    \
    "`.batch`, with `num_parallel_calls=tf.data.AUTOTUNE`, and end with `.prefetch`."

/* On a CPU a pipeline takes cores from the model, even while it is ahead. */
static bool finds_costly_function(const xp_advice_context *self, xp_finding *out) {
    if (!self->pipeline_op.self) return false;
    double of_both =
        fmin(xp_saved_percent(&self->sums, XP_WITHOUT_COMPUTE) + xp_saved_percent(&self->sums, XP_WITHOUT_INPUT), 100);
    double share = of_both * (double)self->pipeline_time / (double)(self->pipeline_time + self->op_time);
    double saving =
        self->sums.lacks_device ? fmax(out->saving, saving_after_window(self, share * self->step_share)) : out->saving;
    double work = (double)self->pipeline_time / (double)self->sums.explained.count;
    if (saving < XP_WORTHWHILE_OVERHEAD_PERCENT || 4 * work < saving / 100 * xp_mean_ps(self->sums.timed)) return false;
    out->saving = saving;
    out->source = xp_user_location(NULL);
    xp_append_time(&out->evidence, "The ops of its functions take ", work, " of CPU time a step.");
    xp_describe_op(self, out, &self->pipeline_op);
    xp_buffer_puts(&out->title, "The steps wait for data, which ");
    xp_append_place(&out->title, out->source);
    xp_buffer_puts(&out->title, " prepares");
    xp_buffer_puts(&out->fix, MAP_REMEDY);
    return true;
}

static bool is_at_same_line(const xp_stack_time *stack, const void *other) {
    return stack->line_key == ((const xp_stack_time *)other)->line_key && !(stack->doings & XP_STACK_COMPILED);
}

/* A compiled step waits for its data inside its own call, where only the window's ops show that. */
static bool finds(const xp_advice_context *self, xp_finding *out) {
    xp_sampled wait =
        xp_sum_samples(self->loop, (xp_sample_filter){XP_ACTIVITY(XP_LOADING) | XP_ACTIVITY(XP_STARTING_WORKERS),
                                                      .with = XP_STACK_LOADS});
    out->saving = saving_after_window(self, out->saving);
    bool is_sampled = wait.turns >= 2 && !(xp_sampled_saving(self, &wait) < out->saving / 2);
    if (is_sampled && xp_has_any(xp_code_at(self->run, wait.top->line), "next(iter(")) {
        xp_append_subject(&out->title, NULL, wait.top->line);
        xp_buffer_puts(&out->title, " starts the input pipeline again for each batch");
        /* That line also takes each iterator down. */
        xp_sampled all = xp_sum_samples(self->loop, (xp_sample_filter){.test = is_at_same_line, .context = wait.top});
        xp_describe_sampled(self, out, all.time > wait.time ? &all : &wait, wait.top->line);
        xp_buffer_puts(&out->fix, "Make the iterator once, before the loop, and call `next` on that.");
        return true;
    }
    if (is_sampled) out->saving = fmax(out->saving, xp_sampled_saving(self, &wait));
    if (!xp_sum_other_threads(self->loop, &(xp_stack_time){0}).top && finds_costly_function(self, out)) return true;
    if (!is_sampled && !(out->saving > 0)) return false;
    /* On a CPU a pipeline shares the model's cores, so a small wait would not go with it. */
    if (self->loop->samples && self->sums.lacks_device && out->saving < XP_WORTHWHILE_OVERHEAD_PERCENT) return false;
    xp_stack_time maker;
    if (!is_sampled) wait.top = NULL;
    bool has_maker = find_maker(self, &wait, &maker);
    if (has_maker) name_maker(self, out, maker);
    if (is_sampled) {
        if (!has_maker) xp_buffer_puts(&out->title, xp_rule_input.title);
        xp_describe_sampled(self, out, &wait, has_maker ? maker.line : wait.top->line);
        if (self->sums.lacks_device && out->saving < XP_WORTHWHILE_OVERHEAD_PERCENT) return false;
        if (!has_maker) out->title.size = 0;
    } else {
        xp_append_share(self, out, "Waiting for data");
        xp_buffer_putc(&out->evidence, '.');
    }
    /* A pipeline gets ahead while the first step compiles, and the window may be over before that lead is. */
    if (!has_maker && self->run->framework == XP_TENSORFLOW && xp_window_is_quick(&self->sums)) {
        out->source = xp_find_setting(self, ".map(|from_generator", out->source);
        xp_buffer_puts(&out->fix, MAP_REMEDY);
    } else {
        name_stage(self, out);
    }
    return true;
}

const xp_rule xp_rule_input = {"input",
                               "input",
                               "The steps wait for data",
                               XP_WITHOUT_INPUT,
                               XP_WITHOUT_INPUT,
                               XP_WORTHWHILE_PART_PERCENT,
                               finds,
                               .reads_samples = true,
                               .is_general = true};

/* The first batch of an epoch waits for all that the new workers do to get ready. */
static bool finds_restarts(const xp_advice_context *self, xp_finding *out) {
    const xp_loop_samples *loop = self->loop;
    xp_sampled starts =
        xp_sum_samples(self->loop, (xp_sample_filter){XP_ACTIVITY(XP_STARTING_WORKERS), .with = XP_STACK_LOADS});
    if (starts.turns < 2) return false;
    int64_t waits[2] = {0}, in_turn = 0; /* by whether the turn starts workers */
    bool has_start = false;
    for (const xp_sample_piece *piece = loop->pieces.items, *end = piece + loop->pieces.count; piece < end; piece++) {
        const xp_stack_time *stack = &loop->stacks.items[piece->stack];
        has_start |= stack->activity == XP_STARTING_WORKERS;
        in_turn += stack->doings & XP_STACK_LOADS ? xp_span_length(piece->span) : 0;
        if (piece + 1 < end && piece[1].turn == piece->turn) continue;
        waits[has_start] += in_turn;
        in_turn = 0;
        has_start = false;
    }
    int64_t usual = waits[false] / XP_MAX((int64_t)loop->turns.count - starts.turns, 1);
    starts.time = starts.slow_time = XP_MAX(waits[true] - usual * starts.turns, 0);
    xp_location source = xp_find_setting(self, "DataLoader(", starts.top->line);
    xp_buffer_puts(&out->title, "The loader at ");
    xp_append_place(&out->title, source);
    xp_buffer_puts(&out->title, " restarts its workers each epoch");
    xp_buffer_printf(&out->evidence, "They start %" PRId64 " times, and the first batch waits for them.", starts.turns);
    xp_describe_sampled(self, out, &starts, source);
    xp_buffer_puts(&out->fix, "Make the `DataLoader` once, with `persistent_workers=True`. If a batch is quick to "
                              "fetch, `num_workers=0` needs no workers at all.");
    return true;
}

const xp_rule xp_rule_restarts = {
    "worker_restarts",      "input",          "The loader restarts its workers each epoch",
    XP_NO_CHANGE,           XP_WITHOUT_INPUT, XP_WORTHWHILE_PART_PERCENT,
    .finds = finds_restarts};

/* Each epoch's first step is slow, in a pipeline that shuffles. */
static bool finds_refills(const xp_advice_context *self, xp_finding *out) {
    const xp_slow_kind *kind = self->slow.items;
    if (!self->slow.count || !kind->stack || self->run->framework != XP_TENSORFLOW || !xp_period_of(kind)) return false;
    bool may_wait = kind->stack->activity == XP_LOADING ||
                    (kind->stack->activity == XP_RUNNING_OPS && xp_has_any(kind->stack->sample->callee, ".fit"));
    out->source = xp_find_setting(self, ".shuffle(", xp_user_location(NULL));
    if (!may_wait || !out->source.line) return false;
    xp_buffer_puts(&out->title, "The shuffle buffer at ");
    xp_append_place(&out->title, out->source);
    xp_buffer_puts(&out->title, " seems to refill");
    xp_append_frequency(self, &out->title, kind);
    xp_append_slow_steps(self, &out->evidence, kind);
    xp_buffer_puts(&out->evidence, " An epoch's first batch waits until the whole buffer is full.");
    xp_buffer_puts(&out->fix,
                   "Shuffle before the costly `.map`, or `.cache()` before `.shuffle`; or lower its `buffer_size`.");
    out->saving = xp_excess_percent(self->loop, kind);
    out->culprit.longest = kind->longest;
    return true;
}

const xp_rule xp_rule_refills = {"shuffle_refills",     "input",          "A shuffle buffer refills each epoch",
                                 XP_NO_CHANGE,          XP_WITHOUT_INPUT, XP_WORTHWHILE_OVERHEAD_PERCENT,
                                 .finds = finds_refills};
