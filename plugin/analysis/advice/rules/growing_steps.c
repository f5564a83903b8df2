/* Steps that get longer as the job goes on. */
#include "analysis/advice/rule.h"

enum { PARTS = 4, MIN_TURNS = 5 };

/* A busy machine only adds time, so a part's shortest turn says most about its work. */
static int64_t shortest_in(const xp_loop_samples *loop, size_t part) {
    int64_t shortest = INT64_MAX;
    for (size_t i = loop->turns.count * part / PARTS; i < loop->turns.count * (part + 1) / PARTS; i++)
        shortest = XP_MIN(shortest, loop->turns.items[i]->turn_length);
    return shortest;
}

static bool finds(const xp_advice_context *self, xp_finding *out) {
    if (self->loop->turns.count < (size_t)PARTS * MIN_TURNS) return false;
    double lengths[PARTS];
    for (size_t part = 0; part < PARTS; part++) {
        lengths[part] = (double)shortest_in(self->loop, part);
        if (part && lengths[part] < 1.08 * lengths[part - 1]) return false;
    }
    xp_sampled found = xp_sum_samples(self->loop, (xp_sample_filter){0});
    if (lengths[PARTS - 1] < 1.5 * lengths[0] || !found.top || !found.top->line.line) return false;
    out->source = found.top->line;
    out->saving = xp_loop_percent(self->loop, found.line_time);
    xp_buffer_puts(&out->title, "The steps grow longer, and most of their time is at ");
    xp_append_place(&out->title, out->source);
    xp_append_time(&out->evidence, "The shortest takes ", lengths[0], " in the first quarter of the loop, and ");
    xp_append_time(&out->evidence, "", lengths[PARTS - 1], " in the last.");
    xp_buffer_puts(&out->fix, "Each step may go over all that came before. Carry the state from step to step, as a KV "
                              "cache, a recurrent state or a running total, and give it only what is new.");
    return true;
}

enum { MOST_PERCENT = 50 };

const xp_rule xp_rule_growing_steps = {"growing_steps", "recomputation",       "The steps grow longer",
                                       XP_NO_CHANGE,    XP_NO_CHANGE,          MOST_PERCENT,
                                       finds,           .is_last_resort = true};
