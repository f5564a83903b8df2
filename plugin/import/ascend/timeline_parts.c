/* msprof cuts a timeline into a file for each iteration, or by size. This makes them one again, so that a stream
 * is one track. Events find their arguments as if the files lay end to end. */
#include "import/ascend/reader.h"

typedef struct {
    xp_file file;
    uint64_t base; /* of its events' sources */
} piece;

typedef XP_VEC(piece) pieces;

static bool read_args(void *reader, const xp_track *track, uint64_t source, xp_arg_visitor *visit, void *context,
                      xp_error *err) {
    const piece *home = xp_vec_last((const pieces *)reader);
    while (home->base > source) home--;
    return home->file.read_args(home->file.reader, track, source - home->base, visit, context, err);
}

static void close_pieces(void *reader) {
    pieces *self = reader;
    for (size_t i = 0; i < self->count; i++) self->items[i].file.close(self->items[i].file.reader);
    free(self->items);
    free(self);
}

/* One more than the file's largest source. */
static uint64_t extent_of(const xp_run *run, uint32_t file) {
    uint64_t extent = 0;
    for (size_t t = 0; t < run->tracks.count; t++) {
        const xp_track *track = run->tracks.items[t];
        for (uint32_t i = 0; track->file == file && i < track->events.count; i++)
            extent = XP_MAX(extent, (uint64_t)track->events.origin[i].source + 1);
    }
    return extent;
}

static xp_track *twin_of(const xp_run *run, const xp_track *track, uint32_t file) {
    for (size_t t = 0; t < track->id; t++) {
        xp_track *other = run->tracks.items[t];
        if (other->file == file && other->device == track->device && other->process == track->process &&
            other->name == track->name && other->number == track->number)
            return other;
    }
    return NULL;
}

static bool move_events(xp_track *from, xp_track *to) {
    xp_events *events = &from->events;
    xp_track_notes *notes = from->notes;
    for (size_t i = 0; i < notes->notes.count; i++) notes->notes.items[i].index += to->events.count;
    for (size_t i = 0; i < notes->markers.count; i++) notes->markers.items[i].index += to->events.count;
    bool ok = xp_vec_take(&to->notes->notes, &notes->notes);
    if (ok) ok = xp_vec_take(&to->notes->markers, &notes->markers);
    for (uint32_t i = 0; ok && i < events->count; i++)
        ok = xp_events_append(&to->events, xp_event_span(events, i), events->symbol[i], events->origin[i].source);
    xp_events_free(events);
    *events = (xp_events){0};
    return ok;
}

static bool move_counters(xp_run *run, const xp_track *from, const xp_track *to) {
    for (size_t i = run->counters.count; i--;) {
        xp_counter *counter = &run->counters.items[i], *twin = run->counters.items;
        if (counter->track != from->id) continue;
        counter->track = to->id;
        while (twin->track != to->id || twin->name != counter->name) twin++;
        if (twin == counter) continue;
        if (!xp_vec_take(&twin->samples, &counter->samples)) return false;
        free(counter->samples.items);
        memmove(counter, counter + 1, (--run->counters.count - i) * sizeof *counter);
    }
    return true;
}

static bool move_tracks(xp_run *run, uint32_t from, uint32_t to, uint64_t base) {
    for (size_t t = 0; t < run->tracks.count; t++) {
        xp_track *track = run->tracks.items[t];
        if (track->file != from) continue;
        for (uint32_t i = 0; i < track->events.count; i++) track->events.origin[i].source += base;
        xp_track *twin = twin_of(run, track, to);
        track->file = to;
        if (twin && !(move_events(track, twin) && move_counters(run, track, twin))) return false;
    }
    return true;
}

/* The first file comes to own the readers of all. One with another time 0, or past 40 bits of source, stays apart. */
bool ascend_merge_timelines(const ascend_reader *reader) {
    xp_run *run = reader->run;
    if (run->files.count < reader->first_file + 2) return true;
    xp_file *first = &run->files.items[reader->first_file];
    pieces *all = calloc(1, sizeof *all);
    if (!all || !xp_vec_push(all, (piece){*first, 0})) {
        free(all);
        return false;
    }
    first->reader = all;
    first->read_args = read_args;
    first->close = close_pieces;
    uint64_t base = extent_of(run, reader->first_file);
    for (uint32_t id = reader->first_file + 1; id < run->files.count; id++) {
        xp_file *file = &run->files.items[id];
        uint64_t extent = extent_of(run, id);
        if (file->epoch_ns != first->epoch_ns || (base + extent) >> 40) continue;
        if (!xp_vec_push(all, (piece){*file, base})) return false;
        *file = (xp_file){file->name, file->epoch_ns, .reader = NULL};
        if (!move_tracks(run, id, reader->first_file, base)) return false;
        base += extent;
    }
    return true;
}
