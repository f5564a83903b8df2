#include "model/stretches.h"

#include "base/parallel.h"

typedef struct {
    xp_stretch *stretches;
    xp_stretch_job *job;
    void *context;
} loop;

size_t xp_stretch_count(const xp_run *run) {
    size_t count = 0;
    for (size_t t = 0; t < run->tracks.count; t++)
        count += (run->tracks.items[t]->events.count + XP_STRETCH_EVENTS - 1) / XP_STRETCH_EVENTS;
    return count;
}

static bool do_stretch(void *context, size_t index, unsigned worker, xp_error *err) {
    const loop *self = context;
    return self->job(self->context, self->stretches[index], worker, err);
}

bool xp_for_stretches(const xp_run *run, xp_stretch_job *job, void *context, xp_error *err) {
    loop self = {calloc(xp_stretch_count(run) + 1, sizeof *self.stretches), job, context};
    if (!self.stretches) return xp_fail_memory(err);
    size_t count = 0;
    for (size_t t = 0; t < run->tracks.count; t++) {
        xp_track *track = run->tracks.items[t];
        for (uint32_t first = 0; first < track->events.count; first += XP_STRETCH_EVENTS, count++)
            self.stretches[count] =
                (xp_stretch){track, first, XP_MIN(first + XP_STRETCH_EVENTS, track->events.count), count};
    }
    bool ok = xp_parallel(count, do_stretch, &self, err);
    free(self.stretches);
    return ok;
}
