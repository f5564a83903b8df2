#include "analysis/distributed/step_columns.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"step", XP_INTEGER, "The framework's number, else an index from 0"},
    {"start_ps", XP_INTEGER, "When it began"},
    {"duration_us", XP_REAL, "Its length"},
    {"wait_us", XP_REAL, "Time in collectives before their last rank came"},
    {"late_us", XP_REAL, "How much longer the other ranks waited; negative if they waited less"},
    XP_SPLIT_COLUMNS,
    {0},
};

static void add_step(xp_table *out, const xp_run *run, uint32_t host, const xp_rank_step *step) {
    xp_split sum = {0};
    xp_add_to_split(&sum, step);
    xp_value row[XP_COUNT(columns) - 1] = {XP_HOST_CELLS(run, host),
                                           xp_integer(step->number),
                                           xp_integer(step->parts.span.start),
                                           xp_microseconds(sum.duration),
                                           xp_mean_time(sum.wait, sum.matched),
                                           xp_mean_time(step->late, sum.matched)};
    xp_split_cells(&sum, row + XP_COUNT(row) - XP_SPLIT_CELLS);
    xp_table_append(out, row, XP_COUNT(row));
}

static bool run_rank_steps(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_matching matching;
    bool ok = xp_match_ranks(run, selection, true, &matching);
    for (uint32_t host = 0; ok && host < run->hosts.count; host++) {
        if (!xp_selects_host(selection, host)) continue;
        const xp_rank_record *record = xp_matched_record(&matching, host);
        for (size_t i = 0; (ok = record) && i < record->steps.count; i++)
            if (record->steps.items[i].selected) add_step(out, run, host, &record->steps.items[i]);
    }
    xp_matching_free(&matching);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_rank_steps = {"rank_steps", "Each rank's steps: waiting for others, passes and bubbles", columns,
                                   .run = run_rank_steps, "The capture holds no timed events, so it has no steps."};
