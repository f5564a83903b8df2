#include "timeline/timeline.h"

#include "base/parallel.h"
#include "timeline/derived_rows.h"

#include <inttypes.h>

const char *const xp_row_type_names[] = {
    [XP_ROW_EVENTS] = "events",   [XP_ROW_COUNTER] = "counter", [XP_ROW_STEPS] = "steps",
    [XP_ROW_MODULES] = "modules", [XP_ROW_SCOPES] = "scopes",   [XP_ROW_OPS] = "ops",
};

static const char *const derived_names[] = {
    [XP_ROW_MODULES] = "Modules", [XP_ROW_SCOPES] = "Name scopes", [XP_ROW_OPS] = "Framework ops"};

typedef struct {
    uint8_t of[XP_ROW_OPS + 1]; /* lanes, by type of derived row */
} depths;

typedef struct {
    const xp_track *track;
    xp_lanes lanes;
    depths derived;
    bool has_work, in_stepping_process;
} track_plan;

typedef struct {
    xp_timeline *timeline;
    depths *of_symbol;
    track_plan *plans;
} planner;

static bool plan_track(void *context, size_t index, unsigned worker, xp_error *err) {
    (void)worker;
    const planner *self = context;
    track_plan *plan = &self->plans[index];
    const xp_events *events = &plan->track->events;
    depths max = {0};
    for (uint32_t i = 0; i < events->count; i++) {
        const depths *needed = &self->of_symbol[events->symbol[i]];
        if (!needed->of[XP_ROW_EVENTS]) continue;
        for (size_t type = 0; type < sizeof max.of; type++) max.of[type] = XP_MAX(max.of[type], needed->of[type]);
    }
    plan->derived = max;
    plan->has_work = max.of[XP_ROW_EVENTS];
    return xp_lanes_pack(&plan->lanes, events) || xp_fail_memory(err);
}

static void measure_symbols(const xp_run *run, depths *of_symbol) {
    for (size_t i = 0; i < run->symbols.count; i++) {
        const xp_op *op = xp_derivable_op(run, &run->symbols.items[i]);
        of_symbol[i].of[XP_ROW_EVENTS] = op != NULL;
        for (xp_row_type type = XP_ROW_MODULES; op && type <= XP_ROW_OPS; type++)
            of_symbol[i].of[type] = (uint8_t)xp_derived_depth(op, type);
    }
}

static int compare_sizes(const void *left, const void *right) {
    return XP_ORDER(((const track_plan *)right)->track->events.count, ((const track_plan *)left)->track->events.count);
}

/* Devices, then the host's processes. In each, first what marks steps or sums up, then what does the work. */
static int compare_for_display(const void *left, const void *right) {
    const track_plan *x = left, *y = right;
    const xp_track *a = x->track, *b = y->track;
    if (a->host != b->host) return XP_ORDER(a->host, b->host);
    if ((a->device == XP_NONE) != (b->device == XP_NONE)) return XP_ORDER(a->device, b->device);
    if (x->in_stepping_process != y->in_stepping_process) return y->in_stepping_process - x->in_stepping_process;
    if (a->process != b->process) return strverscmp(a->process, b->process);
    if (a->marks_steps != b->marks_steps) return b->marks_steps - a->marks_steps;
    if (a->stores != b->stores) return XP_ORDER(a->stores - 1U, b->stores - 1U);
    if (x->has_work != y->has_work) return y->has_work - x->has_work;
    return a->name != b->name ? strverscmp(a->name, b->name) : XP_ORDER(a->id, b->id);
}

static xp_row *add_row(xp_timeline *timeline, xp_row row) {
    row.id = (uint32_t)timeline->rows.count;
    row.deriving = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return xp_vec_push(&timeline->rows, row) ? xp_vec_last(&timeline->rows) : NULL;
}

/* `stored` has a bit for each type of row that the track's process holds ready-made. */
static bool add_track_rows(xp_timeline *timeline, track_plan *plan, unsigned stored) {
    const xp_track *track = plan->track;
    xp_row row = {.host = track->host, .process = track->process, .name = track->name, .track = track};
    if (!track->events.count) return true;
    xp_row *own = add_row(timeline, row);
    if (!own) return false;
    own->events = &track->events;
    own->symbols = timeline->run->symbols.items;
    own->lanes = plan->lanes;
    own->lane_count = (uint32_t)plan->lanes.count;
    plan->lanes = (xp_lanes){0};
    timeline->row_of_track[track->id] = own->id;
    for (row.type = XP_ROW_MODULES; row.type <= XP_ROW_OPS; row.type++) {
        row.name = derived_names[row.type];
        row.lane_count = plan->derived.of[row.type];
        if (row.lane_count && !(stored >> row.type & 1) && !add_row(timeline, row)) return false;
    }
    return true;
}

static bool add_steps_row(xp_timeline *timeline, uint32_t host) {
    if (!timeline->run->hosts.items[host].step_count) return true;
    xp_row *row = add_row(timeline, (xp_row){.host = host, .type = XP_ROW_STEPS, .process = "Steps", .name = "Steps"});
    if (!row || !xp_derive(timeline->run, row)) return false;
    row->lane_count = (uint32_t)row->lanes.count;
    return true;
}

static bool add_counter_row(xp_timeline *timeline, uint32_t host, const char *process, const xp_track *track,
                            const xp_counter *counter) {
    return add_row(timeline, (xp_row){.host = host,
                                      .type = XP_ROW_COUNTER,
                                      .process = process,
                                      .name = counter->name,
                                      .track = track,
                                      .lane_count = 1,
                                      .counter = counter});
}

static int compare_counter_rows(const void *left, const void *right) {
    const xp_row *a = left, *b = right;
    if (a->process != b->process) return strverscmp(a->process, b->process);
    return a->name != b->name ? strverscmp(a->name, b->name) : XP_ORDER(a->id, b->id);
}

static bool add_counter_rows(xp_timeline *timeline, uint32_t host) {
    const xp_run *run = timeline->run;
    size_t first = timeline->rows.count;
    for (size_t i = 0; i < run->counters.count; i++) {
        const xp_track *track = run->tracks.items[run->counters.items[i].track];
        if (track->host == host && !add_counter_row(timeline, host, "Counters", track, &run->counters.items[i]))
            return false;
    }
    for (size_t a = 0; a < run->allocators.count; a++) {
        const xp_allocator *allocator = &run->allocators.items[a];
        if (allocator->host != host) continue;
        xp_counter *use = &timeline->memory[a];
        *use = (xp_counter){XP_NONE, allocator->name, .unit = "bytes"};
        for (const xp_allocation *record = allocator->records.items; use->samples.count < allocator->records.count;
             record++)
            if (!xp_vec_push(&use->samples, (xp_sample){record->time, (double)xp_allocation_usage(record)}))
                return false;
        if (!add_counter_row(timeline, host, "Memory in use", NULL, use)) return false;
    }
    if (timeline->rows.count > first)
        qsort(timeline->rows.items + first, timeline->rows.count - first, sizeof(xp_row), compare_counter_rows);
    for (size_t i = first; i < timeline->rows.count; i++) timeline->rows.items[i].id = (uint32_t)i;
    return true;
}

static bool find_stepping_processes(const xp_run *run, track_plan *plans) {
    xp_map stepping = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < run->tracks.count; i++)
        if (plans[i].track->marks_steps && plans[i].track->device == XP_NONE)
            ok = xp_map_put(&stepping, (uintptr_t)plans[i].track->process, 0);
    for (size_t i = 0; i < run->tracks.count; i++)
        plans[i].in_stepping_process = xp_map_get(&stepping, (uintptr_t)plans[i].track->process) != XP_NONE;
    xp_map_free(&stepping);
    return ok;
}

static bool add_rows(xp_timeline *timeline, track_plan *plans) {
    const xp_run *run = timeline->run;
    track_plan *next = plans, *end = plans + run->tracks.count;
    if (!find_stepping_processes(run, plans)) return false;
    qsort(plans, run->tracks.count, sizeof *plans, compare_for_display);
    for (uint32_t host = 0; host < run->hosts.count; host++) {
        if (!add_steps_row(timeline, host)) return false;
        const char *process = NULL;
        for (unsigned stored = 0; next < end && next->track->host == host; process = next++->track->process) {
            stored = (next->track->process == process ? stored : 0) | 1U << next->track->stores;
            if (!add_track_rows(timeline, next, stored)) return false;
        }
        if (!add_counter_rows(timeline, host)) return false;
    }
    return true;
}

static bool build(planner *self, xp_error *err) {
    const xp_run *run = self->timeline->run;
    measure_symbols(run, self->of_symbol);
    for (size_t i = 0; i < run->tracks.count; i++) self->plans[i].track = run->tracks.items[i];
    qsort(self->plans, run->tracks.count, sizeof *self->plans, compare_sizes);
    bool ok = xp_parallel(run->tracks.count, plan_track, self, err);
    if (ok) ok = add_rows(self->timeline, self->plans) || xp_fail_memory(err);
    for (size_t i = 0; i < run->tracks.count; i++) xp_lanes_free(&self->plans[i].lanes);
    return ok;
}

xp_timeline *xp_timeline_new(const xp_run *run, xp_error *err) {
    xp_timeline *timeline = malloc(sizeof *timeline);
    if (!timeline) {
        xp_fail_memory(err);
        return NULL;
    }
    *timeline = (xp_timeline){.run = run,
                              .row_of_track = calloc(run->tracks.count + 1, sizeof *timeline->row_of_track),
                              .memory = calloc(run->allocators.count + 1, sizeof *timeline->memory),
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    planner self = {timeline, calloc(run->symbols.count + 1, sizeof *self.of_symbol),
                    calloc(run->tracks.count + 1, sizeof *self.plans)};
    bool ok = timeline->row_of_track && timeline->memory && self.of_symbol && self.plans ? build(&self, err)
                                                                                         : xp_fail_memory(err);
    free(self.of_symbol);
    free(self.plans);
    if (ok) return timeline;
    xp_timeline_free(timeline);
    return NULL;
}

void xp_timeline_free(xp_timeline *timeline) {
    if (!timeline) return;
    for (size_t i = 0; i < timeline->rows.count; i++) {
        xp_lanes_free(&timeline->rows.items[i].lanes);
        xp_derived_free(timeline->rows.items[i].derived);
    }
    for (size_t i = 0; timeline->memory && i < timeline->run->allocators.count; i++)
        free(timeline->memory[i].samples.items);
    free(timeline->memory);
    xp_sites_free(&timeline->sites);
    free(timeline->row_of_track);
    free(timeline->rows.items);
    free(timeline);
}

const xp_row *xp_timeline_row(xp_timeline *timeline, int64_t id, xp_error *err) {
    if (id < 0 || (size_t)id >= timeline->rows.count) {
        xp_error_set(err, XP_NOT_FOUND, "there is no row %" PRId64, id);
        return NULL;
    }
    xp_row *row = &timeline->rows.items[id];
    if (row->type < XP_ROW_MODULES) return row;
    pthread_mutex_lock(&row->deriving);
    bool ok = row->derived || xp_derive(timeline->run, row) || xp_fail_memory(err);
    pthread_mutex_unlock(&row->deriving);
    return ok ? row : NULL;
}

const xp_sites *xp_timeline_sites(xp_timeline *timeline, xp_error *err) {
    pthread_mutex_lock(&timeline->lock);
    bool ok = timeline->sites.of_event || xp_find_sites(timeline->run, &timeline->sites) || xp_fail_memory(err);
    if (!ok) xp_sites_free(&timeline->sites);
    pthread_mutex_unlock(&timeline->lock);
    return ok ? &timeline->sites : NULL;
}
