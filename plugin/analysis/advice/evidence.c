/* Weighing a change, and putting the result in words. */
#include "analysis/advice/rule.h"
#include "analysis/units.h"

#include <math.h>

static bool is_shortened(const xp_advice_context *self, const xp_change *change, const xp_path_piece *piece) {
    if (change->removed_causes >> piece->cause & 1) return true;
    return !piece->is_delay && change->time_factor && change->time_factor(change, &self->graph, piece->node) < 1;
}

/* `times` has room for each symbol, and then for no symbol. */
static xp_span measure_share(const xp_advice_context *self, const xp_change *change, double *times,
                             xp_path_share *share) {
    const xp_run *run = self->run;
    size_t largest = run->symbols.count;
    uint32_t last_step = XP_NO_STEP;
    xp_span stretch = {0}, longest = {0};
    for (const xp_path_piece *piece = self->path.items; piece < self->path.items + self->path.count; piece++) {
        if (!is_shortened(self, change, piece)) continue;
        size_t symbol = XP_MIN(piece->node->symbol, run->symbols.count);
        uint32_t step = xp_step_at(run, self->host, piece->span.start);
        share->time += (double)(piece->span.end - piece->span.start);
        times[symbol] += (double)(piece->span.end - piece->span.start);
        if (times[symbol] > times[largest]) largest = symbol;
        if (step != XP_NO_STEP && step != last_step) {
            share->steps++;
            last_step = step;
        }
        stretch = (xp_span){stretch.end == piece->span.start ? stretch.start : piece->span.start, piece->span.end};
        if (stretch.end - stretch.start > longest.end - longest.start) longest = stretch;
    }
    if (largest < run->symbols.count)
        share->largest = xp_dag_name(&self->graph, &(xp_dag_node){.symbol = (uint32_t)largest});
    share->percent = 100 * share->time / (double)(self->graph.window.end - self->graph.window.start);
    share->time /= xp_steps_covered(run, self->steps);
    return longest;
}

bool xp_try_change(const xp_advice_context *self, xp_change change, double min_percent, xp_finding *out,
                   xp_path_share *share) {
    double *times = calloc(self->run->symbols.count + 1, sizeof *times);
    change.context = self;
    *share = (xp_path_share){0};
    if (times) out->example = measure_share(self, &change, times, share);
    out->evidence.failed |= !times;
    free(times);
    if (!(share->time > 0) && !change.skips_wait) return false;
    out->saving_percent = 100 * (1 - xp_dag_replay(&self->graph, &change) / self->replayed);
    out->evidence.failed |= isnan(out->saving_percent);
    return out->saving_percent >= min_percent;
}

void xp_append_time(xp_buffer *out, const char *before, double picoseconds, const char *after) {
    xp_buffer_puts(out, before);
    xp_print_with_unit(out, "_us", xp_real(picoseconds / 1e6));
    xp_buffer_puts(out, after);
}

void xp_append_share(xp_buffer *out, const char *what, const xp_path_share *share) {
    xp_buffer_puts(out, what);
    xp_append_time(out, " takes ", share->time, " of each step's critical path");
    xp_buffer_printf(out, " (%.0f%%)", share->percent);
}

void xp_set_fix(const xp_advice_context *self, xp_finding *out, xp_fix fix) {
    xp_buffer_puts(&out->fix, xp_fix_wording(fix, self->run->framework));
}

double xp_mean_in_window(const xp_advice_context *self, const xp_counter *counter) {
    size_t first = xp_samples_from(counter, self->graph.window.start);
    size_t end = xp_samples_from(counter, self->graph.window.end);
    double sum = 0;
    if (self->run->tracks.items[counter->track]->host != self->host || first == end) return NAN;
    for (size_t i = first; i < end; i++) sum += counter->samples.items[i].value;
    return sum / (double)(end - first);
}
