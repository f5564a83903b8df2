#include "analysis/diff/diff.h"
#include "server/page/page.h"

static bool write_comparison(xp_request *request, const xp_compared_run *before, const xp_compared_run *after,
                             xp_error *err) {
    xp_comparison comparison;
    bool ok = xp_compare(&comparison, before, after, 0, err);
    const struct {
        const char *name;
        const xp_table *table;
    } parts[] = {{"step", &comparison.step},   {"causes", &comparison.causes}, {"phases", &comparison.phases},
                 {"items", &comparison.items}, {"memory", &comparison.memory}, {"lines", &comparison.lines}};
    xp_json_open(&request->body, '{');
    for (size_t i = 0; ok && i < XP_COUNT(parts); i++) {
        xp_json_key(&request->body, parts[i].name);
        xp_page_write_table(&request->body, parts[i].table);
    }
    xp_buffer_putc(&request->body, '}');
    xp_comparison_free(&comparison);
    return ok;
}

/* The selection is of both runs, as it is for the command. With `slow`, both sides are of one run. */
bool xp_answer_compare(xp_request *request, xp_error *err) {
    const char *name = NULL;
    const char *slow = xp_parameter(request, "slow");
    bool is_slow = slow && !strcmp(slow, "1");
    xp_selection_text part = {.hosts = xp_parameter(request, "hosts"),
                              .steps = is_slow ? NULL : xp_parameter(request, "steps")};
    if (!is_slow && !xp_required(request, "base", &name, err)) return false;
    if (!xp_request_open(request, &part, err)) return false;
    xp_cached_run *base = NULL;
    xp_compared_run before = {0}, after = {0};
    bool ok;
    if (is_slow) {
        ok = xp_prepare_slow_steps(&before, &after, request->run, part, err);
    } else {
        request->awaited_run = name;
        base = xp_logdir_acquire(request->logdir, name, (xp_load_options){.timeout_seconds = request->timeout_seconds},
                                 err);
        ok = base && (xp_prepare_part(&before, xp_cached_run_model(base), &part, err) || xp_context(err, "%s", name));
        if (ok)
            ok = xp_prepare_comparison(&after, request->run, &request->selection, err) ||
                 xp_context(err, "%s", xp_parameter(request, "run"));
    }
    if (ok) ok = write_comparison(request, &before, &after, err);
    xp_compared_run_free(&before);
    xp_compared_run_free(&after);
    xp_cached_run_release(base);
    return ok;
}
