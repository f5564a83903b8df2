/* The database's host side: the framework's ops, the runtime's calls, the user's marks and the steps. */
#include "import/ascend/database.h"

/* Every table here is selected with these first. */
enum { THREAD = 2, NAME, TYPE, CONNECTION };

static xp_track *thread_of(ascend_database *self, const char *process, const sqlite_rows *rows) {
    int64_t id = sqlite_integer(rows, THREAD); /* the process is in its upper half */
    return ascend_track(&self->out, XP_NONE, process, "Thread", id == XP_UNKNOWN ? id : id & UINT32_MAX);
}

static const char *type_of(const sqlite_names *types, const sqlite_rows *rows) {
    const char *type = sqlite_name_in(types, rows, TYPE);
    return type ? type : "";
}

/* An op's `connectionId` stands for a list of them. */
typedef struct {
    xp_pairs members;
    xp_map first_member;
} connection_lists;

static bool load_connections(ascend_database *self, connection_lists *lists) {
    sqlite_rows rows = sqlite_select(self->database, "CONNECTION_IDS", SQL_COLUMNS("id", "connectionId"));
    bool ok = true;
    while (ok && sqlite_next(&rows))
        ok = xp_vec_push(&lists->members,
                         (xp_pair){(uint64_t)sqlite_integer(&rows, 0), (uint64_t)sqlite_integer(&rows, 1)});
    xp_sort_pairs(lists->members.items, lists->members.count);
    for (size_t i = lists->members.count; ok && i--;)
        ok = xp_map_put(&lists->first_member, lists->members.items[i].key, (uint32_t)i);
    return ascend_finish(self, &rows, ok);
}

/* An id that no task has joins a forward op to its backward one, or the two ends of the queue. */
static bool connect_op(ascend_database *self, const connection_lists *lists, xp_track *track, xp_text name,
                       bool is_queue, int64_t list) {
    bool ok = true, follows = xp_text_starts(name, "Dequeue") || xp_text_has(name, "Backward");
    for (size_t i = xp_map_get(&lists->first_member, (uint64_t)list);
         ok && i < lists->members.count && lists->members.items[i].key == (uint64_t)list; i++) {
        uint64_t id = lists->members.items[i].value;
        bool launches = !is_queue && xp_map_get(&self->task_connections, id) != XP_NONE;
        ok = ascend_connect(self, track, is_queue ? ASCEND_BY_QUEUE : ASCEND_BY_FRAMEWORK, (int64_t)id,
                            follows && !launches ? XP_NOTE_EFFECT : XP_NOTE_CAUSE);
    }
    return ok;
}

static bool name_op(xp_run *run, const char *type, xp_symbol *symbol) {
    if (strcmp(type, "trace") == 0) ascend_name_python_call(symbol);
    else if (strcmp(type, "queue") == 0) symbol->kind = XP_KIND_LAUNCH;
    else if (strcmp(type, "mstx") == 0) symbol->kind = XP_KIND_SCOPE;
    else return ascend_name_framework_op(run, symbol);
    return true;
}

static bool load_ops(ascend_database *self, const sqlite_names *types) {
    connection_lists lists = {0};
    bool ok = load_connections(self, &lists);
    sqlite_rows rows = sqlite_select(self->database, "PYTORCH_API",
                                     SQL_COLUMNS("startNs", "endNs", "globalTid", "name", "type", "connectionId"));
    for (xp_span span; ok && sqlite_next(&rows);) {
        if (!ascend_row_span(self, &rows, &span)) continue;
        xp_track *track = thread_of(self, "Python", &rows);
        xp_symbol symbol = ascend_symbol(self->out.run, ascend_row_text(self, &rows, NAME));
        const char *type = type_of(types, &rows);
        ok = track && symbol.name && name_op(self->out.run, type, &symbol);
        if (ok)
            ok = ascend_add_event(&self->out, track, span, &symbol,
                                  ascend_source(ASCEND_PYTORCH_API, sqlite_rowid(&rows)));
        if (ok)
            ok = connect_op(self, &lists, track, xp_text_of(symbol.name), strcmp(type, "queue") == 0,
                            sqlite_integer(&rows, CONNECTION));
        self->has_steps |= symbol.kind == XP_KIND_STEP;
    }
    free(lists.members.items);
    xp_map_free(&lists.first_member);
    return ascend_finish(self, &rows, ok);
}

/* As the timeline spells it. */
static const char *prefix_of(const char *level) {
    static const struct {
        const char *level, *prefix;
    } levels[] = {{"acl", "AscendCL@"}, {"runtime", "Runtime@"}, {"node", "Node@"},
                  {"model", "Model@"},  {"hccl", "Hccl@"},       {"communication", "Communication@"}};
    for (size_t i = 0; i < XP_COUNT(levels); i++)
        if (strcmp(level, levels[i].level) == 0) return levels[i].prefix;
    return "";
}

static bool load_runtime_calls(ascend_database *self, const sqlite_names *types) {
    sqlite_rows rows = sqlite_select(self->database, "CANN_API",
                                     SQL_COLUMNS("startNs", "endNs", "globalTid", "name", "type", "connectionId"));
    bool ok = true;
    for (xp_span span; ok && sqlite_next(&rows);) {
        if (!ascend_row_span(self, &rows, &span)) continue;
        xp_track *track = thread_of(self, "CANN", &rows);
        const char *name = xp_intern_format(self->out.run, "%s%s", prefix_of(type_of(types, &rows)),
                                            ascend_row_text(self, &rows, NAME).data);
        xp_symbol symbol = {name, name, .op = XP_NONE};
        if (name) ascend_name_runtime_call(&symbol);
        ok = track &&
             ascend_add_event(&self->out, track, span, &symbol, ascend_source(ASCEND_CANN_API, sqlite_rowid(&rows)));
        if (ok) ok = ascend_connect(self, track, ASCEND_BY_RUNTIME, sqlite_integer(&rows, CONNECTION), XP_NOTE_CAUSE);
    }
    return ascend_finish(self, &rows, ok);
}

static bool load_marks(ascend_database *self) {
    sqlite_rows rows =
        sqlite_select(self->database, "MSTX_EVENTS",
                      SQL_COLUMNS("startNs", "endNs", "globalTid", "message", "eventType", "connectionId"));
    bool ok = true;
    for (xp_span span; ok && sqlite_next(&rows);) {
        if (!ascend_row_span(self, &rows, &span)) continue;
        xp_track *track = thread_of(self, "MsprofTx", &rows);
        xp_symbol symbol = ascend_symbol(self->out.run, ascend_row_text(self, &rows, NAME));
        symbol.kind = XP_KIND_SCOPE;
        ok = track &&
             ascend_add_event(&self->out, track, span, &symbol, ascend_source(ASCEND_MSTX, sqlite_rowid(&rows)));
        if (ok) ok = ascend_connect(self, track, ASCEND_BY_RUNTIME, sqlite_integer(&rows, CONNECTION), XP_NOTE_CAUSE);
    }
    return ascend_finish(self, &rows, ok);
}

static bool load_steps(ascend_database *self) {
    enum { NUMBER = 2 };
    sqlite_rows rows = sqlite_select(self->database, "STEP_TIME", SQL_COLUMNS("startNs", "endNs", "id"));
    bool ok = true;
    for (xp_span span; ok && sqlite_next(&rows);)
        if (sqlite_integer(&rows, NUMBER) >= 0 && ascend_row_span(self, &rows, &span))
            ok = ascend_add_step(&self->out, XP_NONE, sqlite_integer(&rows, NUMBER), span, ASCEND_NO_TABLE);
    return ascend_finish(self, &rows, ok);
}

bool ascend_load_calls(ascend_database *self) {
    sqlite_names types = {0};
    bool ok = ascend_load_names(self, "ENUM_API_TYPE", &types);
    if (ok) ok = load_ops(self, &types);
    if (ok) ok = load_runtime_calls(self, &types);
    if (ok) ok = load_marks(self);
    if (ok && !self->has_steps) ok = load_steps(self);
    sqlite_names_free(&types);
    return ok;
}
