#include "analysis/account/verdict.h"
#include "analysis/analysis.h"
#include "analysis/distributed/tables_from_summaries.h"
#include "analysis/units.h"

static const xp_column columns[] = {
    {"verdict", XP_TEXT, "What limits the loop, in words"},
    {"bottleneck", XP_TEXT, "The cause that the verdict names; unknown where the trace cannot tell"},
    {"bottleneck_percent", XP_REAL,
     "Its share of the mean step. For host and launch, that of both and of the host's unrecorded code"},
    {"warm_up", XP_BOOLEAN, "Whether the times leave out slow first steps"},
    {"step_count", XP_INTEGER, "The main phase's whole steps, with its warm-up, on the host that has most"},
    {"inferred", XP_BOOLEAN, "Whether the trace marks no steps"},
    {"step_us", XP_REAL, "Their mean, without warm-up, or a window of ops if enough ran outside it"},
    {"step_min_us", XP_REAL, "The shortest"},
    {"step_max_us", XP_REAL, "The longest"},
    {"step_median_us", XP_REAL, "The median"},
    {"gap_us", XP_REAL, "The usual time between steps: 0 in a loop, whose steps are whole turns"},
    {"device_busy_percent", XP_REAL, "The share of those steps in which a device worked, as a mean over devices"},
    {"peak_bytes", XP_INTEGER, "The highest peak of any allocator"},
    {"duration_us", XP_REAL, "The length of the whole capture"},
    {"event_count", XP_INTEGER, "Events in the whole capture"},
    {"request_count", XP_INTEGER, "Requests, if the verdict is about them since the job marks no steps of its own"},
    {0},
};

typedef struct {
    const xp_run *run;
    xp_verdict verdict;
    xp_lengths lengths; /* ascending */
    xp_table memory, latency;
} figures;

/* The first host's that has one. */
static bool print_slowest_stage(xp_buffer *out, const xp_run *run, const xp_selection *selection) {
    xp_table stages = {0};
    if (!xp_check_answerable(&xp_input_stages, run, selection, &(xp_error){0})) return true;
    bool ok = xp_analyse(&xp_input_stages, run, selection, &stages, &(xp_error){0});
    size_t row = 0;
    while (ok && row < xp_table_rows(&stages) && !xp_table_cell(&stages, row, "bottleneck").integer) row++;
    if (ok && row < xp_table_rows(&stages))
        xp_buffer_printf(out, " The stage %s causes %.0f%% of the waiting for data.",
                         xp_table_cell(&stages, row, "stage").text, xp_table_number(&stages, row, "wait_percent"));
    xp_table_free(&stages);
    return ok;
}

static void print_time(xp_buffer *out, const char *before, double microseconds, const char *after) {
    xp_append_time(out, before, 1e6 * microseconds, after);
}

/* Names the largest part of the mean request, and sets its share. */
static const char *print_request_verdict(xp_buffer *out, const xp_table *latency, xp_value *percent) {
    enum { MEAN, MEDIAN, P99 = 4 };
    static const struct {
        const char *column, *cause, *headline, *activity;
    } parts[] = {{"host_us", "host", "Host-bound", "on the host"},
                 {"queue_us", "queue", "Queue-bound", "waiting in a queue"},
                 {"transfer_us", "copy", "Copy-bound", "in copies to and from a device"},
                 {"device_us", "compute", "Compute-bound", "on a device"}};
    size_t largest = 0;
    for (size_t i = 1; i < XP_COUNT(parts); i++)
        if (xp_table_number(latency, MEAN, parts[i].column) > xp_table_number(latency, MEAN, parts[largest].column))
            largest = i;
    double mean = xp_table_number(latency, MEAN, "latency_us");
    *percent = xp_percent(xp_table_number(latency, MEAN, parts[largest].column), mean);
    xp_buffer_printf(out, "%s: %.0f%% of the ", parts[largest].headline, percent->real);
    print_time(out, "average ", mean, " request is spent ");
    xp_buffer_puts(out, parts[largest].activity);
    print_time(out, ". The median takes ", xp_table_number(latency, MEDIAN, "latency_us"), "");
    print_time(out, ", and the 99th percentile ", xp_table_number(latency, P99, "latency_us"), ".");
    if (xp_table_cell(latency, MEDIAN, "first_token_us").type != XP_NULL)
        print_time(out, " The median first token comes after ", xp_table_number(latency, MEDIAN, "first_token_us"),
                   ".");
    return parts[largest].cause;
}

/* Returns the bottleneck, and sets its share. */
static const char *print_step_verdict(xp_buffer *out, const figures *self, xp_value *percent) {
    const xp_verdict *verdict = &self->verdict;
    xp_print_verdict(out, verdict);
    if (!verdict->undecided && verdict->limit == XP_WITHOUT_INPUT)
        out->failed |= !print_slowest_stage(out, self->run, verdict->scope.selection);
    xp_print_caveats(out, &verdict->scope, &verdict->sums);
    *percent = verdict->undecided ? xp_null() : xp_real(xp_removed_percent(&verdict->sums, verdict->limit));
    return verdict->undecided ? NULL : xp_cause_names[verdict->cause];
}

/* The mean of the lengths at two places in their order. */
static xp_value length_at(const figures *self, size_t low, size_t high) {
    if (!self->lengths.count) return xp_null();
    return xp_real(((double)self->lengths.items[low] + (double)self->lengths.items[high]) / 2e6);
}

/* Only a server that works on several steps at once has time between most of them. */
static xp_value usual_gap(const xp_step_sums *sums) {
    xp_time_sum pauses = sums->phases[XP_PHASE_BETWEEN_STEPS];
    if (sums->most_steps < 2) return xp_null();
    return xp_real(pauses.count > 1 && 2 * pauses.count > sums->steady.count ? xp_mean_ps(pauses) / 1e6 : 0);
}

static void add_summary(xp_table *out, const figures *self) {
    const xp_run *run = self->run;
    const xp_step_sums *sums = &self->verdict.sums;
    size_t count = self->lengths.count;
    xp_buffer verdict = {0};
    xp_value percent;
    bool serves = self->latency.cells.count && xp_table_number(&self->latency, 0, "latency_us") > 0;
    const char *bottleneck = serves ? print_request_verdict(&verdict, &self->latency, &percent)
                                    : print_step_verdict(&verdict, self, &percent);
    bool knows_device = !sums->lacks_device && !sums->doubt && 2 * sums->lacking_kernels <= sums->steady.count;
    xp_table_add(
        out, xp_table_text(out, xp_buffer_text(&verdict)), xp_string(bottleneck), percent,
        xp_boolean(!serves && sums->warm_up.count), xp_integer(sums->most_steps),
        xp_boolean(sums->evidence != XP_BY_MARKERS), xp_real(xp_mean_ps(sums->timed) / 1e6), length_at(self, 0, 0),
        length_at(self, count - 1, count - 1), length_at(self, (count - 1) / 2, count / 2), usual_gap(sums),
        knows_device ? xp_percent((double)sums->busy, (double)sums->explained.time) : xp_null(),
        self->memory.cells.count ? xp_table_cell(&self->memory, 0, "peak_bytes") : xp_null(),
        xp_microseconds(run->duration), xp_integer(run->summaries ? run->summaries->event_count : run->event_count),
        serves ? xp_table_cell(&self->latency, 0, "count") : xp_null());
    out->failed |= verdict.failed;
    xp_buffer_free(&verdict);
}

static bool run_summary(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    figures self = {.run = run};
    bool ok = xp_find_verdict(&self.verdict, run, selection, &self.lengths) || xp_fail_memory(err);
    xp_vec_sort(&self.lengths, xp_compare_i64);
    if (ok && run->serving.replaces_steps) ok = xp_analyse(&xp_latency, run, selection, &self.latency, err);
    if (ok && xp_check_answerable(&xp_memory, run, selection, &(xp_error){0}))
        ok = xp_analyse(&xp_memory, run, selection, &self.memory, err);
    if (ok) add_summary(out, &self);
    xp_table_free(&self.latency);
    xp_table_free(&self.memory);
    free(self.lengths.items);
    xp_scope_free(&self.verdict.scope);
    return ok;
}

const xp_analysis xp_summary = {"summary", "The verdict and the main figures, in one row", columns, .run = run_summary,
                                NULL};
