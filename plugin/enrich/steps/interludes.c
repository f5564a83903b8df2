/* The recorded time that no step holds, named for what ran in it. */
#include "enrich/steps/finder.h"
#include "model/flows.h"
#include "model/stacks.h"

typedef struct {
    int64_t named[XP_PHASE_COUNT]; /* the time of the longest event that is named for each */
    size_t passes, products;       /* fetches and calls of a step's function; matrix products */
    bool trains;
    int64_t longest;
    uint32_t event;
    const char *sampled_line; /* that most samples are at */
} contents;

static void survey_thread(contents *found, const xp_run *run, const xp_track *thread, xp_span span) {
    const xp_events *events = &thread->events;
    int64_t fetch_end = 0;
    /* The step before takes its usual gap, and so may reach into the range that names what follows. */
    for (uint32_t i = xp_events_from(events, span.start) - 1; i != XP_NONE; i = xp_event_enclosing(events, i)) {
        const xp_symbol *symbol = xp_symbol_at(run, events, i);
        int64_t inside = xp_span_overlap(xp_event_span(events, i), span);
        if (symbol->loop_role == XP_RUNS_ASIDE && 2 * inside > events->duration[i])
            found->named[symbol->phase] = XP_MAX(found->named[symbol->phase], inside);
    }
    for (uint32_t i = xp_events_from(events, span.start); i < events->count && events->start[i] < span.end; i++) {
        const xp_symbol *symbol = xp_symbol_at(run, events, i);
        if (symbol->loop_role == XP_RUNS_ASIDE)
            found->named[symbol->phase] = XP_MAX(found->named[symbol->phase], events->duration[i]);
        found->trains |= (symbol->signs & XP_SIGN_OF_BACKWARD) != 0;
        found->passes += symbol->loop_role == XP_CALLS_STEP ||
                         (symbol->kind == XP_KIND_INPUT && thread->marks_steps && events->start[i] >= fetch_end);
        if (symbol->kind == XP_KIND_INPUT) fetch_end = XP_MAX(fetch_end, xp_event_end(events, i));
        found->products += (symbol->signs & XP_SIGN_OF_PRODUCT) != 0;
        if (!thread->marks_steps || xp_event_end(events, i) > span.end || events->duration[i] <= found->longest)
            continue;
        found->longest = events->duration[i];
        found->event = thread->first_event + i;
    }
}

/* The line is found by a running vote, which a line with over half of the time always wins. */
static void survey_samples(contents *found, const xp_run *run, const xp_events *samples, xp_span span) {
    int64_t times[XP_PHASE_COUNT] = {0}, lead = 0;
    for (uint32_t i = xp_events_from(samples, span.start); i < samples->count && samples->start[i] <= span.end; i++) {
        const xp_symbol *sample = xp_symbol_at(run, samples, i);
        int64_t time = xp_span_overlap(xp_sample_span(run, samples, i), span);
        times[sample->doings & XP_STACK_PROFILES    ? XP_PHASE_PROFILER
              : sample->doings & XP_STACK_SAVES     ? XP_PHASE_CHECKPOINT
              : sample->doings & XP_STACK_VALIDATES ? XP_PHASE_VALIDATION
                                                    : XP_PHASE_BETWEEN_STEPS] += time;
        const char *line = xp_innermost_frame(sample->user_stack);
        if (!line) continue;
        lead += found->sampled_line && !strcmp(line, found->sampled_line) ? time : -time;
        if (lead < 0) found->sampled_line = line;
        lead = llabs(lead);
    }
    for (xp_phase phase = 0; phase < XP_PHASE_COUNT; phase++)
        found->named[phase] = XP_MAX(found->named[phase], times[phase]);
}

static xp_phase phase_of(const contents *found, xp_span span, xp_phase otherwise, bool is_training) {
    enum { NOTICEABLE = 4, FEW = 2 };
    int64_t bar = xp_span_length(span) / NOTICEABLE;
    bool is_inside = otherwise == XP_PHASE_BETWEEN_STEPS;
    if (is_inside && found->named[XP_PHASE_PROFILER] > 2 * bar) return XP_PHASE_PROFILER;
    if (otherwise == XP_PHASE_START_UP) return otherwise;
    if (found->named[XP_PHASE_CHECKPOINT] > XP_MAX(bar, found->named[XP_PHASE_VALIDATION])) return XP_PHASE_CHECKPOINT;
    if (found->named[XP_PHASE_VALIDATION] > bar) return XP_PHASE_VALIDATION;
    if (otherwise == XP_PHASE_PROFILER) return otherwise;
    if (found->trains) return is_inside ? otherwise : XP_PHASE_CUT;
    /* At an epoch's end a loop fetches once in vain; and after the last step, the recording may cut a forward pass. */
    bool runs_model =
        is_inside ? found->passes > FEW || found->products >= FEW : found->passes > FEW && found->products;
    if (is_training && runs_model) return XP_PHASE_VALIDATION;
    return is_inside && found->named[XP_PHASE_EPOCH_END] ? XP_PHASE_EPOCH_END : otherwise;
}

static bool add_interlude(const xp_finder *self, const xp_events *samples, xp_span span, xp_phase otherwise,
                          bool is_training) {
    if (span.start >= span.end) return true;
    contents found = {.event = XP_NONE};
    for (size_t t = 0; t < self->tracks.count; t++)
        if (self->tracks.items[t]->device == XP_NONE) survey_thread(&found, self->run, self->tracks.items[t], span);
    if (samples) survey_samples(&found, self->run, samples, span);
    xp_interlude interlude = {span, (uint8_t)phase_of(&found, span, otherwise, is_training),
                              found.sampled_line ? found.sampled_line : xp_source_around(self->run, found.event)};
    if (interlude.phase == XP_PHASE_PROFILER) interlude.source = NULL;
    return xp_vec_push(&self->host->loop.interludes, interlude);
}

bool xp_find_interludes(xp_finder *self) {
    const xp_loop *loop = &self->host->loop;
    const xp_events *samples = xp_samples_of_loop(self->run, self->host_id);
    size_t next = 0;
    for (size_t w = 0; self->host->step_count && w < loop->windows.count; w++) {
        const xp_step *steps = xp_found_steps(self);
        xp_span rest = loop->windows.items[w];
        xp_phase phase = XP_PHASE_START_UP;
        bool is_training = false;
        for (; next < self->host->step_count && steps[next].span.start <= rest.end; next++) {
            bool turns_window = phase != XP_PHASE_START_UP && steps[next].lacks_ops != steps[next - 1].lacks_ops;
            if (turns_window && samples) phase = XP_PHASE_PROFILER;
            if (!add_interlude(self, samples, (xp_span){rest.start, steps[next].span.start}, phase, is_training))
                return false;
            rest.start = XP_MAX(rest.start, steps[next].span.end);
            phase = XP_PHASE_BETWEEN_STEPS;
            is_training = steps[next].phase == XP_PHASE_TRAIN;
        }
        if (!add_interlude(self, samples, rest, XP_PHASE_SHUTDOWN, is_training)) return false;
    }
    return true;
}
