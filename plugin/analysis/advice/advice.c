#include "analysis/advice/rule.h"
#include "base/parallel.h"

#include <math.h>

static const xp_rule *const rules[] = {
    &xp_rule_threads,   &xp_rule_straggler,    &xp_rule_input,      &xp_rule_compile,
    &xp_rule_garbage,   &xp_rule_sync,         &xp_rule_copies,     &xp_rule_eager,
    &xp_rule_tiny_ops,  &xp_rule_graph_breaks, &xp_rule_own_code,   &xp_rule_collectives,
    &xp_rule_precision, &xp_rule_memory,       &xp_rule_throttling, &xp_rule_warm_up,
};

static const xp_column columns[] = {
    {"cause", XP_TEXT, "The kind of fault"},
    {"saving_percent", XP_REAL, "Estimated, of the step's time; unknown for a fault that a replay cannot remove"},
    {"title", XP_TEXT, "The fault"},
    {"evidence", XP_TEXT, "What the trace shows"},
    {"fix", XP_TEXT, "The change to make"},
    {"rule", XP_TEXT, "The rule that found it"},
    XP_HOST_COLUMNS,
    {"start_ps", XP_INTEGER, "When its longest instance began"},
    {"duration_ps", XP_INTEGER, "And how long that took"},
    {0},
};

typedef struct {
    const xp_advice_context *subject;
    const xp_rule *rule; /* NULL if it found nothing */
    size_t place;
    xp_finding finding;
} item;

static double weight_of(const xp_finding *finding) {
    return finding->leads ? INFINITY : isnan(finding->saving_percent) ? 0 : finding->saving_percent;
}

static int best_first(const void *left, const void *right) {
    const item *a = left, *b = right;
    int order = XP_ORDER(weight_of(&b->finding), weight_of(&a->finding));
    return order ? order : XP_ORDER(a->place, b->place);
}

static void add_item(xp_table *out, const xp_advice_context *subject, const item *found) {
    const xp_finding *finding = &found->finding;
    int64_t length = finding->example.end - finding->example.start;
    xp_table_add(out, xp_string(found->rule->cause), xp_real(finding->saving_percent), xp_string(found->rule->title),
                 xp_table_text(out, xp_buffer_text(&finding->evidence)),
                 xp_table_text(out, xp_buffer_text(&finding->fix)), xp_string(found->rule->name),
                 XP_HOST_CELLS(subject->run, subject->host), xp_integer(length ? finding->example.start : XP_UNKNOWN),
                 xp_integer(length ? length : XP_UNKNOWN));
}

static bool apply_rule(void *items, size_t index, unsigned worker, xp_error *err) {
    (void)worker, (void)err;
    item *own = (item *)items + index;
    if (!own->rule->finds(own->subject, &own->finding)) own->rule = NULL;
    return true;
}

static void apply_rules(const xp_advice_context *subject, xp_table *out) {
    item items[XP_COUNT(rules)];
    for (size_t i = 0; i < XP_COUNT(rules); i++) items[i] = (item){subject, rules[i], i, {.saving_percent = NAN}};
    xp_parallel(XP_COUNT(items), apply_rule, items, &(xp_error){0});
    qsort(items, XP_COUNT(items), sizeof *items, best_first);
    for (item *next = items; next < items + XP_COUNT(items); next++) {
        if (next->rule) add_item(out, subject, next);
        out->failed |= next->finding.evidence.failed || next->finding.fix.failed;
        xp_buffer_free(&next->finding.evidence);
        xp_buffer_free(&next->finding.fix);
    }
}

static bool mostly_computes(const xp_advice_context *subject) {
    int64_t compute = 0;
    for (const xp_path_piece *piece = subject->path.items; piece < subject->path.items + subject->path.count; piece++)
        if (piece->cause == XP_CAUSE_COMPUTE) compute += piece->span.end - piece->span.start;
    return compute >= (subject->graph.window.end - subject->graph.window.start) / 2;
}

static bool run_advice(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_advice_context subject;
    bool ok = xp_advice_context_open(&subject, run, selection);
    if (ok && subject.steps.count) apply_rules(&subject, out);
    if (!out->cells.count && !subject.steps.count) out->note = XP_NO_STEPS_TO_EXPLAIN;
    else if (!out->cells.count && !run->ops.count)
        out->note = "No ops were recorded, so there is too little to advise on. `with xplainer.Profiler(logdir):` "
                    "records those of TensorFlow, JAX and PyTorch.";
    else if (!out->cells.count && !mostly_computes(&subject))
        out->note = "No rule explains the steps, though compute is under half of their critical path. The table "
                    "`critical_ops` lists the rest.";
    xp_advice_context_free(&subject);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_advice = {"advice", "What to change, best first", columns, .run = run_advice,
                               "Nothing worth changing: no rule found a saving that is large enough to name."};
