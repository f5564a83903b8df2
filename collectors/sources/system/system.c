#include "collectors/sources/system/system.h"

#include "collectors/session/thread.h"
#include "collectors/sources/proc_files.h"
#include "collectors/sources/system/cores.h"
#include "collectors/sources/system/series.h"

#include <stdio.h>
#include <unistd.h>

static const char proc[] = "/proc";

enum { FIRST_PAUSE_NS = 2 * XP_NS_PER_MS, LIGHT_PAUSE_NS = 100 * XP_NS_PER_MS, CORES_PAUSE_NS = 180 * XP_NS_PER_MS };

struct xp_system {
    bool with_machine, with_cores, had_thread, has_stopped;
    int64_t min_pause_ns;
    char cpu_model[128];
    xp_task task;
    xp_wakeup stop;
    xp_buffer scratch;  /* the thread's; not on its stack, where a forked child's leak checker would not look */
    int64_t own_cpu_ns; /* left out of the process's, so that an idle job looks idle */

    pthread_mutex_t lock; /* over the rest */
    xp_cores cores;
    xp_series series;
};

/* Returns the pause before the next reading. */
static int64_t take_reading(xp_system *system, xp_buffer *scratch, bool in_own_thread, int64_t cost_ns) {
    xp_system_reading reading = xp_system_reading_take(proc, system->with_machine, scratch);
    if (in_own_thread) system->own_cpu_ns = reading.of[XP_READER_CPU_NS];
    int64_t now_ns = reading.of[XP_TIME_NS];
    bool cores_are_due = system->with_cores && (!in_own_thread || now_ns - system->cores.read_ns >= CORES_PAUSE_NS);
    xp_text stat = cores_are_due ? xp_file_read(scratch, proc, "stat") : xp_text_of("");

    pthread_mutex_lock(&system->lock);
    xp_series *series = &system->series;
    if (cores_are_due) xp_cores_read(&system->cores, stat, now_ns, !in_own_thread && series->count);
    /* The two clocks are read a moment apart, so in an idle process their difference can slip back a little. */
    int64_t before_ns = series->count ? series->readings[series->count - 1].of[XP_PROCESS_CPU_NS] : -1;
    reading.of[XP_PROCESS_CPU_NS] = XP_MAX(reading.of[XP_PROCESS_CPU_NS] - system->own_cpu_ns, before_ns);
    xp_series_add(series, &reading);
    int64_t pause_ns = xp_series_pause_ns(series, cost_ns);
    pthread_mutex_unlock(&system->lock);
    return XP_MAX(pause_ns, system->min_pause_ns);
}

static void read_in_caller(xp_system *system) {
    xp_buffer scratch = {0};
    take_reading(system, &scratch, false, 0);
    xp_buffer_free(&scratch);
}

static void sample(void *context) {
    xp_system *system = context;
    xp_task_leave_descriptors();
    int64_t min_cost_ns = 0; /* the least, since a cold cache or an interrupt says nothing about the next reading */
    for (int64_t pause_ns = system->min_pause_ns;
         !xp_wakeup_wait(&system->stop, xp_clock_ns(CLOCK_MONOTONIC) + pause_ns);) {
        int64_t before_ns = xp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        pause_ns = take_reading(system, &system->scratch, true, min_cost_ns);
        int64_t cost_ns = xp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
        if (!min_cost_ns || cost_ns < min_cost_ns) min_cost_ns = cost_ns;
    }
    xp_buffer_free(&system->scratch);
    system->own_cpu_ns = xp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static xp_system *start(bool with_machine, bool with_cores, int64_t min_pause_ns) {
    xp_system *system = malloc(sizeof *system); /* not zeroed: a short capture touches little of the series */
    if (!system) return NULL;
    memset(system, 0, offsetof(xp_system, series.readings));
    pthread_mutex_init(&system->lock, NULL);
    system->with_machine = with_machine;
    system->with_cores = with_cores;
    system->min_pause_ns = min_pause_ns;

    xp_buffer scratch = {0};
    xp_text model = xp_file_line(with_machine ? xp_file_read(&scratch, proc, "cpuinfo") : xp_text_of(""), "model name");
    snprintf(system->cpu_model, sizeof system->cpu_model, "%.*s", XP_TEXT_ARG(model));
    xp_buffer_free(&scratch);

    read_in_caller(system);
    system->had_thread = xp_task_start(&system->task, "xplainer system", sample, system);
    return system;
}

xp_system *xp_system_start(void) { return start(true, false, FIRST_PAUSE_NS); }

xp_system *xp_system_start_long(bool with_machine, bool is_light) {
    return start(with_machine, with_machine, is_light ? LIGHT_PAUSE_NS : FIRST_PAUSE_NS);
}

void xp_system_stop(xp_system *system) {
    xp_wakeup_signal(&system->stop);
    xp_task_join(&system->task);
    read_in_caller(system);
    system->has_stopped = true;
}

bool xp_system_take(xp_system *system, int64_t start_ns, xp_samples *samples) {
    pthread_mutex_lock(&system->lock);
    xp_samples *cores = &system->cores.samples;
    for (size_t i = 0; i < cores->count; i++) cores->items[i].offset_ns -= start_ns;
    bool ok = system->has_stopped ? xp_series_samples(&system->series, start_ns, samples)
                                  : xp_series_take(&system->series, start_ns, samples);
    ok = xp_vec_take(samples, cores) && ok;
    cores->count = 0;
    if (system->has_stopped) system->series.count = 0;
    pthread_mutex_unlock(&system->lock);
    return ok;
}

void xp_system_write_facts(const xp_system *system, xp_xspace_writer *writer) {
    if (*system->cpu_model) xp_xspace_string(writer, "cpu_model", system->cpu_model);
    long cpus = sysconf(_SC_NPROCESSORS_ONLN), pages = sysconf(_SC_PHYS_PAGES);
    if (cpus > 0) xp_xspace_int(writer, "cpu_count", cpus);
    if (pages > 0) xp_xspace_int(writer, "memory_bytes", pages * sysconf(_SC_PAGESIZE));
    xp_xspace_string(writer, "xplainer_version", XPLAINER_VERSION);
}

bool xp_system_write(const xp_system *system, xp_samples *samples, xp_instant start, int64_t origin_ns,
                     xp_xspace_writer *writer) {
    if (!xp_series_samples(&system->series, start.monotonic_ns, samples)) return false;
    xp_xspace_plane(writer, 0, "/host:CPU counters");
    xp_system_write_facts(system, writer);
    xp_samples_write(samples, origin_ns, writer);
    if (!system->had_thread)
        xp_xspace_warning(writer, "xplainer could not start a thread, so it read the system only at start and stop.");
    return true;
}

void xp_system_free(xp_system *system) {
    if (system && system->has_stopped) xp_cores_free(&system->cores);
    free(system);
}
