#include "analysis/steps/typical_steps.h"

#include "analysis/steps/windows.h"

enum { MAX_EVENTS = 1 << 20, AMPLE_EVENTS = 1 << 18, AMPLE_STEPS = 20 };

static int64_t length_of(xp_span span) { return span.end - span.start; }

bool xp_is_crowded(const xp_run *run, uint32_t host, xp_span window, uint32_t steps) {
    size_t count = 0;
    for (size_t i = 0; i < run->tracks.count; i++) {
        const xp_events *events = &run->tracks.items[i]->events;
        if (run->tracks.items[i]->host == host)
            count += xp_events_from(events, window.end) - xp_events_from(events, window.start);
    }
    return count > (steps > AMPLE_STEPS ? AMPLE_EVENTS : MAX_EVENTS);
}

bool xp_starts_cold(const xp_run *run, uint32_t host, int64_t *median) {
    int64_t lengths[101];
    const xp_step *steps = &run->steps.items[run->hosts.items[host].first_step];
    size_t count = XP_MIN(run->hosts.items[host].step_count, XP_COUNT(lengths));
    if (count < 3) return false;
    for (size_t i = 0; i < count; i++) lengths[i] = length_of(steps[i].span);
    qsort(lengths, count, sizeof *lengths, xp_compare_i64);
    *median = (lengths[(count - 1) / 2] + lengths[count / 2]) / 2;
    return *median > 0 && length_of(steps->span) / 3 >= *median;
}

/* A pause that dwarfs both its steps and the pause before it is validation, a checkpoint or another capture. */
static bool follows_break(const xp_step *step, uint32_t steps_before, uint32_t steps_after) {
    enum { DWARFS = 10 };
    int64_t pause = step->span.start - step[-1].span.end, usual = length_of(step->span);
    if (steps_before > 1) usual += XP_MAX(step[-1].span.start - step[-2].span.end, 0);
    else if (steps_after) usual += XP_MAX(step[1].span.start - step->span.end, 0);
    return pause / DWARFS > usual;
}

static xp_span window_of(const xp_run *run, xp_step_range range) {
    const xp_step *steps = &run->steps.items[range.first];
    return (xp_span){steps->span.start, steps[range.count - 1].span.end};
}

static void thin_out(const xp_run *run, uint32_t host, xp_step_range *range) {
    while (range->count > 1 && xp_is_crowded(run, host, window_of(run, *range), range->count)) {
        uint32_t dropped = (range->count + 3) / 4;
        range->first += dropped;
        range->count -= dropped;
    }
    range->window = window_of(run, *range);
    for (; length_of(range->window) > 1 && xp_is_crowded(run, host, range->window, 1); range->is_partial = true)
        range->window.end -= length_of(range->window) / 2;
}

bool xp_find_typical_steps(const xp_run *run, const xp_selection *selection, uint32_t host, xp_step_range *out) {
    uint32_t first = run->hosts.items[host].first_step, end = first + run->hosts.items[host].step_count;
    bool *unrecorded = xp_steps_outside_windows(run, host);
    if (!unrecorded) return false;
    bool skips_first = !selection->steps && xp_starts_cold(run, host, &(int64_t){0});
    xp_step_range series = *out = (xp_step_range){0};
    for (uint32_t i = first + skips_first; i < end; i++) {
        const xp_step *step = &run->steps.items[i];
        bool counts = xp_selects_step(selection, i) && !unrecorded[i - first] && length_of(step->span) > 0;
        if (!counts || !series.count || follows_break(step, series.count, end - i - 1))
            series = (xp_step_range){.first = i};
        series.count += counts;
        if (series.count > out->count) *out = series;
    }
    free(unrecorded);
    if (out->count) thin_out(run, host, out);
    return true;
}
