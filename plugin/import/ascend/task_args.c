/* Only the table of tasks has their shapes and metrics. This adds a task's row to its arguments on the timeline. */
#include "import/ascend/table.h"

typedef struct {
    xp_file timeline;
    const csv_table *table; /* another file of the run owns it */
    xp_pairs rows;          /* an event's source and its row's offset; sorted */
} joined;

static int compare_keys(const void *left, const void *right) {
    return XP_ORDER(((const xp_pair *)left)->key, ((const xp_pair *)right)->key);
}

static const xp_pair *find(const xp_pairs *sorted, uint64_t key) {
    return bsearch(&(xp_pair){key, 0}, sorted->items, sorted->count, sizeof(xp_pair), compare_keys);
}

typedef struct {
    xp_arg_visitor *visit;
    void *context;
} relay;

/* The timeline has its own spelling of these. */
static void relay_other_args(void *to, const char *key, xp_value value) {
    static const char *const known[] = {"Name", "Start Time", "Duration", "Task ID", "Model ID", "Task Type"};
    for (size_t i = 0; i < XP_COUNT(known); i++)
        if (strcasestr(key, known[i])) return;
    const relay *self = to;
    self->visit(self->context, key, value);
}

static bool read_args(void *reader, const xp_track *track, uint64_t source, xp_arg_visitor *visit, void *context,
                      xp_error *err) {
    const joined *self = reader;
    const xp_pair *row = find(&self->rows, source);
    if (!self->timeline.read_args(self->timeline.reader, track, source, visit, context, err)) return false;
    return !row || csv_visit_row(self->table, row->value, relay_other_args, &(relay){visit, context}, err);
}

static void close_joined(void *reader) {
    joined *self = reader;
    self->timeline.close(self->timeline.reader);
    free(self->rows.items);
    free(self);
}

uint64_t ascend_task_key(const xp_run *run, uint32_t file, const xp_symbol *symbol, int64_t start) {
    return xp_hash_pair((uintptr_t)symbol->name, (uint64_t)run->files.items[file].epoch_ns + (uint64_t)(start / 1000));
}

static bool match_track(const xp_run *run, const xp_track *track, const xp_pairs *tasks, xp_pairs *out) {
    const xp_events *events = &track->events;
    for (uint32_t i = 0; i < events->count; i++) {
        const xp_symbol *symbol = xp_symbol_at(run, events, i);
        const xp_pair *row =
            symbol->is_kernel ? find(tasks, ascend_task_key(run, track->file, symbol, events->start[i])) : NULL;
        if (row && !xp_vec_push(out, (xp_pair){events->origin[i].source, row->value})) return false;
    }
    return true;
}

static bool join_file(xp_run *run, uint32_t file, const csv_table *table, const xp_pairs *tasks) {
    xp_file *timeline = &run->files.items[file];
    xp_pairs rows = {0};
    bool ok = true;
    for (size_t t = 0; ok && t < run->tracks.count; t++)
        if (run->tracks.items[t]->file == file) ok = match_track(run, run->tracks.items[t], tasks, &rows);
    joined *self = ok && rows.count ? malloc(sizeof *self) : NULL;
    if (!self) {
        free(rows.items);
        return ok && !rows.count;
    }
    xp_sort_pairs(rows.items, rows.count);
    *self = (joined){*timeline, table, rows};
    timeline->reader = self;
    timeline->read_args = read_args;
    timeline->close = close_joined;
    return true;
}

bool ascend_add_details(ascend_reader *reader) {
    xp_run *run = reader->run;
    xp_pairs *tasks = &reader->task_rows;
    uint32_t table = (uint32_t)run->files.count - 1;
    bool ok = true;
    xp_sort_pairs(tasks->items, tasks->count);
    for (uint32_t file = reader->first_file; ok && tasks->count && file < table; file++)
        ok = join_file(run, file, run->files.items[table].reader, tasks);
    return ok;
}
