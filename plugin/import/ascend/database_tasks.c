/* The database's device side: tasks, collectives with their transfers, and how busy each task kept the units. */
#include "import/ascend/database.h"

/* What another table says about a row of TASK, and then what that row says. */
typedef struct {
    xp_symbol symbol;
    int64_t plane;   /* of a transfer */
    uint64_t source; /* of a transfer; else ASCEND_NO_TABLE */
    uint32_t device; /* XP_NONE until the task has been seen */
    xp_span span;
    bool left_idle[2]; /* the cube cores, the vector cores */
} task;

typedef struct {
    ascend_database *in;
    xp_map ids;
    XP_VEC(task) tasks;
} loader;

static bool remember(loader *self, int64_t id, task known) {
    known.device = XP_NONE;
    if (!xp_map_put(&self->ids, (uint64_t)id, (uint32_t)self->tasks.count)) return false;
    return xp_vec_push(&self->tasks, known);
}

static task *find(const loader *self, int64_t id) {
    uint32_t index = xp_map_get(&self->ids, (uint64_t)id);
    return index < self->tasks.count ? &self->tasks.items[index] : NULL;
}

static bool load_kernels(loader *self) {
    enum { ID, NAME, CORE, TYPE };
    xp_run *run = self->in->out.run;
    sqlite_rows rows = sqlite_select(self->in->database, "COMPUTE_TASK_INFO",
                                     SQL_COLUMNS("globalTaskId", "name", "taskType", "opType"));
    bool ok = true;
    while (ok && sqlite_next(&rows)) {
        task kernel = {.symbol = ascend_symbol(run, ascend_row_text(self->in, &rows, NAME))};
        ok = kernel.symbol.name && ascend_name_task(run, ascend_row_text(self->in, &rows, CORE),
                                                    ascend_row_text(self->in, &rows, TYPE), &kernel.symbol);
        if (ok) ok = remember(self, sqlite_integer(&rows, ID), kernel);
    }
    return ascend_finish(self->in, &rows, ok);
}

static bool load_transfers(loader *self) {
    enum { ID, TYPE, PLANE };
    sqlite_rows rows = sqlite_select(self->in->database, "COMMUNICATION_TASK_INFO",
                                     SQL_COLUMNS("globalTaskId", "taskType", "planeId"));
    bool ok = true;
    while (ok && sqlite_next(&rows)) {
        task transfer = {ascend_symbol(self->in->out.run, ascend_row_text(self->in, &rows, TYPE)),
                         sqlite_integer(&rows, PLANE), .source = ascend_source(ASCEND_TRANSFER, sqlite_rowid(&rows))};
        if ((ok = transfer.symbol.name)) ascend_name_transfer(&transfer.symbol);
        ok = ok && remember(self, sqlite_integer(&rows, ID), transfer);
    }
    return ascend_finish(self->in, &rows, ok);
}

static bool await_call(ascend_database *in, xp_track *track, int64_t connection) {
    if (!xp_map_put(&in->task_connections, (uint64_t)connection, 0)) return false;
    if (!ascend_connect(in, track, ASCEND_BY_RUNTIME, connection, XP_NOTE_EFFECT)) return false;
    return ascend_connect(in, track, ASCEND_BY_FRAMEWORK, connection, XP_NOTE_EFFECT);
}

enum { TASK_ID = 2, TASK_DEVICE, TASK_STREAM, TASK_TYPE, TASK_CONNECTION };

/* A task that no other table describes is the runtime's own, and goes by its type. */
static bool add_task(loader *self, const sqlite_rows *rows, xp_span span) {
    ascend_rows *out = &self->in->out;
    task *known = find(self, sqlite_integer(rows, TASK_ID));
    uint32_t device = ascend_device(out->reader, sqlite_integer(rows, TASK_DEVICE));
    bool is_transfer = known && known->source != ASCEND_NO_TABLE;
    xp_symbol symbol =
        known && !is_transfer ? known->symbol : ascend_symbol(out->run, ascend_row_text(self->in, rows, TASK_TYPE));
    if (device == XP_NONE || !symbol.name) return false;
    if (!known || is_transfer) ascend_name_runtime_task(&symbol);
    if (known) {
        known->device = device;
        known->span = span;
    }
    xp_track *stream = ascend_track(out, device, "Ascend Hardware", "Stream", sqlite_integer(rows, TASK_STREAM));
    if (!ascend_add_event(out, stream, span, &symbol, ascend_source(ASCEND_TASK, sqlite_rowid(rows)))) return false;
    if (!is_transfer) return await_call(self->in, stream, sqlite_integer(rows, TASK_CONNECTION));
    return ascend_add_event(out, ascend_track(out, device, "HCCL", "Plane", known->plane), span, &known->symbol,
                            known->source);
}

static bool load_tasks(loader *self) {
    sqlite_rows rows = sqlite_select(
        self->in->database, "TASK",
        SQL_COLUMNS("startNs", "endNs", "globalTaskId", "deviceId", "streamId", "taskType", "connectionId"));
    bool ok = true;
    for (xp_span span; ok && sqlite_next(&rows);)
        ok = !ascend_row_span(self->in, &rows, &span) || add_task(self, &rows, span);
    return ascend_finish(self->in, &rows, ok);
}

static bool load_collectives(ascend_database *in) {
    enum { NAME = 2, TYPE, DEVICE, CONNECTION };
    ascend_rows *out = &in->out;
    sqlite_rows rows = sqlite_select(in->database, "COMMUNICATION_OP",
                                     SQL_COLUMNS("startNs", "endNs", "opName", "opType", "deviceId", "connectionId"));
    bool ok = true;
    for (xp_span span; ok && sqlite_next(&rows);) {
        if (!ascend_row_span(in, &rows, &span)) continue;
        uint32_t device = ascend_device(out->reader, sqlite_integer(&rows, DEVICE));
        xp_track *track = device == XP_NONE ? NULL : ascend_track(out, device, "HCCL", "Communication", XP_UNKNOWN);
        xp_symbol symbol = ascend_symbol(out->run, ascend_row_text(in, &rows, NAME));
        ok = track && symbol.name &&
             ascend_name_kernel(out->run, XP_KIND_COLLECTIVE, ascend_row_text(in, &rows, TYPE), &symbol);
        if (ok) ok = ascend_add_event(out, track, span, &symbol, ascend_source(ASCEND_COLLECTIVE, sqlite_rowid(&rows)));
        if (ok) ok = await_call(in, track, sqlite_integer(&rows, CONNECTION));
    }
    return ascend_finish(in, &rows, ok);
}

/* Rows come in any order, so a first pass learns which kinds of core each task left idle. */
static bool load_metrics(loader *self, bool is_first_pass) {
    enum { ID, NAME, VALUE };
    ascend_rows *out = &self->in->out;
    sqlite_rows rows = sqlite_select(self->in->database, "TASK_PMU_INFO", SQL_COLUMNS("globalTaskId", "name", "value"));
    bool ok = true;
    while (ok && sqlite_next(&rows)) {
        task *known = find(self, sqlite_integer(&rows, ID));
        if (!known || known->device == XP_NONE || known->symbol.op == XP_NONE) continue;
        xp_text metric = ascend_row_text(self->in, &rows, NAME);
        bool *is_idle = &known->left_idle[xp_text_starts(metric, "aiv_")];
        xp_unit unit = {out->file, known->device, .op = known->symbol.op};
        xp_use use = {known->span.start, known->span.end - known->span.start, sqlite_real(&rows, VALUE)};
        if (is_first_pass) *is_idle |= xp_text_ends(metric, "total_time") && use.fraction == 0;
        else if (!*is_idle) {
            ok = ascend_name_unit(out->run, metric, &unit.name);
            if (ok && unit.name) ok = xp_add_use(out->run, unit, use);
        }
    }
    return ascend_finish(self->in, &rows, ok);
}

bool ascend_load_tasks(ascend_database *self) {
    loader tasks = {.in = self};
    bool ok = load_transfers(&tasks);
    if (ok) ok = load_kernels(&tasks);
    if (ok) ok = load_tasks(&tasks);
    if (ok) ok = load_collectives(self);
    if (ok) ok = load_metrics(&tasks, true);
    if (ok) ok = load_metrics(&tasks, false);
    xp_map_free(&tasks.ids);
    free(tasks.tasks.items);
    return ok;
}
