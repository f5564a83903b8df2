#include "analysis/account/mean_step.h"
#include "analysis/analysis.h"

static const xp_column columns[] = {
    XP_HOST_COLUMNS,
    {"step", XP_INTEGER, "The framework's number, counted on across epochs; else an index from 0"},
    {"name", XP_TEXT, "The step's label"},
    {"inferred", XP_BOOLEAN, "The trace has no marker for it, so it is worked out from calls, or is the whole capture"},
    {"start_ps", XP_INTEGER, "When it began"},
    {"duration_us", XP_REAL, "The whole turn of the loop. The next eight are what it waited for, and add up to it"},
    {"compute_us", XP_REAL, "An op or kernel: on a device, if the host has one"},
    {"collective_us", XP_REAL, "Communication between devices or hosts"},
    {"copy_us", XP_REAL, "Copies and fills"},
    {"input_us", XP_REAL, "Data"},
    {"launch_us", XP_REAL, "Handing work to a device"},
    {"compile_us", XP_REAL, "Tracing and compiling"},
    {"host_us", XP_REAL, "Python and the framework's runtime"},
    {"other_us", XP_REAL, "Nothing that was recorded; the profiler itself; or loading a kernel"},
    {"gap_us", XP_REAL, "Recorded time between the step before and this one, which is in neither"},
    {"outside_window", XP_BOOLEAN, "Its causes are unknown, since its ops or many of its kernels were not recorded"},
    {"phase", XP_TEXT,
     "train, eval, prefill or decode; cut, if recorded in part; or what another rank ran while this waited"},
    {"warm_up", XP_BOOLEAN, "It is one of a phase's slow first steps, which every mean leaves out"},
    {"in_verdict", XP_BOOLEAN, "It is one of the steps whose causes the verdict, the advice and what-if are about"},
    {"slow", XP_BOOLEAN, "With what interrupts the loop after it, it takes over twice the usual time"},
    {0},
};

static void add_step(xp_table *out, const xp_scope *scope, const xp_step *step, const xp_step_account *own,
                     xp_value gap) {
    const xp_run *run = scope->run;
    const int64_t *time = own->time;
    xp_table_add(out, XP_HOST_CELLS(run, step->host), xp_integer(step->number), xp_string(step->name),
                 xp_boolean(step->inferred), xp_integer(step->span.start), xp_microseconds(xp_span_length(step->span)),
                 xp_microseconds(time[XP_CAUSE_COMPUTE]), xp_microseconds(time[XP_CAUSE_COLLECTIVE]),
                 xp_microseconds(time[XP_CAUSE_COPY]), xp_microseconds(time[XP_CAUSE_INPUT]),
                 xp_microseconds(time[XP_CAUSE_LAUNCH]), xp_microseconds(time[XP_CAUSE_COMPILE]),
                 xp_microseconds(time[XP_CAUSE_HOST]), xp_microseconds(time[XP_CAUSE_OTHER]), gap,
                 xp_boolean(step->lacks_ops || step->lacks_kernels), xp_string(xp_phase_names[xp_phase_of(scope, own)]),
                 xp_boolean(step->is_warm_up), xp_boolean(xp_is_explained(scope, own)), xp_boolean(step->is_slow));
}

static void add_host(xp_table *out, const xp_scope *scope, const xp_host *host, const xp_host_account *account) {
    const xp_run *run = scope->run;
    int64_t last_end = 0;
    for (uint32_t i = 0; i < host->step_count; i++) {
        const xp_step *step = &run->steps.items[host->first_step + i];
        xp_value gap =
            i ? xp_microseconds(xp_recorded_time(&host->loop, (xp_span){last_end, step->span.start})) : xp_null();
        last_end = XP_MAX(last_end, step->span.end);
        const xp_step_account *own = &account->steps.items[i];
        if (xp_selects_step(scope->selection, host->first_step + i)) add_step(out, scope, step, own, gap);
    }
}

static bool run_steps(const xp_run *run, const xp_selection *selection, xp_table *out, xp_error *err) {
    xp_scope scope;
    bool ok = xp_find_scope(&scope, run, selection);
    for (uint32_t host = 0; ok && host < run->hosts.count; host++)
        if (xp_selects_host(selection, host))
            add_host(out, &scope, &run->hosts.items[host], &xp_accounts_of(run)[host]);
    xp_scope_free(&scope);
    return ok || xp_fail_memory(err);
}

const xp_analysis xp_steps = {"steps", "Each step's time, split by what it waited for", columns, .run = run_steps,
                              "The capture holds no timed events, so it has no steps."};
