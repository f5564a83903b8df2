#include "analysis/advice/rule.h"
#include "model/flows.h"

#include <math.h>

const xp_rule *const xp_rules[] = {
    &xp_rule_threads,
    &xp_rule_input,
    &xp_rule_compile,
    &xp_rule_garbage,
    &xp_rule_sync,
    &xp_rule_copies,
    &xp_rule_program_copies,
    &xp_rule_eager,
    &xp_rule_eager_by_default,
    &xp_rule_tiny_ops,
    &xp_rule_graph_breaks,
    &xp_rule_dispatch,
    &xp_rule_own_code,
    &xp_rule_collectives,
    &xp_rule_precision,
    &xp_rule_memory,
    &xp_rule_throttling,
    &xp_rule_warm_up,
    &xp_rule_checkpoints,
    &xp_rule_evaluation,
    &xp_rule_logging,
    &xp_rule_waits,
    &xp_rule_slow_steps,
    &xp_rule_restarts,
    &xp_rule_refills,
    &xp_rule_uncompiled,
    &xp_rule_set_up,
    &xp_rule_debug_modes,
    &xp_rule_doubles,
    &xp_rule_attention,
    &xp_rule_layout_copies,
    &xp_rule_dense_gradients,
    &xp_rule_no_cache,
    &xp_rule_small_batch,
    &xp_rule_python_loops,
    &xp_rule_untrained,
    &xp_rule_kept_gradients,
    &xp_rule_hot_op,
    &xp_rule_hot_line,
    &xp_rule_leaks,
    &xp_rule_largest_line,
    &xp_rule_recomputation,
    &xp_rule_emulation,
    &xp_rule_padding,
    &xp_rule_unused_gradients,
    &xp_rule_undonated,
    &xp_rule_slow_leaks,
    &xp_rule_square,
    &xp_rule_one_hot,
    &xp_rule_repeated_backward,
    &xp_rule_many_calls,
    &xp_rule_second_call,
    &xp_rule_mapping,
    &xp_rule_growing_steps,
    &xp_rule_jacobian,
    NULL,
};

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"rule", XP_INTEGER, "Its place in xp_rules"},
    {"saving_percent", XP_REAL, "On this host"},
    {"evidence", XP_TEXT, "As in advice"},
    {"fix", XP_TEXT, "As in advice"},
    {"start_ps", XP_INTEGER, "As in advice"},
    {"duration_ps", XP_INTEGER, "As in advice"},
    {"source", XP_TEXT, "As in advice"},
    {"title", XP_TEXT, "As in advice"},
    {"code", XP_TEXT, "As in advice"},
    {0},
};

static void count_calls(xp_advice_context *self, const xp_host_account *account) {
    double count = (double)self->sums.explained.count;
    self->window = (xp_span){INT64_MAX, 0};
    for (size_t i = 0; i < account->steps.count; i++) {
        const xp_step_account *step = &account->steps.items[i];
        if (!xp_is_selected(&self->scope, self->host, i, step) || !xp_is_explained(&self->scope, step)) continue;
        self->window = (xp_span){XP_MIN(self->window.start, step->span.start), step->span.end};
        self->explained_step = &self->run->steps.items[self->run->hosts.items[self->host].first_step + i];
        self->dispatches += step->calls.dispatches;
        self->programs += step->calls.programs;
        self->ops += step->calls.ops;
        self->tiny_ops += step->calls.tiny_ops;
        self->graphs += step->calls.graphs;
    }
    double *const counts[] = {&self->dispatches, &self->programs, &self->ops, &self->tiny_ops, &self->graphs};
    for (size_t i = 0; i < XP_COUNT(counts); i++) *counts[i] /= count;
}

static void add_finding(xp_table *out, const xp_advice_context *self, size_t place, const xp_finding *found) {
    int64_t length = xp_span_length(found->culprit.longest);
    xp_text title = found->title.size ? xp_buffer_text(&found->title) : xp_text_of(xp_rules[place]->title);
    xp_table_add(out, XP_HOST_CELLS(self->run, self->host), xp_integer((int64_t)place),
                 xp_real(found->saving > 100 ? 100 : found->saving),
                 xp_table_text(out, xp_buffer_text(&found->evidence)), xp_table_text(out, xp_buffer_text(&found->fix)),
                 xp_integer(length ? found->culprit.longest.start : XP_UNKNOWN),
                 xp_integer(length ? length : XP_UNKNOWN), xp_line_cell(out, found->source), xp_table_text(out, title),
                 xp_string(xp_code_at(self->run, found->source)));
}

static void apply_rule(xp_table *out, const xp_advice_context *self, size_t place) {
    const xp_rule *rule = xp_rules[place];
    xp_finding found = {rule->change, .culprit.event = XP_NONE, .saving = NAN};
    if (rule->change != XP_NO_CHANGE) {
        found.saving = xp_saved_percent(&self->sums, rule->change) * self->step_share;
        bool has_time = self->sums.removed[rule->change] && found.saving > 0;
        if (!has_time && !(rule->reads_samples && self->loop->samples)) return;
        out->failed |= !xp_find_culprit(&found.culprit, &self->scope, self->host, rule->change);
    }
    found.source = xp_user_location(xp_source_around(self->run, found.culprit.event));
    if (rule->finds(self, &found) && !(found.saving <= 0)) add_finding(out, self, place, &found);
    out->failed |= found.title.failed || found.evidence.failed || found.fix.failed;
    xp_buffer_free(&found.title);
    xp_buffer_free(&found.evidence);
    xp_buffer_free(&found.fix);
}

/* The account is of the steps. With samples, savings are shares of the loop, which also has what interrupts them. */
static void survey_loop(xp_advice_context *self) {
    const xp_loop_samples *loop = self->loop;
    xp_find_loop_samples(self->loop, &self->scope, self->host);
    xp_find_slow_kinds(self->loop, &self->slow);
    self->step_share =
        loop->samples ? fmin((double)self->sums.steady.time / (double)(loop->normal.time + loop->slow.time), 1) : 1;
    self->trains = loop->trains;
}

static void add_host(xp_table *out, const xp_run *run, const xp_selection *alone, uint32_t host,
                     const xp_sites *sites) {
    xp_loop_samples loop = {0};
    xp_advice_context self = {run, alone, .host = host, .loop = &loop};
    out->failed |= !xp_find_scope(&self.scope, run, alone);
    if (!out->failed) xp_add_host_steps(&self.sums, &self.scope, host, &xp_accounts_of(run)[host]);
    if (self.sums.explained.time > 0) {
        count_calls(&self, &xp_accounts_of(run)[host]);
        survey_loop(&self);
        out->failed |= sites && !xp_list_step_ops(&self, sites);
        for (size_t place = 0; !out->failed && xp_rules[place]; place++) apply_rule(out, &self, place);
    }
    out->failed |= loop.failed;
    free(self.op_times.items);
    xp_slow_kinds_free(&self.slow);
    xp_loop_samples_free(&loop);
    xp_scope_free(&self.scope);
}

/* Finding each op's line and layer takes a pass over every event, which would hold up a large run's first view. */
static bool run_findings(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    enum { MAX_EVENTS = 1 << 20 };
    xp_selection alone = *selection;
    xp_sites sites = {0};
    bool reads_ops = run->ops.count && (run->has_stacks || run->event_count <= MAX_EVENTS);
    alone.hosts = calloc(run->hosts.count + 1, sizeof *alone.hosts);
    out->failed |= !alone.hosts || (reads_ops && !xp_find_sites(run, &sites));
    for (uint32_t host = 0; alone.hosts && !out->failed && host < run->hosts.count; host++) {
        alone.hosts[host] = true;
        if (xp_selects_host(selection, host)) add_host(out, run, &alone, host, reads_ops ? &sites : NULL);
        alone.hosts[host] = false;
    }
    xp_sites_free(&sites);
    free(alone.hosts);
    return xp_table_finish(out, err);
}

const xp_analysis xp_findings = {"findings", "What the rules find on each host", columns, .run = run_findings};
