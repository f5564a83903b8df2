#include "collectors/sources/system/cores.h"

#include "collectors/sources/system/reading.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum { MIN_TICKS = 5, MAX_SAMPLES = 1 << 16 };

static void add_sample(xp_cores *cores, const xp_core *core, int64_t time_ns) {
    if (cores->samples.count < MAX_SAMPLES)
        (void)xp_vec_push(&cores->samples, (xp_counter_value){core->name, XP_UNIT_PERCENT, time_ns, core->percent});
}

static void read_core(xp_cores *cores, int64_t number, xp_text counts, int64_t now_ns, bool is_last) {
    xp_core *core = &cores->cores[number];
    int64_t busy, all;
    if (!xp_system_reading_ticks(counts, &busy, &all)) return;
    if (!*core->name) {
        snprintf(core->name, sizeof core->name, "Core %d", (int)number);
        core->percent = -1;
    } else if (all - core->ticks >= MIN_TICKS && busy >= core->busy_ticks) {
        double before = core->percent;
        core->percent = XP_MIN(100, 100 * (double)(busy - core->busy_ticks) / (double)(all - core->ticks));
        if (core->percent != before) add_sample(cores, core, cores->read_ns);
    }
    if (is_last && core->percent >= 0) add_sample(cores, core, now_ns);
    core->busy_ticks = busy;
    core->ticks = all;
}

void xp_cores_read(xp_cores *cores, xp_text stat, int64_t now_ns, bool is_last) {
    cpu_set_t allowed;
    if (!cores->cores) cores->cores = calloc(CPU_SETSIZE, sizeof *cores->cores);
    if (!cores->cores || sched_getaffinity(getpid(), sizeof allowed, &allowed)) return;
    while (xp_text_starts(stat, "cpu")) {
        xp_text counts = xp_text_from(xp_text_cut(&stat, '\n'), strlen("cpu"));
        int64_t number;
        if (xp_text_to_i64(xp_text_cut(&counts, ' '), &number) && number >= 0 && number < CPU_SETSIZE &&
            CPU_ISSET(number, &allowed))
            read_core(cores, number, counts, now_ns, is_last);
    }
    cores->read_ns = now_ns;
}

void xp_cores_free(xp_cores *cores) {
    free(cores->cores);
    free(cores->samples.items);
}
