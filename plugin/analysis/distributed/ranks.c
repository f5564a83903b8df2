#include "analysis/distributed/step_columns.h"
#include "analysis/distributed/stragglers.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"step_us", XP_REAL, "Its mean step, without warm-up, as all its means are"},
    {"wait_us", XP_REAL, "Time a step in collectives before their last rank came"},
    {"straggler", XP_BOOLEAN, "Whether the others wait for it, by more than chance would explain"},
    {"late_us", XP_REAL, "How long a step the others wait for it"},
    {"instead", XP_TEXT, "What a straggler spent that time on: an event, else a cause"},
    {"instead_kind", XP_TEXT, "That event's kind"},
    {"instead_us", XP_REAL, "How much more of that it had in a step than the ranks that are not stragglers"},
    {"step_count", XP_INTEGER, "Its steps that the means are over"},
    {"world_size", XP_INTEGER, "The ranks in its job"},
    {"clock_offset_us", XP_REAL, "An estimate of how far its clock is ahead of the first host's"},
    {"clock_spread_us", XP_REAL, "How far the collectives behind that estimate differ"},
    {"clock_corrected", XP_BOOLEAN, "Whether the offset was clear enough to be taken out of its times"},
    {"always_late", XP_BOOLEAN, "Whether the others wait for it in every one of four or more steps, however little"},
    {"latest_start_ps", XP_INTEGER, "When the step in which it was latest began"},
    {"latest_duration_ps", XP_INTEGER, "And how long that took"},
    XP_SPLIT_COLUMNS,
    {0},
};

/* With the gap between steps as one more cause. */
enum { BETWEEN = XP_CAUSE_COUNT, CAUSES };

/* The mean step of the ranks that are not stragglers. */
typedef struct {
    int64_t ranks;
    xp_sum causes[CAUSES];
    XP_VEC(xp_sum) activities;
    xp_map activity_ids;
} usual_step;

/* False if the rank has no judged step. */
static bool mean_causes(const xp_rank_record *record, xp_sum causes[CAUSES]) {
    int64_t count = 0;
    memset(causes, 0, CAUSES * sizeof *causes);
    for (size_t i = 0; i < record->steps.count; i++) {
        const xp_rank_step *step = &record->steps.items[i];
        if (!step->is_judged) continue;
        count++;
        for (size_t cause = 0; cause < XP_CAUSE_COUNT; cause++) causes[cause] += step->parts.time[cause];
        if (i) causes[BETWEEN] += XP_MAX(step->parts.span.start - step[-1].parts.span.end, 0);
    }
    for (size_t cause = 0; count && cause < CAUSES; cause++) causes[cause] /= count;
    return count;
}

static uint64_t key_of(const xp_rank_activity *activity) { return xp_text_hash(xp_text_of(activity->label)); }

static bool add_usual(usual_step *usual, const xp_rank_record *record) {
    xp_sum causes[CAUSES];
    if (!mean_causes(record, causes)) return true;
    usual->ranks++;
    for (size_t cause = 0; cause < CAUSES; cause++) usual->causes[cause] += causes[cause];
    for (size_t i = 0; i < record->activities.count; i++) {
        uint64_t key = key_of(&record->activities.items[i]);
        uint32_t id = xp_map_get(&usual->activity_ids, key);
        if (id == XP_NONE && !(xp_map_put(&usual->activity_ids, key, id = (uint32_t)usual->activities.count) &&
                               xp_vec_push(&usual->activities, 0)))
            return false;
        usual->activities.items[id] += record->activities.items[i].time;
    }
    return true;
}

static double excess_of(const usual_step *usual, const xp_rank_activity *activity) {
    uint32_t id = xp_map_get(&usual->activity_ids, key_of(activity));
    return (double)(activity->time - (id == XP_NONE ? 0 : usual->activities.items[id] / usual->ranks));
}

/* Users know their own ranges and stages best, then ops, and least the functions that those happen to call. */
static int name_priority(const xp_rank_activity *activity) {
    if (activity->kind == XP_KIND_PYTHON) return 0;
    return xp_kind_is_work(activity->kind) || activity->kind == XP_KIND_LAUNCH ? 1 : 2;
}

/* Of those that account for most of the delay, the most familiar and then the innermost. */
static const xp_rank_activity *find_culprit(const usual_step *usual, const xp_rank_record *record, double late) {
    const xp_rank_activity *all = record->activities.items, *best = NULL;
    double largest = 0;
    for (size_t i = 0; i < record->activities.count; i++) largest = fmax(largest, excess_of(usual, &all[i]));
    for (size_t i = 0; i < record->activities.count; i++) {
        if (excess_of(usual, &all[i]) < fmax(0.8 * fmin(largest, late), 0.5 * late)) continue;
        int order = best ? name_priority(&all[i]) - name_priority(best) : 1;
        if (order > 0 || (!order && all[i].depth > best->depth)) best = &all[i];
    }
    return best;
}

static void explain(xp_table *out, const usual_step *usual, const xp_rank_record *record, double late,
                    xp_value cells[3]) {
    xp_sum causes[CAUSES];
    if (!usual->ranks || !mean_causes(record, causes)) return;
    const xp_rank_activity *culprit = find_culprit(usual, record, late);
    if (culprit) {
        cells[0] = xp_table_text(out, xp_text_of(culprit->label));
        cells[1] = xp_string(xp_kind_names[culprit->kind]);
        cells[2] = xp_real(excess_of(usual, culprit) / 1e6);
        return;
    }
    size_t worst = XP_CAUSE_COMPUTE;
    for (size_t cause = 0; cause < CAUSES; cause++) {
        causes[cause] -= usual->causes[cause] / usual->ranks;
        if (cause != XP_CAUSE_COLLECTIVE && causes[cause] > causes[worst]) worst = cause;
    }
    if (causes[worst] <= 0) return;
    cells[0] = xp_string(worst == BETWEEN          ? "time between steps"
                         : worst == XP_CAUSE_OTHER ? "unrecorded time"
                                                   : xp_cause_names[worst]);
    cells[2] = xp_microseconds(causes[worst]);
}

static xp_value known_time(int64_t time) { return xp_mean_time(time, time != XP_UNKNOWN); }

static void add_rank(xp_table *out, const xp_run *run, uint32_t host, const xp_rank_record *record, xp_lateness own,
                     const usual_step *usual) {
    const xp_member *member = &run->hosts.items[host].member;
    xp_split sum = {0};
    for (size_t i = 0; i < record->steps.count; i++)
        if (record->steps.items[i].is_judged) xp_add_to_split(&sum, &record->steps.items[i]);
    xp_value instead[3] = {0};
    if (own.is_straggler) explain(out, usual, record, own.late, instead);
    xp_value row[XP_COUNT(columns) - 1] = {XP_HOST_CELLS(run, host),
                                           xp_mean_time(sum.duration, sum.count),
                                           xp_mean_time(sum.wait, sum.matched),
                                           xp_boolean(own.is_straggler),
                                           xp_real((own.late < 0 ? 0 : own.late) / 1e6),
                                           instead[0],
                                           instead[1],
                                           instead[2],
                                           xp_integer(sum.count),
                                           xp_integer(member->world_size),
                                           known_time(member->clock.offset),
                                           known_time(member->clock.spread),
                                           xp_boolean(member->clock.corrected),
                                           xp_boolean(own.is_always_late),
                                           xp_integer(isnan(own.late) ? XP_UNKNOWN : own.latest.start),
                                           xp_integer(isnan(own.late) ? XP_UNKNOWN : xp_span_length(own.latest))};
    xp_split_cells(&sum, row + XP_COUNT(row) - XP_SPLIT_CELLS);
    /* A launcher is a host too, but no rank. */
    if (sum.count || run->hosts.items[host].rank != XP_UNKNOWN) xp_table_append(out, row, XP_COUNT(row));
}

static bool compare_ranks(xp_matching *matching, xp_lateness *verdicts, usual_step *usual, xp_table *out) {
    const xp_run *run = matching->run;
    const xp_rank_record *record;
    bool has_straggler = false;
    if (!xp_judge_ranks(matching, verdicts)) return false;
    for (uint32_t host = 0; host < run->hosts.count; host++) has_straggler |= verdicts[host].is_straggler;
    for (uint32_t host = 0; has_straggler && host < run->hosts.count; host++)
        if (!verdicts[host].is_straggler && !isnan(verdicts[host].late) &&
            !((record = xp_matched_record(matching, host)) && add_usual(usual, record)))
            return false;
    for (uint32_t host = 0; host < run->hosts.count; host++) {
        if (!xp_selects_host(matching->selection, host)) continue;
        if (!(record = xp_matched_record(matching, host))) return false;
        add_rank(out, run, host, record, verdicts[host], usual);
    }
    return true;
}

static bool run_ranks(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_matching matching;
    usual_step usual = {0};
    xp_lateness *verdicts = calloc(run->hosts.count + 1, sizeof *verdicts);
    bool ok =
        xp_match_ranks(run, selection, true, &matching) && verdicts && compare_ranks(&matching, verdicts, &usual, out);
    free(usual.activities.items);
    xp_map_free(&usual.activity_ids);
    free(verdicts);
    xp_matching_free(&matching);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_ranks = {"ranks", "Each rank's mean step, its waits, and which one the others wait for", columns,
                              .run = run_ranks, "The capture holds no timed events, so it has no steps to compare."};
