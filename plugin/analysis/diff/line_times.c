#include "analysis/diff/line_times.h"

#include "analysis/code/loop_samples.h"
#include "analysis/code/site_times.h"

static bool add_time(xp_line_times *self, const xp_run *run, xp_location at, const char *what, double us) {
    if (!at.line) return true;
    const char *code = xp_code_at(run, at);
    uint64_t key = xp_hash_pair(xp_text_hash(xp_text_after_last(at.file, "/")),
                                code ? xp_text_hash(xp_text_of(code)) : (uint64_t)at.line);
    uint32_t id = xp_map_get(&self->ids, key);
    if (id == XP_NONE) {
        id = (uint32_t)self->all.count;
        if (!xp_map_put(&self->ids, key, id) || !xp_vec_push(&self->all, (xp_line_time){key, at, .code = code}))
            return false;
    }
    xp_line_time *line = &self->all.items[id];
    line->us += us;
    if (us > line->most_us) line->what = what;
    line->most_us = fmax(line->most_us, us);
    return true;
}

static bool add_ops(xp_line_times *out, const xp_scope *scope) {
    xp_selection explained;
    xp_sites sites = {0};
    xp_site_times ops = {0};
    xp_step_sums sums;
    bool ok = xp_select_explained_steps(scope->run, scope->selection, &explained) && xp_sum_steps(&sums, scope, NULL);
    if (ok) ok = xp_find_sites(scope->run, &sites);
    if (ok) ok = xp_find_site_times(scope->run, &explained, &sites, &ops);
    for (const xp_site_time *op = ops.items; ok && sums.explained.count && op < ops.items + ops.count; op++)
        if (xp_kind_is_work(op->symbol->kind) && op->op->on_device != sums.lacks_device)
            ok = add_time(out, scope->run, xp_user_location(op->site->source), xp_activity_verbs[XP_RUNNING_OPS],
                          (double)op->self / 1e6 / (double)sums.explained.count);
    free(ops.items);
    xp_sites_free(&sites);
    free(explained.steps);
    return ok;
}

static bool has_op_lines(const xp_run *run) {
    for (size_t i = 0; i < run->ops.count; i++)
        if (run->ops.items[i].source) return true;
    return false;
}

bool xp_find_line_times(xp_line_times *out, const xp_scope *scope) {
    const xp_run *run = scope->run;
    uint32_t host = 0;
    while (host < run->hosts.count && !(xp_selects_host(scope->selection, host) && run->hosts.items[host].step_count))
        host++;
    if (host == run->hosts.count) return true;
    xp_loop_samples loop;
    xp_find_loop_samples(&loop, scope, host);
    out->is_sampled = loop.samples;
    bool ok = !loop.failed && (loop.samples || !has_op_lines(run) || add_ops(out, scope));
    for (const xp_stack_time *stack = loop.stacks.items; ok && stack < loop.stacks.items + loop.stacks.count; stack++)
        ok = add_time(out, run, stack->line, xp_activity_verbs[stack->activity],
                      (double)stack->time / 1e6 / (double)loop.turns.count);
    xp_loop_samples_free(&loop);
    return ok;
}

void xp_line_times_free(xp_line_times *times) {
    free(times->all.items);
    xp_map_free(&times->ids);
}

static const xp_column columns[] = {
    {"source", XP_TEXT, "The user's line, as path:line: in this run, or else in the baseline"},
    {"what", XP_TEXT, "What it mostly does, in the run where it takes longer"},
    {"base_us", XP_REAL,
     "In the baseline's mean step, with what interrupts the loop; an estimate, if it is from samples"},
    {"new_us", XP_REAL, "In this run's"},
    {"change_us", XP_REAL, "The second less the first"},
    {"code", XP_TEXT, "That line, without its strings and comment"},
    {0},
};

typedef struct {
    const xp_line_time *line, *longer;
    double base_us, new_us;
} line_pair;

static int by_size(const void *left, const void *right) {
    const line_pair *a = left, *b = right;
    int order = XP_ORDER(fabs(b->new_us - b->base_us), fabs(a->new_us - a->base_us));
    return order ? order : XP_ORDER(a->line->key, b->line->key);
}

xp_table xp_compare_lines(const xp_line_times *base, const xp_line_times *new) {
    xp_table out = xp_table_new(columns);
    out.note = "The runs do not both have the user's lines. `xplainer capture -- python train.py` records them.";
    if (!base->all.count || !new->all.count || base->is_sampled != new->is_sampled) return out;
    out.note = NULL;
    XP_VEC(line_pair) pairs = {0};
    for (const xp_line_time *line = new->all.items; line < new->all.items + new->all.count; line++) {
        uint32_t id = xp_map_get(&base->ids, line->key);
        const xp_line_time *before = id == XP_NONE ? &(const xp_line_time){0} : &base->all.items[id];
        out.failed |=
            !xp_vec_push(&pairs, (line_pair){line, before->us > line->us ? before : line, before->us, line->us});
    }
    for (const xp_line_time *line = base->all.items; line < base->all.items + base->all.count; line++)
        if (xp_map_get(&new->ids, line->key) == XP_NONE)
            out.failed |= !xp_vec_push(&pairs, (line_pair){line, line, line->us, 0});
    xp_vec_sort(&pairs, by_size);
    for (const line_pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++)
        xp_table_add(&out, xp_line_cell(&out, pair->line->at), xp_string(pair->longer->what), xp_real(pair->base_us),
                     xp_real(pair->new_us), xp_real(pair->new_us - pair->base_us), xp_string(pair->line->code));
    free(pairs.items);
    return out;
}
