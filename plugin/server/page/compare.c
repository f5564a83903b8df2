#include "analysis/diff/diff.h"
#include "server/page/page.h"

/* The selection is of the open run, whose hosts and steps the baseline need not have. */
bool xp_answer_compare(xp_request *request, xp_error *err) {
    const char *name;
    xp_selection_text part = {.hosts = xp_parameter(request, "hosts"), .steps = xp_parameter(request, "steps")};
    if (!xp_required(request, "base", &name, err)) return false;
    if (!xp_request_open(request, &part, err)) return false;
    request->awaited_run = name;
    xp_cached_run *base =
        xp_logdir_acquire(request->logdir, name, (xp_load_options){.timeout_seconds = request->timeout_seconds}, err);
    xp_mean_step before = {0}, after = {0};
    xp_comparison comparison = {0};
    bool ok = base && (xp_find_mean_step(&before, xp_cached_run_model(base), XP_EVERYTHING, err) ||
                       xp_context(err, "%s", name));
    if (ok)
        ok = xp_find_mean_step(&after, request->run, &request->selection, err) ||
             xp_context(err, "%s", xp_parameter(request, "run"));
    if (ok) ok = xp_compare(&comparison, &before, &after, 0, err);
    const struct {
        const char *name;
        const xp_table *table;
    } parts[] = {{"step", &comparison.step},
                 {"causes", &comparison.causes},
                 {"items", &comparison.items},
                 {"memory", &comparison.memory}};
    xp_json_open(&request->body, '{');
    for (size_t i = 0; ok && i < XP_COUNT(parts); i++) {
        xp_json_key(&request->body, parts[i].name);
        xp_page_write_table(&request->body, parts[i].table);
    }
    xp_buffer_putc(&request->body, '}');
    xp_comparison_free(&comparison);
    xp_mean_step_free(&before);
    xp_mean_step_free(&after);
    xp_cached_run_release(base);
    return ok;
}
