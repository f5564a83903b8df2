#include "analysis/account/step_causes.h"
#include "analysis/analysis.h"
#include "analysis/distributed/tables_from_summaries.h"
#include "analysis/units.h"

static const xp_column columns[] = {
    {"verdict", XP_TEXT, "Where the time goes, in words"},
    {"bottleneck", XP_TEXT, "The cause that the verdict names"},
    {"bottleneck_percent", XP_REAL, "Its share of step time, leaving out a first step that is warm-up"},
    {"warm_up", XP_BOOLEAN, "Whether the verdict leaves out a slow first step"},
    {"step_count", XP_INTEGER, "Steps, on the host that has most"},
    {"inferred", XP_BOOLEAN, "Whether any step is a guess"},
    {"step_us", XP_REAL, "The mean step"},
    {"step_min_us", XP_REAL, "The shortest"},
    {"step_max_us", XP_REAL, "The longest"},
    {"step_median_us", XP_REAL, "The median"},
    {"gap_us", XP_REAL, "The mean time between steps"},
    {"device_busy_percent", XP_REAL, "The share of those steps in which a device worked"},
    {"peak_bytes", XP_INTEGER, "The highest peak of any allocator"},
    {"duration_us", XP_REAL, "The length of the whole capture"},
    {"event_count", XP_INTEGER, "Events in the whole capture"},
    {"request_count", XP_INTEGER, "Requests, if the verdict is about them since the job marks no steps of its own"},
    {0},
};

static const struct {
    const char *name, *headline, *activity;
} causes[XP_CAUSE_COUNT] = {
    [XP_CAUSE_COMPUTE] = {"compute", "Compute-bound", "running ops"},
    [XP_CAUSE_COLLECTIVE] = {"collective", "Communication-bound", "in collectives that no compute hides"},
    [XP_CAUSE_COPY] = {"copy", "Copy-bound", "in copies that no compute hides"},
    [XP_CAUSE_INPUT] = {"input", "Input-bound", "waiting for data"},
    [XP_CAUSE_LAUNCH] = {"launch", "Launch-bound", "launching kernels while the device idles"},
    [XP_CAUSE_COMPILE] = {"compile", "Compile-bound", "tracing and compiling"},
    [XP_CAUSE_HOST] = {"host", "Host-bound", "in Python and the framework's runtime"},
    [XP_CAUSE_OTHER] = {"other", "Largely unexplained", "outside anything that the profiler recorded"},
};

/* Sums over some steps, in microseconds. */
typedef struct {
    double count, total, time[XP_CAUSE_COUNT];
} step_sum;

typedef struct {
    step_sum all, first, outside; /* `all` also has the others: each host's first step, and those in no window */
    size_t max_on_a_host;
    bool inferred;
    double gap_count, gaps, shortest, longest, median;
} step_figures;

static void add_step(step_sum *sum, const xp_value *duration_then_causes) {
    sum->count++;
    sum->total += duration_then_causes->real;
    for (size_t cause = 0; cause < XP_CAUSE_COUNT; cause++) sum->time[cause] += duration_then_causes[1 + cause].real;
}

/* Leaves the table sorted by duration. */
static step_figures measure_steps(xp_table *steps) {
    step_figures found = {.shortest = NAN, .longest = NAN, .median = NAN};
    size_t count = xp_table_rows(steps), duration = xp_table_column(steps, "duration_us");
    size_t gap = xp_table_column(steps, "gap_us"), inferred = xp_table_column(steps, "inferred");
    size_t outside = xp_table_column(steps, "outside_window");
    if (!count) return found;
    for (size_t i = 0, on_host = 0; i < count; i++) {
        const xp_value *row = xp_table_row(steps, i);
        bool opens_capture = row[gap].type == XP_NULL;
        on_host = i && !opens_capture && row[0].text == xp_table_row(steps, i - 1)[0].text ? on_host + 1 : 1;
        found.max_on_a_host = XP_MAX(found.max_on_a_host, on_host);
        found.inferred |= row[inferred].integer != 0;
        add_step(&found.all, row + duration);
        /* The job waits for a framework's profiler at each end of a window, so those gaps are left out too. */
        if (row[outside].integer) add_step(&found.outside, row + duration);
        else if (opens_capture) add_step(&found.first, row + duration);
        else if (!i || !xp_table_row(steps, i - 1)[outside].integer) {
            found.gaps += row[gap].real;
            found.gap_count++;
        }
    }
    xp_table_sort(steps, "duration_us");
    found.longest = xp_table_row(steps, 0)[duration].real;
    found.shortest = xp_table_row(steps, count - 1)[duration].real;
    found.median =
        (xp_table_row(steps, (count - 1) / 2)[duration].real + xp_table_row(steps, count / 2)[duration].real) / 2;
    return found;
}

static bool leaves_out_unrecorded(const step_figures *steps) {
    return steps->outside.count > 0 && steps->outside.count < steps->all.count;
}

/* A first step that takes three times the median is warm-up, and would say little of the job. */
static bool leaves_out_first(const step_figures *steps) {
    return steps->max_on_a_host >= 3 && steps->median > 0 && steps->first.count > 0 &&
           steps->first.count + steps->outside.count < steps->all.count &&
           steps->first.total >= 3 * steps->median * steps->first.count;
}

static void leave_out(step_sum *sum, const step_sum *part) {
    sum->count -= part->count;
    sum->total -= part->total;
    for (size_t cause = 0; cause < XP_CAUSE_COUNT; cause++) sum->time[cause] -= part->time[cause];
}

static step_sum typical_steps(const step_figures *steps) {
    step_sum rest = steps->all;
    if (leaves_out_first(steps)) leave_out(&rest, &steps->first);
    if (leaves_out_unrecorded(steps)) leave_out(&rest, &steps->outside);
    return rest;
}

static xp_cause largest_besides(const step_sum *steps, xp_cause left_out) {
    xp_cause largest = left_out == XP_CAUSE_COMPUTE ? XP_CAUSE_COLLECTIVE : XP_CAUSE_COMPUTE;
    for (xp_cause cause = XP_CAUSE_COMPUTE; cause < XP_CAUSE_COUNT; cause++)
        if (cause != left_out && steps->time[cause] > steps->time[largest]) largest = cause;
    return largest;
}

/* Waiting for input is worth naming well before it is the largest cause, since it can all be removed. */
static xp_cause bottleneck_of(const step_sum *steps) {
    xp_cause largest = largest_besides(steps, XP_CAUSE_COUNT);
    return largest == XP_CAUSE_COMPUTE && steps->time[XP_CAUSE_INPUT] >= 0.2 * steps->total ? XP_CAUSE_INPUT : largest;
}

static void print_time(xp_buffer *out, const char *before, double microseconds, const char *after) {
    xp_buffer_puts(out, before);
    xp_print_with_unit(out, "_us", xp_real(microseconds));
    xp_buffer_puts(out, after);
}

static bool has_long_gaps(const step_figures *steps, const step_sum *typical) {
    return steps->gaps > 0 && steps->gaps >= 0.2 * typical->total / typical->count * steps->gap_count;
}

static void print_verdict(xp_buffer *out, const step_figures *steps, const step_sum *typical, xp_cause cause,
                          bool has_ops) {
    bool uninformed = !has_ops && cause >= XP_CAUSE_HOST, whole = steps->inferred && steps->max_on_a_host == 1;
    double mean = typical->total / typical->count;
    xp_buffer_printf(out, "%s: %.0f%% of the ", uninformed ? "No ops were recorded" : causes[cause].headline,
                     100 * typical->time[cause] / typical->total);
    print_time(out, typical->count > 1 ? "average " : "", mean, whole ? " capture is spent " : " step is spent ");
    xp_buffer_puts(out, uninformed && cause == XP_CAUSE_HOST ? "in recorded host code" : causes[cause].activity);
    xp_cause next = largest_besides(typical, cause);
    if (typical->time[next] >= 0.15 * typical->total)
        xp_buffer_printf(out, ", and %.0f%% %s", 100 * typical->time[next] / typical->total, causes[next].activity);
    xp_buffer_putc(out, '.');
    if (leaves_out_first(steps))
        print_time(out, " That leaves out the first step, which took ", steps->first.total / steps->first.count,
                   " and looks like warm-up.");
    if (leaves_out_unrecorded(steps))
        xp_buffer_printf(out, " It leaves out %.0f step%s whose ops were not recorded.", steps->outside.count,
                         steps->outside.count > 1 ? "s" : "");
    if (has_long_gaps(steps, typical))
        print_time(out, " A further ", steps->gaps / steps->gap_count, " passes between one step and the next.");
}

static xp_value busy_percent(const xp_run *run, const xp_selection *selection, const step_sum *steps) {
    for (uint32_t host = 0; host < run->hosts.count; host++)
        if (xp_selects_host(selection, host) && !run->hosts.items[host].has_device_work) return xp_null();
    return xp_percent(steps->time[XP_CAUSE_COMPUTE] + steps->time[XP_CAUSE_COLLECTIVE] + steps->time[XP_CAUSE_COPY],
                      steps->total);
}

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

static void add_summary(xp_table *out, const xp_run *run, const xp_selection *selection, xp_table *step_table,
                        const xp_table *memory, const xp_table *latency) {
    step_figures steps = measure_steps(step_table);
    step_sum typical = typical_steps(&steps);
    xp_cause cause = bottleneck_of(&typical);
    xp_buffer verdict = {0};
    const char *bottleneck = typical.total > 0 ? causes[cause].name : NULL;
    xp_value percent = xp_percent(typical.time[cause], typical.total);
    bool has_ops = run->summaries ? run->summaries->has_ops : run->ops.count > 0;
    bool serves = latency->cells.count && xp_table_number(latency, 0, "latency_us") > 0;
    if (serves) bottleneck = print_request_verdict(&verdict, latency, &percent);
    else if (typical.total > 0) print_verdict(&verdict, &steps, &typical, cause, has_ops);
    else xp_buffer_puts(&verdict, "The capture holds no timed events, so there is no step to explain.");
    if (!serves && (cause == XP_CAUSE_INPUT || has_long_gaps(&steps, &typical)))
        out->failed |= !print_slowest_stage(&verdict, run, selection);
    xp_table_add(out, xp_table_text(out, xp_buffer_text(&verdict)), xp_string(bottleneck), percent,
                 xp_boolean(!serves && leaves_out_first(&steps)), xp_integer((int64_t)steps.max_on_a_host),
                 xp_boolean(steps.inferred), xp_real(steps.all.total / steps.all.count), xp_real(steps.shortest),
                 xp_real(steps.longest), xp_real(steps.median), xp_real(steps.gaps / steps.gap_count),
                 busy_percent(run, selection, &typical),
                 memory->cells.count ? xp_table_cell(memory, 0, "peak_bytes") : xp_null(),
                 xp_microseconds(run->duration),
                 xp_integer(run->summaries ? run->summaries->event_count : run->event_count),
                 serves ? xp_table_cell(latency, 0, "count") : xp_null());
    out->failed |= verdict.failed;
    xp_buffer_free(&verdict);
}

static bool run_summary(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_table steps = {0}, memory = {0}, latency = {0};
    bool ok = xp_analyse(&xp_steps, run, selection, &steps, err);
    if (ok && run->serving.replaces_steps) ok = xp_analyse(&xp_latency, run, selection, &latency, err);
    if (ok && xp_check_answerable(&xp_memory, run, selection, &(xp_error){0}))
        ok = xp_analyse(&xp_memory, run, selection, &memory, err);
    if (ok) add_summary(out, run, selection, &steps, &memory, &latency);
    xp_table_free(&latency);
    xp_table_free(&steps);
    xp_table_free(&memory);
    return ok;
}

const xp_analysis xp_summary = {"summary", "The verdict and the main figures, in one row", columns, .run = run_summary,
                                NULL};
