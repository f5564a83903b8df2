/* The scanner: events from the wire straight into columns, a chunk at a time on each core. */
#include "base/load_progress.h"
#include "base/parallel.h"
#include "import/xspace/reader.h"

typedef struct {
    const xspace_line *line;
    const xspace_chunk *chunk;
} task;

typedef struct {
    xp_map ids; /* by key */
    XP_VEC(xspace_class) all;
} class_list;

/* What one worker keeps to itself, so that it takes the lock only for a new name, a rare event or a chunk's end. */
typedef struct {
    _Alignas(64) xp_window window;
    class_list classes, *shared_classes; /* the second, under the lock, has those of all workers */
    xp_note_list notes;
    XP_VEC(xspace_execution) executions, dispatches, runs;
    xspace_allocations allocations;
    int64_t damaged, unnamed, mistimed, summed;
    xp_tally *secrets;
} worker_state;

typedef struct {
    xspace_reader *reader;
    XP_VEC(task) tasks;
    class_list classes;
    worker_state workers[XP_MAX_WORKERS];
} decoder;

/* Writers put a stat's id first, so one with no role is passed over unread, unless it may be a secret. */
static inline void lift_stat(xspace_stats *stats, xp_wire stat, xp_tally *secrets) {
    xspace_role role;
    if (xp_wire_size(stat) > 2 && stat.at[0] == XP_TAG(XStat_metadata_id, VARINT) && stat.at[1] < 0x80) {
        role = xspace_stat_role(stats->names, stat.at[1]);
        if (role <= XSPACE_SECRET) {
            if (role || stat.at[2] == XSPACE_STRING) xspace_tally_stat(stats->names, stat, secrets);
            return;
        }
        stat.at += 2;
        if (!xp_wire_next(&stat, &stats->values[role])) return;
    } else {
        xp_field value;
        role = xspace_stat_role(stats->names, xspace_stat_parse(stat, &value));
        if (role <= XSPACE_SECRET) {
            if (role || value.tag == XSPACE_STRING) xspace_tally_stat(stats->names, stat, secrets);
            return;
        }
        stats->values[role] = value;
    }
    stats->present |= XSPACE_BIT(role);
}

/* Left to itself, the compiler calls the wire's readers for each field. */
__attribute__((flatten)) static bool parse_event(xp_wire message, xspace_event *event, xp_tally *secrets) {
    event->metadata_id = event->occurrences = event->stats.present = 0;
    event->offset = event->duration = 0;
    event->summed = false;
    for (xp_field f; xp_wire_next(&message, &f);) {
        switch (f.tag) {
        case XP_TAG(XEvent_metadata_id, VARINT): event->metadata_id = f.value; break;
        case XP_TAG(XEvent_offset_ps, VARINT): event->offset = (int64_t)f.value; break;
        case XP_TAG(XEvent_duration_ps, VARINT): event->duration = (int64_t)f.value; break;
        case XSPACE_EVENT_STAT: lift_stat(&event->stats, f.bytes, secrets); break;
        case XP_TAG(XEvent_num_occurrences, VARINT): event->occurrences = f.value, event->summed = true; break;
        default: break;
        }
    }
    return xp_wire_done(message);
}

static inline bool find_class(const class_list *known, uint64_t key, xspace_class *out) {
    uint32_t index = xp_map_get(&known->ids, key);
    if (index != XP_NONE) *out = known->all.items[index];
    return index != XP_NONE;
}

static bool keep_class(class_list *known, uint64_t key, xspace_class class, xp_error *err) {
    return (xp_vec_push(&known->all, class) && xp_map_put(&known->ids, key, (uint32_t)known->all.count - 1)) ||
           xp_fail_memory(err);
}

static void free_classes(class_list *known) {
    free(known->all.items);
    xp_map_free(&known->ids);
}

static bool class_of(xspace_reader *reader, worker_state *own, const xspace_line *line, const xspace_event *event,
                     xspace_class *out, xp_error *err) {
    uint64_t key = xspace_class_key(line, event);
    if (find_class(&own->classes, key, out)) return true;
    xspace_lock(reader);
    bool ok = find_class(own->shared_classes, key, out) ||
              (xspace_classify(reader, line, event, out, err) && keep_class(own->shared_classes, key, *out, err));
    pthread_mutex_unlock(&reader->lock);
    return ok && keep_class(&own->classes, key, *out, err);
}

static bool in_range(int64_t time) { return time >= -XP_TIME_LIMIT && time <= XP_TIME_LIMIT; }

static xp_span span_of(const xspace_line *line, const xspace_event *event, worker_state *own) {
    bool starts = in_range(line->start) && in_range(event->offset) && in_range(line->start + event->offset);
    int64_t start = starts ? line->start + event->offset : 0;
    bool ends = starts && event->duration >= 0 && event->duration <= XP_TIME_LIMIT - start;
    own->mistimed += !ends;
    own->summed += event->summed;
    return (xp_span){start, start + (ends ? event->duration : 0)};
}

static void set_device_times(xp_events *events, uint32_t index, const xspace_stats *stats) {
    int64_t start = xspace_integer(stats, XSPACE_DEVICE_OFFSET),
            duration = xspace_integer(stats, XSPACE_DEVICE_DURATION);
    bool given = in_range(start) && duration >= 0 && in_range(duration);
    events->device_start[index] = given ? start : events->start[index];
    events->device_duration[index] = given ? duration : events->duration[index];
}

/* XLA's ops on a CPU name the execution that they are part of. Its id has 32 bits, sign-extended or not. */
static bool note_run(const xspace_reader *reader, worker_state *own, xp_track *track, const xspace_stats *stats,
                     uint32_t index) {
    uint64_t run = (uint32_t)stats->values[XSPACE_RUN_ID].value,
             key = xspace_key(reader, (uint64_t)XSPACE_RUN_KEYS, run);
    if (!xspace_has(stats, XSPACE_HLO_OP))
        return !xspace_has(stats, XSPACE_PRODUCER) || xp_vec_push(&own->notes, (xp_note){key, index, XP_NOTE_CAUSE});
    const xspace_execution *last = own->runs.count ? xp_vec_last(&own->runs) : NULL;
    bool is_listed = last && last->call == run && track->events.start[last->index] <= track->events.start[index];
    return xp_vec_push(&own->notes, (xp_note){key, index, XP_NOTE_EFFECT}) &&
           (is_listed || xp_vec_push(&own->runs, (xspace_execution){track, index, run}));
}

static bool note_links(const xspace_reader *reader, worker_state *own, const xspace_line *line,
                       const xspace_stats *stats, uint32_t index) {
    const xp_field *values = stats->values;
    xp_note notes[4];
    size_t count = 0;
    if (xspace_has(stats, XSPACE_PRODUCER) && xspace_has(stats, XSPACE_PRODUCER_TYPE))
        notes[count++] =
            (xp_note){xspace_key(reader, values[XSPACE_PRODUCER_TYPE].value, values[XSPACE_PRODUCER].value), index,
                      XP_NOTE_CAUSE};
    if (xspace_has(stats, XSPACE_CONSUMER) && xspace_has(stats, XSPACE_CONSUMER_TYPE))
        notes[count++] =
            (xp_note){xspace_key(reader, values[XSPACE_CONSUMER_TYPE].value, values[XSPACE_CONSUMER].value), index,
                      XP_NOTE_EFFECT};
    if (xspace_has(stats, XSPACE_CORRELATION) && line->role != XSPACE_SUMMARY)
        notes[count++] =
            (xp_note){xspace_key(reader, (uint64_t)XSPACE_CORRELATION_KEYS, values[XSPACE_CORRELATION].value), index,
                      line->role == XSPACE_THREAD ? XP_NOTE_CAUSE : XP_NOTE_EFFECT};
    if (xspace_has(stats, XSPACE_GROUP))
        notes[count++] = (xp_note){xspace_key(reader, (uint64_t)XSPACE_GROUP_KEYS, values[XSPACE_GROUP].value), index,
                                   XP_NOTE_MEMBER};
    for (size_t i = 0; i < count; i++)
        if (!xp_vec_push(&own->notes, notes[i])) return false;
    return !xspace_has(stats, XSPACE_RUN_ID) || reader->has_devices || note_run(reader, own, line->track, stats, index);
}

static bool do_duty(xspace_reader *reader, worker_state *own, const xspace_line *line, const xspace_event *event,
                    xspace_duty duty, uint32_t index) {
    const xp_events *events = &line->track->events;
    uint64_t call = (uint64_t)xspace_integer(&event->stats, XSPACE_ID);
    if (duty == XSPACE_EXECUTION) return xp_vec_push(&own->executions, (xspace_execution){line->track, index, call});
    if (duty == XSPACE_DISPATCH) return xp_vec_push(&own->dispatches, (xspace_execution){line->track, index, call});
    if (duty == XSPACE_ALLOCATION || duty == XSPACE_FREE)
        return xspace_note_allocation(reader, &own->allocations, &event->stats, duty == XSPACE_FREE,
                                      events->start[index], events->origin[index].source);
    xspace_lock(reader);
    bool ok = duty == XSPACE_MARKER ? xspace_add_marker(reader, line, event, index)
                                    : xp_map_put(&reader->pipeline_calls, call, 0);
    pthread_mutex_unlock(&reader->lock);
    return ok;
}

static bool take_samples(xspace_reader *reader, const xspace_line *line, xp_wire message, uint32_t index) {
    xp_events *events = &line->track->events;
    xspace_lock(reader);
    bool is_use = line->role == XSPACE_UNIT_USES;
    bool ok = is_use ? xspace_add_uses(reader, line, message, index)
                     : xspace_add_samples(reader, line, message, events->symbol[index], events->start[index]);
    pthread_mutex_unlock(&reader->lock);
    if (is_use || !events->duration[index]) events->symbol[index] = XP_DROPPED;
    return ok;
}

static inline bool decode_event(xspace_reader *reader, worker_state *own, const xspace_line *line, xp_wire message,
                                uint32_t index, xp_error *err) {
    static const uint64_t link_stats = XSPACE_BIT(XSPACE_PRODUCER) | XSPACE_BIT(XSPACE_CONSUMER) |
                                       XSPACE_BIT(XSPACE_CORRELATION) | XSPACE_BIT(XSPACE_GROUP) |
                                       XSPACE_BIT(XSPACE_RUN_ID);
    xp_events *events = &line->track->events;
    xspace_event event;
    event.stats.names = &line->plane->stat_names;
    events->symbol[index] = XP_DROPPED;
    if (!parse_event(message, &event, own->secrets)) {
        own->damaged++;
        return true;
    }
    xspace_class class;
    if (!class_of(reader, own, line, &event, &class, err)) return false;
    if (class.symbol == XP_DROPPED) {
        own->unnamed += line->plane->incomplete; /* else on purpose */
        return true;
    }

    xp_span span = span_of(line, &event, own);
    events->start[index] = span.start;
    events->duration[index] = span.end - span.start;
    events->symbol[index] = class.symbol;
    if (events->device_duration) set_device_times(events, index, &event.stats);
    xspace_metadata metadata;
    if (class.inherits && xspace_metadata_find(line->plane, event.metadata_id, &metadata))
        xspace_stats_inherit(&event.stats, metadata.stats, XSPACE_METADATA_STAT);
    bool ok = !(event.stats.present & link_stats) || note_links(reader, own, line, &event.stats, index);
    if (ok && class.duty != XSPACE_PLAIN) ok = do_duty(reader, own, line, &event, class.duty, index);
    if (ok && (line->role == XSPACE_COUNTERS || line->role == XSPACE_UNIT_USES))
        ok = take_samples(reader, line, message, index);
    return ok || xp_fail_memory(err);
}

static bool hand_over(xspace_reader *reader, worker_state *own, xp_track *track) {
    xspace_lock(reader);
    bool ok = xp_vec_take(&track->notes->notes, &own->notes) && xp_vec_take(&reader->executions, &own->executions) &&
              xp_vec_take(&reader->dispatches, &own->dispatches) && xp_vec_take(&reader->runs, &own->runs) &&
              xspace_add_allocations(reader, &own->allocations);
    pthread_mutex_unlock(&reader->lock);
    return ok;
}

static bool decode_chunk(void *context, size_t task_index, unsigned worker, xp_error *err) {
    decoder *self = context;
    worker_state *own = &self->workers[worker];
    const xspace_line *line = self->tasks.items[task_index].line;
    const xspace_chunk *chunk = self->tasks.items[task_index].chunk;
    if (!own->secrets) own->secrets = calloc(1, sizeof *own->secrets);
    if (!own->secrets) return xp_fail_memory(err);
    const uint8_t *bytes = xp_window_at(&own->window, chunk->extent.offset, chunk->extent.size, err);
    if (!bytes) return false;
    xp_wire fields = xp_wire_of(bytes, chunk->extent.size);
    for (uint32_t index = line->first + chunk->first, end = index + chunk->count; index < end;) {
        uint64_t source = chunk->extent.offset + (uint64_t)(fields.at - bytes);
        xp_field f;
        if (!xp_wire_next(&fields, &f)) return xp_fail(err, XP_IO, "changed while it was being read; open it again");
        if (f.tag != XSPACE_LINE_EVENT) continue;
        line->track->events.origin[index] = (xp_origin){source, XP_NO_STEP};
        if (!decode_event(self->reader, own, line, f.bytes, index++, err)) return false;
    }
    xp_loading_advance(chunk->extent.size);
    return hand_over(self->reader, own, line->track) || xp_fail_memory(err);
}

static bool list_tasks(decoder *self) {
    const xspace_layout *layout = self->reader->layout;
    for (size_t p = 0; p < layout->planes.count; p++)
        for (size_t l = 0; l < layout->planes.items[p].lines.count; l++) {
            const xspace_line *line = &layout->planes.items[p].lines.items[l];
            for (size_t i = 0; i < line->chunks.count; i++)
                if (!xp_vec_push(&self->tasks, (task){line, &line->chunks.items[i]})) return false;
        }
    return true;
}

bool xspace_decode_events(xspace_reader *reader, xp_error *err) {
    decoder self = {.reader = reader};
    for (size_t i = 0; i < XP_MAX_WORKERS; i++)
        self.workers[i] = (worker_state){{.input = &reader->layout->input}, .shared_classes = &self.classes};
    xp_loading_begin_stage("decoding events", reader->layout->input.size);
    bool ok = list_tasks(&self) ? xp_parallel(self.tasks.count, decode_chunk, &self, err) : xp_fail_memory(err);
    for (worker_state *own = self.workers; own < self.workers + XP_MAX_WORKERS; own++) {
        reader->damaged_events += own->damaged;
        reader->unnamed_events += own->unnamed;
        reader->mistimed_events += own->mistimed;
        reader->summed_events += own->summed;
        if (own->secrets) reader->secrets.count += own->secrets->count;
        free(own->secrets);
        free(own->window.bytes);
        free(own->notes.items);
        free(own->executions.items);
        free(own->dispatches.items);
        free(own->runs.items);
        xspace_allocations_free(&own->allocations);
        free_classes(&own->classes);
    }
    reader->run->hidden_count += reader->secrets.count;
    free_classes(&self.classes);
    free(self.tasks.items);
    return ok;
}
