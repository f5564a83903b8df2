#include "analysis/analysis.h"

#include "analysis/distributed/tables_from_summaries.h"

const xp_analysis *const xp_analyses[] = {
    &xp_summary,
    &xp_advice,
    &xp_steps,
    &xp_phases,
    &xp_slow_steps,
    &xp_critical_path,
    &xp_critical_ops,
    &xp_what_if,
    &xp_ops,
    &xp_op_profile,
    &xp_hierarchy,
    &xp_lines,
    &xp_line_parts_table,
    &xp_kernels,
    &xp_kernel_launches,
    &xp_kernel_ops,
    &xp_devices,
    &xp_idle,
    &xp_idle_gaps,
    &xp_streams,
    &xp_copies,
    &xp_slice_transfers,
    &xp_efficiency,
    &xp_roofline,
    &xp_ceilings,
    &xp_programs_table,
    &xp_instructions,
    &xp_utilization,
    &xp_core_utilization,
    &xp_counter_utilization,
    &xp_hardware_counters,
    &xp_memory,
    &xp_memory_timeline,
    &xp_memory_at_peak,
    &xp_tensors,
    &xp_memory_steps,
    &xp_memory_growth,
    &xp_planned_memory,
    &xp_planned_heap,
    &xp_planned_at_peak,
    &xp_ranks,
    &xp_rank_steps,
    &xp_collectives,
    &xp_bandwidth,
    &xp_links_table,
    &xp_input_stages,
    &xp_latency,
    &xp_requests,
    &xp_batches,
    &xp_totals,
    &xp_stacks,
    &xp_functions,
    &xp_tracks,
    &xp_environment,
    &xp_problems,
    NULL,
};

const xp_analysis *xp_analysis_find(const char *name) {
    const xp_analysis *const *analysis = xp_analyses;
    while (*analysis && strcmp((*analysis)->name, name) != 0) analysis++;
    return *analysis;
}

bool xp_analyse_with(const xp_analysis *analysis, const xp_run *run, const xp_selection *selection,
                     xp_table_options options, xp_table *out, xp_error *err) {
    *out = xp_table_new(analysis->columns);
    if (!xp_check_answerable(analysis, run, selection, err)) return false;
    bool ok;
    if (run->summaries) ok = xp_merge_table(analysis, run, selection, out, err);
    else if (analysis->run_with) ok = analysis->run_with(run, selection, options, out, err);
    else ok = analysis->run(run, selection, out, err);
    if (!ok) return false;
    if (!out->cells.count && !out->note) out->note = analysis->if_empty;
    return xp_table_finish(out, err);
}

bool xp_analyse(const xp_analysis *analysis, const xp_run *run, const xp_selection *selection, xp_table *out,
                xp_error *err) {
    return xp_analyse_with(analysis, run, selection, (xp_table_options){0}, out, err);
}
