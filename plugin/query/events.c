/* The `events` and `args` tables. A cursor's `outer` is a track and its `inner` an event there. */
#include "query/source.h"

enum { ID, TRACK_ID, NAME, LABEL, KIND, START, DURATION, SELF, DEPTH, PARENT_ID, STEP, OP };
enum { BY_ID, BY_PARENT, BY_TRACK, BY_START };

static const xp_column event_columns[] = {
    [ID] = {"id", XP_INTEGER, "The event"},
    [TRACK_ID] = {"track_id", XP_INTEGER, "Its track"},
    [NAME] = {"name", XP_TEXT, "Its name in the file"},
    [LABEL] = {"label", XP_TEXT, "What the timeline shows"},
    [KIND] = {"kind", XP_TEXT, "What sort of work it is"},
    [START] = {"start_ps", XP_INTEGER, "When it began"},
    [DURATION] = {"duration_ps", XP_INTEGER, "Its length; 0 for an instant"},
    [SELF] = {"self_ps", XP_INTEGER, "The part of that which no child covers"},
    [DEPTH] = {"depth", XP_INTEGER, "How many ancestors it has"},
    [PARENT_ID] = {"parent_id", XP_INTEGER, "The nearest event on its track that encloses it"},
    [STEP] = {"step", XP_INTEGER, "The step that caused it, else the one during which it began"},
    [OP] = {"op", XP_TEXT, "The op that its time counts towards"},
    {0},
};

static const xp_column arg_columns[] = {
    {"event_id", XP_INTEGER, "The event"},
    {"key", XP_TEXT, "The argument's name"},
    {"value", XP_NULL, "A number or a text"},
    {0},
};

const xp_analysis xp_events_table = {"events", "Each slice and instant in the files", event_columns, .run = NULL, NULL};
const xp_analysis xp_args_table = {"args", "The events' arguments", arg_columns, .run = NULL, NULL};

/* Columns that the model does not keep, made for a track when a query first reads them. */
struct xp_track_cache {
    int64_t *self;
    uint32_t *depth;
};

void xp_query_session_free_tracks(xp_query_session *session) {
    for (size_t i = 0; session->tracks && i < session->run->tracks.count; i++) {
        free(session->tracks[i].self);
        free(session->tracks[i].depth);
    }
    free(session->tracks);
}

static uint32_t *depths_of(const xp_events *events) {
    uint32_t *depth = xp_column_alloc(events->count, sizeof *depth);
    for (uint32_t i = 0; depth && i < events->count; i++) {
        uint32_t parent = xp_event_parent(events, i);
        depth[i] = parent == XP_NONE ? 0 : depth[parent] + 1;
    }
    return depth;
}

static bool cached_cell(xp_query_session *session, xp_event_ref event, int column, xp_value *out) {
    if (!session->tracks && !(session->tracks = calloc(session->run->tracks.count, sizeof *session->tracks)))
        return xp_fail_memory(session->err);
    struct xp_track_cache *cache = &session->tracks[event.track->id];
    if (column == SELF && (cache->self || (cache->self = xp_events_self_times(&event.track->events, XP_ALL_TIME))))
        *out = xp_integer(cache->self[event.index]);
    else if (column == DEPTH && (cache->depth || (cache->depth = depths_of(&event.track->events))))
        *out = xp_integer(cache->depth[event.index]);
    else return xp_fail_memory(session->err);
    return true;
}

static xp_event_ref event_at(const xp_cursor *cursor) {
    return (xp_event_ref){cursor->session->run->tracks.items[cursor->outer], (uint32_t)cursor->inner};
}

static void enter_track(xp_cursor *cursor) {
    const xp_run *run = cursor->session->run;
    const xp_span *bounds = cursor->bounds;
    cursor->ended = cursor->outer >= run->tracks.count || (int64_t)cursor->outer > bounds[BY_TRACK].end ||
                    run->tracks.items[cursor->outer]->first_event > bounds[BY_ID].end;
    if (cursor->ended) return;
    const xp_track *track = run->tracks.items[cursor->outer];
    int64_t first = XP_MAX(bounds[BY_ID].start - track->first_event, 0);
    int64_t end = XP_MIN(bounds[BY_ID].end - track->first_event, (int64_t)track->events.count - 1) + 1;
    if (bounds[BY_START].start) first = XP_MAX(first, xp_events_from(&track->events, bounds[BY_START].start));
    if (bounds[BY_START].end < INT64_MAX) end = XP_MIN(end, xp_events_from(&track->events, bounds[BY_START].end + 1));
    cursor->inner = (size_t)first;
    cursor->inner_end = xp_selects_track(cursor->session->selection, track) ? (size_t)end : 0;
}

/* Stays, or moves on to the next selected event. */
static bool settle(xp_cursor *cursor) {
    while (!cursor->ended) {
        const xp_events *events = &event_at(cursor).track->events;
        for (; cursor->inner < cursor->inner_end; cursor->inner++)
            if (xp_selects_event(cursor->session->selection, events, (uint32_t)cursor->inner)) return true;
        cursor->outer++;
        enter_track(cursor);
    }
    return true;
}

/* An event's children are among the ids that directly follow its own. */
static void narrow_to_children(const xp_run *run, xp_span parents, xp_span *ids) {
    if (parents.start != parents.end || parents.start >= run->event_count) return;
    xp_event_ref parent = xp_run_event(run, (uint32_t)parents.start);
    int64_t last = parents.start;
    for (uint32_t i = parent.index + 1; xp_event_continues(&parent.track->events, parent.index, i); i++) last++;
    *ids = (xp_span){XP_MAX(ids->start, parents.start), XP_MIN(ids->end, last)};
}

static bool first_event(xp_cursor *cursor) {
    const xp_run *run = cursor->session->run;
    narrow_to_children(run, cursor->bounds[BY_PARENT], &cursor->bounds[BY_ID]);
    if ((cursor->ended = cursor->bounds[BY_ID].start >= run->event_count)) return true;
    int64_t track_of_id = xp_run_event(run, (uint32_t)cursor->bounds[BY_ID].start).track->id;
    cursor->outer = (size_t)XP_MAX(cursor->bounds[BY_TRACK].start, track_of_id);
    enter_track(cursor);
    return settle(cursor);
}

static bool next_event(xp_cursor *cursor) {
    cursor->inner++;
    return settle(cursor);
}

static bool event_cell(xp_cursor *cursor, int column, xp_value *out) {
    const xp_run *run = cursor->session->run;
    xp_event_ref event = event_at(cursor);
    const xp_events *events = &event.track->events;
    const xp_symbol *symbol = xp_symbol_at(run, events, event.index);
    switch (column) {
    case ID: *out = xp_integer(xp_event_id(event)); break;
    case TRACK_ID: *out = xp_integer(event.track->id); break;
    case NAME: *out = xp_string(symbol->name); break;
    case LABEL: *out = xp_string(symbol->label); break;
    case KIND: *out = xp_string(xp_kind_names[symbol->kind]); break;
    case START: *out = xp_integer(events->start[event.index]); break;
    case DURATION: *out = xp_integer(events->duration[event.index]); break;
    case STEP: *out = xp_integer(xp_step_number(run, events->origin[event.index].step)); break;
    case OP: *out = xp_string(symbol->op == XP_NONE ? NULL : xp_op_name(&run->ops.items[symbol->op])); break;
    case PARENT_ID:
        event.index = xp_event_parent(events, event.index);
        *out = event.index == XP_NONE ? xp_null() : xp_integer(xp_event_id(event));
        break;
    default: return cached_cell(cursor->session, event, column, out);
    }
    return true;
}

const xp_virtual_table xp_event_source = {
    {[BY_ID] = ID, [BY_PARENT] = PARENT_ID, [BY_TRACK] = TRACK_ID, [BY_START] = START},
    first_event,
    next_event,
    event_cell};

static void keep_arg(void *context, const char *key, xp_value value) {
    xp_cursor *cursor = context;
    xp_table *args = &cursor->args;
    if (value.type == XP_TEXT) value = xp_table_text(args, xp_text_of(value.text));
    xp_table_add(args, xp_integer(xp_event_id(event_at(cursor))), xp_table_text(args, xp_text_of(key)), value);
}

/* Reads the arguments of this event, or of the next that has any. */
static bool read_args(xp_cursor *cursor) {
    xp_query_session *session = cursor->session;
    for (cursor->row = 0; !cursor->ended; next_event(cursor)) {
        xp_table_free(&cursor->args);
        cursor->args = xp_table_new(arg_columns);
        if (!xp_query_session_in_time(session)) return false;
        if (!xp_event_args(session->run, event_at(cursor), keep_arg, cursor, session->err)) return false;
        if (cursor->args.failed) return xp_fail_memory(session->err);
        if (cursor->args.cells.count) break;
    }
    return true;
}

static bool first_arg(xp_cursor *cursor) {
    if (!first_event(cursor)) return false;
    return read_args(cursor);
}

static bool next_arg(xp_cursor *cursor) {
    return ++cursor->row < xp_table_rows(&cursor->args) || (next_event(cursor) && read_args(cursor));
}

static bool arg_cell(xp_cursor *cursor, int column, xp_value *out) {
    *out = xp_table_row(&cursor->args, cursor->row)[column];
    return true;
}

const xp_virtual_table xp_arg_source = {{[BY_ID] = 0, -1, -1, -1}, first_arg, next_arg, arg_cell};
