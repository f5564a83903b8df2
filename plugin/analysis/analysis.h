/* analysis.h: an analysis is a pure function from a run to a table. Each is one file and one row in analysis.c. */
#pragma once

#include "analysis/table.h"
#include "model/selection.h"

/* What single tables take beside the selection. Each is borrowed, and NULL if it is not given. */
typedef struct {
    const char *faster;      /* "NAME=FACTOR", a change for the table what_if to try */
    const char *source_root; /* the folder of the user's code, for the table lines */
} xp_table_options;

typedef struct {
    const char *name, *help;
    const xp_column *columns;
    /* Appends the rows. */
    bool (*run)(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err);
    const char *if_empty; /* what is missing then, and the code that would capture it */
    /* In place of `run`, for a table that takes options. */
    bool (*run_with)(const xp_run *run, const xp_selection *selection, xp_table_options options, xp_table *out,
                     xp_error *err);
} xp_analysis;

/* Ends with NULL. */
extern const xp_analysis *const xp_analyses[];

extern const xp_analysis xp_summary, xp_steps, xp_ops, xp_op_profile, xp_kernels, xp_devices, xp_utilization,
    xp_core_utilization, xp_memory, xp_memory_timeline, xp_memory_at_peak, xp_totals, xp_stacks, xp_functions,
    xp_tracks, xp_environment, xp_problems;
extern const xp_analysis xp_kernel_launches, xp_kernel_ops, xp_idle, xp_idle_gaps, xp_streams, xp_copies, xp_efficiency;
extern const xp_analysis xp_roofline, xp_ceilings, xp_programs_table, xp_instructions, xp_planned_memory,
    xp_planned_heap, xp_planned_at_peak;
extern const xp_analysis xp_slice_transfers, xp_hardware_counters, xp_counter_utilization;
extern const xp_analysis xp_advice, xp_phases, xp_slow_steps, xp_critical_path, xp_critical_ops, xp_what_if;
extern const xp_analysis xp_ranks, xp_rank_steps, xp_collectives, xp_bandwidth, xp_links_table;
extern const xp_analysis xp_input_stages, xp_latency, xp_requests, xp_batches;
extern const xp_analysis xp_hierarchy, xp_lines, xp_line_parts_table, xp_tensors, xp_memory_steps, xp_memory_growth;

/* NULL if there is none. */
const xp_analysis *xp_analysis_find(const char *name);

/* Free the table whether or not this succeeds. */
bool xp_analyse(const xp_analysis *analysis, const xp_run *run, const xp_selection *selection, xp_table *out,
                xp_error *err);
bool xp_analyse_with(const xp_analysis *analysis, const xp_run *run, const xp_selection *selection,
                     xp_table_options options, xp_table *out, xp_error *err);

/* Fails on a malformed `faster`, whichever table is asked for. */
bool xp_check_speedup(const char *faster, xp_error *err);

/* A table with a host also has its rank. */
#define XP_HOST_COLUMNS {"host", XP_TEXT, "The host"}, {"rank", XP_INTEGER, "Its rank in a distributed job"}
#define XP_HOST_CELLS(run, host) xp_string((run)->hosts.items[host].name), xp_integer((run)->hosts.items[host].rank)

static inline bool xp_is_row_of_host(const xp_table *table, size_t row, const xp_host *host) {
    xp_value rank = xp_table_cell(table, row, "rank");
    return !strcmp(xp_table_cell(table, row, "host").text, host->name) &&
           (rank.type == XP_NULL || rank.integer == host->rank);
}

static inline xp_value xp_side(bool on_device) { return xp_string(on_device ? "device" : "host"); }
