/* The job's advice, from what the rules find on each host and from how its ranks wait for one another. */
#include "analysis/account/verdict.h"
#include "analysis/advice/rule.h"

#include <inttypes.h>
#include <math.h>

static const xp_column columns[] = {
    {"cause", XP_TEXT, "The kind of fault"},
    {"saving_percent", XP_REAL,
     "Estimated, at most, of that host's loop; unknown for a fault whose time cannot be told"},
    {"title", XP_TEXT, "The fault"},
    {"evidence", XP_TEXT, "What the trace shows"},
    {"fix", XP_TEXT, "The change to make"},
    {"rule", XP_TEXT, "The rule that found it"},
    XP_HOST_COLUMNS,
    {"start_ps", XP_INTEGER, "When its longest instance began"},
    {"duration_ps", XP_INTEGER, "And how long that took"},
    {"source", XP_TEXT, "The user's line to change or to look at, as path:line"},
    {"code", XP_TEXT, "That line, without its strings and comment, if our collector stored it"},
    {0},
};

static const xp_rule straggler_rule = {"straggler", "straggler", "One rank keeps the others waiting", XP_NO_CHANGE,
                                       .limit = XP_WITHOUT_COLLECTIVES};

/* One rule, over all hosts. */
typedef struct {
    const xp_rule *rule;
    size_t row; /* of the findings: the straggler's, else that with the largest saving */
    double saving, all_savings;
    int64_t hosts; /* on which it is worth naming */
    bool is_found, is_stragglers, is_named, answers_verdict;
} item;

enum { MAX_ITEMS = 64 };

#define NO_VERDICT "There is no advice without a verdict. What stands in the verdict's place says what to record."

typedef struct {
    const xp_run *run;
    xp_verdict verdict;
    xp_table findings, ranks;
    size_t straggler;  /* its row in `ranks`, or XP_NONE */
    double wait_share; /* of the exposed communication, in which other ranks had yet to come */
    item items[MAX_ITEMS];
    size_t count;
} adviser;

static bool compare_ranks(adviser *self, const xp_selection *selection, xp_error *err) {
    xp_selection all_hosts = *selection;
    all_hosts.hosts = NULL;
    self->straggler = XP_NONE;
    if (!xp_has_collectives(self->run)) return true;
    if (!xp_analyse(&xp_ranks, self->run, &all_hosts, &self->ranks, err)) return false;
    double wait = 0, all = 0;
    for (size_t row = 0; row < xp_table_rows(&self->ranks); row++) {
        wait += fmax(xp_table_number(&self->ranks, row, "exposed_wait_us"), 0);
        all += fmax(xp_table_number(&self->ranks, row, "transfer_us"), 0);
        if (!xp_table_cell(&self->ranks, row, "straggler").integer) continue;
        if (self->straggler == XP_NONE ||
            xp_table_number(&self->ranks, row, "late_us") > xp_table_number(&self->ranks, self->straggler, "late_us"))
            self->straggler = row;
    }
    self->wait_share = wait > 0 ? wait / (wait + all) : 0;
    return true;
}

static bool is_on_straggler(const adviser *self, size_t row) {
    if (self->straggler == XP_NONE) return false;
    xp_host host = {.name = xp_table_cell(&self->ranks, self->straggler, "host").text,
                    .rank = xp_table_cell(&self->ranks, self->straggler, "rank").integer};
    return xp_is_row_of_host(&self->findings, row, &host);
}

static bool is_hosts_code(const xp_rule *rule) {
    return rule->change == XP_WITHOUT_OWN_CODE || rule->change == XP_WITHOUT_DISPATCH ||
           rule->change == XP_WITHOUT_TINY_OPS;
}

/* The others wait for a straggler, so only its own faults set the pace. Overlap does nothing for that waiting. */
static void add_finding(adviser *self, size_t row) {
    size_t place = (size_t)xp_table_cell(&self->findings, row, "rule").integer;
    if (place >= self->count) return;
    /* With no ops, nothing tells the job's work from the host's overhead. */
    bool knows_lines = xp_rules[place]->reads_samples && self->run->has_stacks && self->run->ops.count;
    if (self->verdict.undecided && is_hosts_code(xp_rules[place]) && !knows_lines) return;
    item *own = &self->items[place];
    bool is_communication = own->rule == &xp_rule_collectives;
    double saving =
        xp_table_number(&self->findings, row, "saving_percent") * (is_communication ? 1 - self->wait_share : 1);
    bool is_worthwhile = !(saving < own->rule->min_percent);
    bool is_stragglers = is_worthwhile && !is_communication && is_on_straggler(self, row);
    if (!own->is_found || is_stragglers || (!own->is_stragglers && saving > own->saving)) {
        own->row = row;
        own->saving = saving;
    }
    own->is_found = true;
    own->is_stragglers |= is_stragglers;
    own->all_savings += saving;
    own->hosts += is_worthwhile;
}

/* One host among many passes a bar by chance, so it must pass twice that unless the mean host passes too. */
static bool is_worth_naming(const adviser *self, const item *own) {
    double bar = own->rule->min_percent;
    if (own->rule == &xp_rule_largest_line) return false;
    if (!own->is_found || isnan(own->saving) || own->is_stragglers) return own->is_found;
    return own->all_savings / (double)self->verdict.sums.host_count >= bar || own->saving >= 2 * bar;
}

/* No fix takes all of the host's code away, so that goes after a fault which saves nearly as much and can go whole. */
static double weight_of(const item *own) {
    enum { AS_IF_PERCENT = 60 }; /* a job that runs out of memory matters more than most that are slow */
    if (own->rule == &xp_rule_leaks) return AS_IF_PERCENT;
    return isnan(own->saving) ? 0 : own->saving * (is_hosts_code(own->rule) ? 0.8 : 1);
}

static bool has_same_source(const adviser *self, const item *a, const item *b) {
    xp_value own = xp_table_cell(&self->findings, a->row, "source"),
             other = xp_table_cell(&self->findings, b->row, "source");
    return own.type == XP_TEXT && other.type == XP_TEXT && !strcmp(own.text, other.text);
}

/* A general rule is not named beside one that accounts for much of the same time. With no estimate, it is named only
 * alone. */
static bool gives_way(const adviser *self, const item *own) {
    for (const item *other = self->items; own->rule->is_last_resort && other < self->items + self->count; other++)
        if (other != own && other->is_named && other->saving >= own->saving / 2) return true;
    for (const item *other = self->items; own->rule->is_general && other < self->items + self->count; other++) {
        if (other == own || !other->is_named) continue;
        if (isnan(own->saving)) return true;
        if (other->rule->is_last_resort) continue;
        bool is_exact = !other->rule->is_general && (other->rule->change == XP_NO_CHANGE || other->rule->reads_samples);
        bool overlaps = own->rule->limit == other->rule->limit || own->rule->limit == XP_NO_CHANGE ||
                        own->rule == &xp_rule_small_batch || other->rule == &xp_rule_debug_modes ||
                        has_same_source(self, own, other);
        overlaps |=
            own->rule == &xp_rule_copies && other->rule == &xp_rule_layout_copies && self->verdict.sums.lacks_device;
        if (own->rule == &xp_rule_slow_steps || own->rule == &xp_rule_copies)
            is_exact |= has_same_source(self, own, other);
        if (is_exact && overlaps && other->saving >= own->saving / 2) return true;
    }
    return false;
}

/* Too many threads distort every other figure. Next comes the best answer to the verdict, and then the rest. */
static int best_first(const void *left, const void *right) {
    const item *a = left, *b = right;
    if ((a->rule == &xp_rule_threads) != (b->rule == &xp_rule_threads)) return a->rule == &xp_rule_threads ? -1 : 1;
    if (a->answers_verdict != b->answers_verdict) return a->answers_verdict ? -1 : 1;
    int order = XP_ORDER(weight_of(b), weight_of(a));
    return order ? order : strcmp(a->rule->name, b->rule->name);
}

static void choose_items(adviser *self) {
    for (; xp_rules[self->count]; self->count++) self->items[self->count].rule = xp_rules[self->count];
    for (size_t row = 0; row < xp_table_rows(&self->findings); row++) add_finding(self, row);
    for (size_t i = 0; i < self->count; i++) self->items[i].is_named = is_worth_naming(self, &self->items[i]);
    for (item *own = self->items; own < self->items + self->count; own++) {
        if (!own->is_found || !gives_way(self, own)) continue;
        own->is_found = own->is_named = false;
    }
    if (self->straggler != XP_NONE) {
        double share = xp_table_number(&self->ranks, self->straggler, "late_us") /
                       xp_table_number(&self->ranks, self->straggler, "step_us");
        self->items[self->count++] =
            (item){&straggler_rule, .saving = fmin(100 * share, 100), .is_found = true, .is_named = true};
    }
    item *answer = NULL;
    for (item *own = self->items; own < self->items + self->count; own++) {
        bool answers =
            own->is_found && own->rule->limit == self->verdict.limit && !(own->saving < XP_WORTHWHILE_PERCENT);
        answers &= own->is_named || (own->rule->change != XP_NO_CHANGE && !self->run->has_stacks) ||
                   own->rule == &straggler_rule;
        if (own->rule == &xp_rule_copies) answers |= own->is_named && self->verdict.limit == XP_WITHOUT_HOST;
        if (answers && (!answer || own->is_named > answer->is_named ||
                        (own->is_named == answer->is_named && weight_of(own) > weight_of(answer))))
            answer = own;
    }
    /* What a straggler does instead shows as the limit on it, and as waiting on the others. */
    bool is_about_ranks = self->verdict.limit == XP_WITHOUT_HOST || self->verdict.limit == XP_WITHOUT_COLLECTIVES ||
                          self->verdict.pacer != XP_NONE;
    item *last = &self->items[self->count - 1];
    if (self->straggler != XP_NONE && is_about_ranks && (!answer || answer->is_stragglers)) answer = last;
    /* The verdict is about the window's steps, and a fault that was seen in all of them, or between them, may be
     * larger. */
    for (const item *own = self->items; answer && answer->rule != &straggler_rule && own < self->items + self->count;
         own++)
        if (own->is_named && (own->rule->change == XP_NO_CHANGE || self->run->has_stacks) &&
            weight_of(own) > weight_of(answer))
            answer = NULL;
    if (answer && (answer->rule == &straggler_rule || self->verdict.limit != XP_WITHOUT_COMPUTE))
        answer->is_named = answer->answers_verdict = true;
    qsort(self->items, self->count, sizeof *self->items, best_first);
}

static xp_value copy_of(xp_table *out, const xp_table *from, size_t row, const char *column) {
    xp_value cell = xp_table_cell(from, row, column);
    return cell.type == XP_TEXT ? xp_table_text(out, xp_text_of(cell.text)) : cell;
}

static void add_straggler(xp_table *out, const adviser *self, const item *own, xp_buffer *evidence) {
    const xp_table *ranks = &self->ranks;
    size_t row = self->straggler;
    xp_value host = xp_table_cell(ranks, row, "host"), rank = xp_table_cell(ranks, row, "rank");
    xp_value instead = xp_table_cell(ranks, row, "instead");
    if (rank.type == XP_NULL) xp_buffer_printf(evidence, "The other hosts wait for %s", host.text);
    else xp_buffer_printf(evidence, "The other ranks wait for rank %" PRId64 " (%s)", rank.integer, host.text);
    xp_append_time(evidence, " for ", 1e6 * xp_table_number(ranks, row, "late_us"), " a step.");
    if (instead.type != XP_NULL) xp_buffer_printf(evidence, " It spends that time on %s.", instead.text);
    xp_table_add(out, xp_string(own->rule->cause), xp_real(own->saving), xp_string(own->rule->title),
                 xp_table_text(out, xp_buffer_text(evidence)),
                 xp_string("Give that rank the same work as the others: balance the data, and move logging and "
                           "checkpoints out of its step. If the work is equal, replace its machine."),
                 xp_string(own->rule->name), copy_of(out, ranks, row, "host"), rank,
                 xp_table_cell(ranks, row, "latest_start_ps"), xp_table_cell(ranks, row, "latest_duration_ps"),
                 xp_null(), xp_null());
}

static void add_item(xp_table *out, const adviser *self, const item *own, xp_buffer *evidence) {
    const xp_table *found = &self->findings;
    xp_buffer_puts(evidence, xp_table_cell(found, own->row, "evidence").text);
    if (own->rule == &xp_rule_collectives && self->wait_share >= 0.01)
        xp_buffer_printf(evidence, " The estimate leaves out the %.0f%% that is waiting for other ranks.",
                         100 * self->wait_share);
    if (self->verdict.sums.host_count > 1)
        xp_buffer_printf(evidence, " That is on %s; %" PRId64 " of the %" PRId64 " hosts %s this fault.",
                         xp_table_cell(found, own->row, "host").text, XP_MAX(own->hosts, 1),
                         self->verdict.sums.host_count, own->hosts > 1 ? "have" : "has");
    bool lacks_line = xp_table_cell(found, own->row, "source").type == XP_NULL && !self->run->has_stacks;
    if (lacks_line && !out->cells.count && self->run->hosts.count == 1 && self->run->framework != XP_ANY_FRAMEWORK)
        xp_buffer_puts(evidence,
                       " This trace has no Python stacks; `xplainer capture -- python train.py` gives the line too.");
    xp_table_add(out, xp_string(own->rule->cause), xp_real(own->saving), copy_of(out, found, own->row, "title"),
                 xp_table_text(out, xp_buffer_text(evidence)), copy_of(out, found, own->row, "fix"),
                 xp_string(own->rule->name), copy_of(out, found, own->row, "host"),
                 xp_table_cell(found, own->row, "rank"), xp_table_cell(found, own->row, "start_ps"),
                 xp_table_cell(found, own->row, "duration_ps"), copy_of(out, found, own->row, "source"),
                 copy_of(out, found, own->row, "code"));
}

static bool is_often_interrupted(const xp_step_sums *sums) {
    xp_sum time = 0;
    for (xp_phase phase = 0; phase < XP_PHASE_COUNT; phase++)
        time += xp_phase_interrupts(phase) ? sums->phases[phase].time : 0;
    return 4 * time > sums->steady.time;
}

#define NOTHING_TO_CHANGE "Nothing worth changing: no rule found a saving that is large enough to name."

static void name_largest_line(xp_table *out, const adviser *self) {
    for (const item *own = self->items; own < self->items + self->count; own++) {
        if (own->rule != &xp_rule_largest_line || !own->is_found) continue;
        xp_buffer text = {0};
        xp_buffer_printf(&text, NOTHING_TO_CHANGE " %s", xp_table_cell(&self->findings, own->row, "evidence").text);
        xp_value note = xp_table_text(out, xp_buffer_text(&text));
        out->note = note.type == XP_TEXT && !text.failed ? note.text : NULL;
        xp_buffer_free(&text);
    }
}

static bool advise(adviser *self, const xp_selection *selection, xp_table *out, xp_error *err) {
    if (!xp_analyse(&xp_findings, self->run, selection, &self->findings, err)) return false;
    if (!compare_ranks(self, selection, err)) return false;
    choose_items(self);
    xp_buffer evidence = {0};
    for (const item *own = self->items; own < self->items + self->count; own++, evidence.size = 0)
        if (own->is_named) (own->rule == &straggler_rule ? add_straggler : add_item)(out, self, own, &evidence);
    out->failed |= evidence.failed;
    xp_buffer_free(&evidence);
    if (!out->cells.count && self->verdict.undecided) out->note = NO_VERDICT;
    else if (!out->cells.count && self->verdict.limit != XP_WITHOUT_COMPUTE)
        out->note = "No rule explains the verdict. The table `critical_ops` lists what the steps waited for.";
    else if (!out->cells.count && is_often_interrupted(&self->verdict.sums))
        out->note = "The steps have no fault to name, but what runs between them takes much of the time: see `phases`.";
    else if (!out->cells.count) name_largest_line(out, self);
    return true;
}

static bool run_advice(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    adviser self = {.run = run};
    bool ok = xp_find_verdict(&self.verdict, run, selection, NULL);
    xp_scope_free(&self.verdict.scope);
    if (!ok) return xp_fail_memory(err);
    if (!self.verdict.sums.explained.count) out->note = XP_NO_STEPS_TO_EXPLAIN;
    else if (self.verdict.undecided && !self.verdict.only_lacks_ops) out->note = NO_VERDICT;
    else ok = advise(&self, selection, out, err);
    xp_table_free(&self.findings);
    xp_table_free(&self.ranks);
    return ok;
}

const xp_analysis xp_advice = {"advice", "What to change, best first", columns, .run = run_advice, NOTHING_TO_CHANGE};
