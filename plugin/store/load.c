#include "store/load.h"

#include "enrich/ranks.h"
#include "import/read_files.h"

xp_run *xp_read_hosts(const xp_trace_file *files, size_t count, xp_placer *place, void *context, xp_error *err) {
    xp_run *run = xp_run_new();
    bool ok = run || xp_fail_memory(err);
    if (ok) ok = xp_read_files(run, files, count, err);
    if (ok) ok = xp_enrich(run, place, context, err);
    if (ok) return run;
    xp_run_free(run);
    return NULL;
}

static bool join_ranks(void *unused, xp_run *run, xp_error *err) {
    (void)unused;
    if (!xp_correct_clocks(run, err)) return false;
    return xp_list_missing_ranks(run, err);
}

xp_run *xp_read_run(const xp_trace_file *files, size_t count, xp_error *err) {
    return xp_read_hosts(files, count, join_ranks, NULL, err);
}
