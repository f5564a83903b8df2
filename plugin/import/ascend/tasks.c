/* The tables of tasks and of cores, which say how busy the units were. Without a timeline the tasks are events too. */
#include "import/ascend/table.h"

#include <strings.h>

#define NAME_COLUMN "Op Name|Name"
#define START_COLUMN "Task Start Time|Start Time"
#define DURATION_COLUMN "Task Duration|Duration"
#define CORE_COLUMN "Accelerator Core|Task Type"

static const char *const required[] = {NAME_COLUMN, START_COLUMN, DURATION_COLUMN, CORE_COLUMN, NULL};

typedef struct {
    const char *unit;
    int column;
    int core_time; /* the column that is 0 if the task did not use that kind of core at all */
    double scale;
} metric;

typedef XP_VEC(metric) metrics;

static bool find_metrics(const ascend_table *self, metrics *out) {
    for (int i = 0; i < (int)self->table->columns.count; i++) {
        const csv_heading *heading = &self->table->columns.items[i];
        bool is_cube = strcmp(heading->key, "cubeutilization") == 0;
        metric found = {NULL, i, csv_column(self->table, strncmp(heading->key, "aiv", 3) ? "aicore_time" : "aiv_time"),
                        is_cube ? 100 : 1};
        if (!ascend_name_unit(self->out.run, xp_text_of(is_cube ? "cube_ratio" : heading->title), &found.unit))
            return false;
        if (found.unit && !xp_vec_push(out, found)) return false;
    }
    return true;
}

static bool add_uses(ascend_table *self, const metrics *all, xp_unit unit, xp_use use) {
    bool ok = true;
    for (size_t i = 0; ok && i < all->count; i++) {
        if (csv_real(&self->in, all->items[i].core_time) == 0) continue;
        unit.name = all->items[i].unit;
        use.fraction = csv_real(&self->in, all->items[i].column) / all->items[i].scale;
        ok = xp_add_use(self->out.run, unit, use);
    }
    return ok;
}

typedef struct {
    uint32_t device;
    int64_t number;
    xp_span span;
} step;

typedef struct {
    ascend_table *table;
    int name, type, core, start, duration, stream, device, step;
    metrics metrics;
    XP_VEC(step) steps;
    xp_map step_ids;
} task_reader;

/* A step is only a number beside each task, so it lasts from its first task to its last. */
static bool extend_step(task_reader *self, uint32_t device, xp_span span) {
    int64_t number = csv_integer(&self->table->in, self->step);
    uint64_t key = xp_hash_pair(device, (uint64_t)number);
    uint32_t id = xp_map_get(&self->step_ids, key);
    if (number < 0) return true;
    if (id >= self->steps.count) {
        if (!xp_map_put(&self->step_ids, key, (uint32_t)self->steps.count)) return false;
        return xp_vec_push(&self->steps, (step){device, number, span});
    }
    xp_span *known = &self->steps.items[id].span;
    *known = (xp_span){XP_MIN(known->start, span.start), XP_MAX(known->end, span.end)};
    return true;
}

static bool read_span(task_reader *self, xp_span *span) {
    const int64_t longest_us = XP_TIME_LIMIT / 1000000 / 4;
    json_decimal duration;
    /* Until the header gave a unit, starts were nanoseconds. */
    span->start = ascend_table_time(self->table, self->start, "ns");
    if (span->start == XP_UNKNOWN || !csv_microseconds(&self->table->in, self->duration, "us", &duration) ||
        duration.whole < 0 || duration.whole > longest_us)
        return false;
    span->end = span->start + duration.whole * 1000000 + duration.millionths;
    return true;
}

static bool read_task(task_reader *self) {
    csv_rows *in = &self->table->in;
    ascend_rows *out = &self->table->out;
    xp_span span;
    if (!read_span(self, &span)) {
        out->untimed++;
        return true;
    }
    const char *core = csv_text(in, self->core).data;
    bool is_collective = strcasecmp(core, "HCCL") == 0 || strcasecmp(core, "COMMUNICATION") == 0;
    uint32_t device = ascend_table_device(self->table, self->device);
    xp_symbol symbol = ascend_symbol(out->run, csv_text(in, self->name));
    if (device == XP_NONE || !symbol.name ||
        !ascend_name_kernel(out->run, is_collective ? XP_KIND_COLLECTIVE : XP_KIND_COMPUTE, csv_text(in, self->type),
                            &symbol))
        return false;
    if (!add_uses(self->table, &self->metrics, (xp_unit){out->file, device, .op = symbol.op},
                  (xp_use){span.start, .duration = span.end - span.start}))
        return false;
    if (out->reader->has_tasks)
        return xp_vec_push(&out->reader->task_rows,
                           (xp_pair){ascend_task_key(out->run, out->file, &symbol, span.start), in->offset});
    int64_t stream = csv_integer(in, self->stream);
    xp_track *track =
        is_collective ? ascend_track(out, device, "HCCL", "Communication", XP_UNKNOWN)
                      : ascend_track(out, device, "Ascend Hardware", stream == XP_UNKNOWN ? "Tasks" : "Stream", stream);
    if (!ascend_add_event(out, track, span, &symbol, in->offset)) return false;
    return extend_step(self, device, span);
}

static bool read_tasks(ascend_table *table) {
    const csv_table *csv = table->table;
    task_reader self = {table,
                        .name = csv_column(csv, NAME_COLUMN),
                        .type = csv_column(csv, "OP Type|Type"),
                        .core = csv_column(csv, CORE_COLUMN),
                        .start = csv_column(csv, START_COLUMN),
                        .duration = csv_column(csv, DURATION_COLUMN),
                        .stream = csv_column(csv, "Stream ID"),
                        .device = csv_column(csv, ASCEND_DEVICE_COLUMN),
                        .step = csv_column(csv, "Step Id|Infer ID")};
    bool ok = find_metrics(table, &self.metrics);
    while (ok && csv_next(&table->in)) ok = read_task(&self);
    for (size_t i = 0; ok && i < self.steps.count; i++) {
        const step *found = &self.steps.items[i];
        ok = ascend_add_step(&table->out, found->device, found->number, found->span, ASCEND_NO_ROW);
    }
    free(self.metrics.items);
    free(self.steps.items);
    xp_map_free(&self.step_ids);
    return ok;
}

bool ascend_read_tasks(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err) {
    ascend_reader *self = reader;
    bool ok = ascend_read_table(self, input, part, required, read_tasks, err);
    if (ok) ok = ascend_add_details(self) || xp_fail_memory(err);
    free(self->task_rows.items);
    self->task_rows = (xp_pairs){0};
    return ok;
}

bool ascend_is_task_table(const xp_input *input) { return csv_input_has_columns(input, required); }

/* A row is a core's average over the capture. One more, with no number, is the average of those. */
static bool read_cores(ascend_table *self) {
    int core = csv_column(self->table, "Core ID"), device = csv_column(self->table, ASCEND_DEVICE_COLUMN);
    bool is_vector = xp_text_has(self->part->place, "ai_vector_core");
    metrics all = {0};
    bool ok = find_metrics(self, &all);
    while (ok && csv_next(&self->in)) {
        int64_t number = ascend_final_number(csv_text(&self->in, core));
        if (number == XP_UNKNOWN) continue;
        xp_unit unit = {self->out.file, ascend_table_device(self, device), XP_NONE,
                        .core = ascend_name_core(self->out.run, is_vector, number)};
        ok = unit.device != XP_NONE && unit.core && add_uses(self, &all, unit, (xp_use){.start = XP_UNKNOWN});
    }
    free(all.items);
    return ok;
}

bool ascend_read_cores(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err) {
    return ascend_read_table(reader, input, part, CSV_NAMES("Core ID"), read_cores, err);
}
