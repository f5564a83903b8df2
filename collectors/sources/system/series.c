#include "collectors/sources/system/series.h"

#include "collectors/buffer/clock.h"

#define MS(count) ((int64_t)(count) * XP_NS_PER_MS)
#define LONGEST_WINDOW_NS MS(50) /* the kernel counts the machine's time in ticks of 10 ms */

void xp_series_add(xp_series *series, const xp_system_reading *reading) {
    if (series->count == XP_SERIES_CAPACITY) {
        series->count /= 2;
        series->halvings++;
        for (size_t i = 1; i < series->count; i++) series->readings[i] = series->readings[2 * i];
    }
    if (!series->count) series->started_ns = reading->of[XP_TIME_NS];
    series->readings[series->count++] = *reading;
}

/* A short capture gets a point every 2 ms. As one grows, the pause stays a small part of its length so far. Where
 * reading is slow, as with hundreds of cores or threads, it is held to a tenth of one core. */
int64_t xp_series_pause_ns(const xp_series *series, int64_t cost_ns) {
    int64_t elapsed_ns = series->readings[series->count - 1].of[XP_TIME_NS] - series->started_ns;
    int64_t pause_ns = XP_MIN(XP_MAX(elapsed_ns / 32, MS(2)), MS(250) << series->halvings);
    return XP_MAX(pause_ns, 9 * cost_ns);
}

typedef struct {
    const char *name;
    xp_counter_unit unit;
    xp_quantity quantity;
    /* For a rate: the quantity's growth over that of `per`, in windows no shorter than the kernel can resolve. */
    xp_quantity per;
    int64_t shortest_ns;
} counter;

static const counter counters[] = {
    {"Process CPU", XP_UNIT_PERCENT, XP_PROCESS_CPU_NS, XP_TIME_NS, MS(1)},
    {"Machine CPU", XP_UNIT_PERCENT, XP_MACHINE_BUSY_TICKS, XP_MACHINE_TICKS, LONGEST_WINDOW_NS},
    {"Runnable threads", XP_UNIT_NONE, .quantity = XP_RUNNABLE_THREADS},
    {"Process memory", XP_UNIT_BYTES, .quantity = XP_PROCESS_MEMORY},
    {"Machine memory", XP_UNIT_BYTES, .quantity = XP_MACHINE_MEMORY},
    {"Process disk read", XP_UNIT_BYTES_PER_SECOND, XP_PROCESS_DISK_READ, XP_TIME_NS, MS(1)},
    {"Process disk write", XP_UNIT_BYTES_PER_SECOND, XP_PROCESS_DISK_WRITTEN, XP_TIME_NS, MS(1)},
    {"Machine disk read", XP_UNIT_BYTES_PER_SECOND, XP_MACHINE_DISK_READ, XP_TIME_NS, MS(1)},
    {"Machine disk write", XP_UNIT_BYTES_PER_SECOND, XP_MACHINE_DISK_WRITTEN, XP_TIME_NS, MS(1)},
    {"Network receive", XP_UNIT_BYTES_PER_SECOND, XP_NETWORK_RECEIVED, XP_TIME_NS, MS(1)},
    {"Network send", XP_UNIT_BYTES_PER_SECOND, XP_NETWORK_SENT, XP_TIME_NS, MS(1)},
};

typedef struct {
    const xp_system_reading *first, *last;
    int64_t start_ns;
    xp_samples *samples;
    bool goes_on; /* from `last` */
} sampling;

static bool add_sample(const sampling *job, const counter *self, const xp_system_reading *at, double value) {
    return xp_vec_push(job->samples,
                       (xp_counter_value){self->name, self->unit, at->of[XP_TIME_NS] - job->start_ns, value});
}

static bool add_levels(const sampling *job, const counter *self) {
    for (const xp_system_reading *at = job->first; at < job->last + !job->goes_on; at++)
        if (at->of[self->quantity] >= 0 && !add_sample(job, self, at, (double)at->of[self->quantity])) return false;
    return true;
}

static int64_t growth(const xp_system_reading *from, const xp_system_reading *to, xp_quantity quantity) {
    return from->of[quantity] < 0 || to->of[quantity] < 0 ? -1 : to->of[quantity] - from->of[quantity];
}

/* A sample holds until the next one, so a window's rate stands at its start, and the last stands again at its end. */
static bool add_rates(const sampling *job, const counter *self) {
    double scale = self->unit == XP_UNIT_PERCENT ? 100 : XP_NS_PER_S;
    for (const xp_system_reading *from = job->first, *to = from + 1; to <= job->last; to++) {
        bool leaves_a_sliver = to < job->last && growth(to, job->last, XP_TIME_NS) < self->shortest_ns;
        if (leaves_a_sliver || growth(from, to, XP_TIME_NS) < self->shortest_ns) continue;
        int64_t amount = growth(from, to, self->quantity), per = growth(from, to, self->per);
        if (amount >= 0 && per > 0) { /* a total falls when, say, a network interface goes away */
            double rate = scale * (double)amount / (double)per;
            bool is_last = to == job->last && !job->goes_on;
            if (!add_sample(job, self, from, rate)) return false;
            if (is_last && !add_sample(job, self, to, rate)) return false;
        }
        from = to;
    }
    return true;
}

static bool add_counters(const sampling *job) {
    for (const counter *self = counters; self < counters + XP_COUNT(counters); self++)
        if (!(self->shortest_ns ? add_rates : add_levels)(job, self)) return false;
    return true;
}

bool xp_series_samples(const xp_series *series, int64_t start_ns, xp_samples *samples) {
    return !series->count ||
           add_counters(&(sampling){series->readings, &series->readings[series->count - 1], start_ns, samples, false});
}

/* Both what is taken and what is left are long enough for every counter's window. */
bool xp_series_take(xp_series *series, int64_t start_ns, xp_samples *samples) {
    if (!series->count) return true;
    const xp_system_reading *first = series->readings, *last = first + series->count - 1, *cut = last;
    while (cut > first && growth(cut, last, XP_TIME_NS) < LONGEST_WINDOW_NS) cut--;
    if (growth(first, cut, XP_TIME_NS) < LONGEST_WINDOW_NS) return true;
    bool ok = add_counters(&(sampling){first, cut, start_ns, samples, true});
    series->count -= (size_t)(cut - first);
    memmove(series->readings, cut, series->count * sizeof *cut);
    return ok;
}
