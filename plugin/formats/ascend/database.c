/* The SQLite export: opening it, what its stages share, and its events' arguments. */
#include "formats/ascend/database.h"

#include <strings.h>

enum { ROW_BITS = 36 };

static const char *const event_tables[] = {[XA_PYTORCH_API] = "PYTORCH_API",
                                           [XA_CANN_API] = "CANN_API",
                                           [XA_MSTX] = "MSTX_EVENTS",
                                           [XA_TASK] = "TASK",
                                           [XA_COLLECTIVE] = "COMMUNICATION_OP",
                                           [XA_TRANSFER] = "COMMUNICATION_TASK_INFO"};

uint64_t xa_source(xa_origin table, int64_t rowid) {
    return rowid >= 0 && rowid >> ROW_BITS == 0 ? (uint64_t)table << ROW_BITS | (uint64_t)rowid : XA_NO_TABLE;
}

int64_t xa_row_time(xa_database *self, const xd_rows *rows, int column) {
    int64_t ns = xd_integer(rows, column), time;
    return ns > 0 && xa_time(&self->out, (xj_decimal){ns / 1000, (uint32_t)(ns % 1000) * 1000}, &time) ? time
                                                                                                       : XP_UNKNOWN;
}

bool xa_row_span(xa_database *self, const xd_rows *rows, xp_span *span) {
    span->start = xa_row_time(self, rows, 0);
    span->end = xd_value(rows, 1).type == XP_NULL ? span->start : xa_row_time(self, rows, 1);
    if (span->start != XP_UNKNOWN && span->end >= span->start) return true;
    self->out.untimed++;
    return false;
}

xp_text xa_row_text(const xa_database *self, const xd_rows *rows, int column) {
    const char *text = xd_name_in(self->strings, rows, column);
    return xp_text_of(text && strcmp(text, "N/A") != 0 ? text : "");
}

bool xa_connect(xa_database *self, xp_track *track, xa_link_space space, int64_t connection, xp_note_type type) {
    xp_note note = {xp_hash_pair((uint64_t)self->out.file << 32 | space, (uint64_t)connection), track->events.count - 1,
                    type};
    return connection < 0 || xp_vec_push(&track->notes->notes, note);
}

bool xa_finish(xa_database *self, xd_rows *rows, bool ok) {
    return xd_finish(rows, self->out.run, self->out.name) && ok;
}

bool xa_load_names(xa_database *self, const char *table, xd_names *names) {
    xd_rows rows = xd_select(self->database, table, XD_COLUMNS("id", "value|name"));
    return xa_finish(self, &rows, xd_names_load(names, &rows));
}

static bool load_facts(xa_database *self) {
    xp_run *run = self->out.run;
    uint32_t host = self->out.reader->host;
    xd_rows rows = xd_select(self->database, "RANK_DEVICE_MAP", XD_COLUMNS("rankId"));
    if (xd_next(&rows) && xd_integer(&rows, 0) >= 0) run->hosts.items[host].rank = xd_integer(&rows, 0);
    bool ok = xa_finish(self, &rows, true);

    rows = xd_select(self->database, "HOST_INFO", XD_COLUMNS("hostName"));
    if (ok && xd_next(&rows) && xd_text(&rows, 0)) ok = xp_add_fact(run, host, "hostname", xd_text(&rows, 0));
    ok = xa_finish(self, &rows, ok);

    rows = xd_select(self->database, "NPU_INFO", XD_COLUMNS("id", "name"));
    while (ok && xd_next(&rows)) {
        uint32_t device = xa_device(self->out.reader, xd_integer(&rows, 0));
        const char *model = xd_text(&rows, 1);
        ok = device != XP_NONE && (!model || (run->devices.items[device].model = xp_intern(run, xp_text_of(model))));
    }
    return xa_finish(self, &rows, ok);
}

static bool is_accounted_for(const char *table) {
    /* Those that are read by name, that repeat others, or that the vendor's viewer adds. */
    static const char *const others[] = {"STRING_IDS",         "COMPUTE_TASK_INFO", "TASK_PMU_INFO", "CONNECTION_IDS",
                                         "STEP_TIME",          "RANK_DEVICE_MAP",   "HOST_INFO",     "NPU_INFO",
                                         "META_DATA",          "SESSION_TIME_INFO", "NPU_OP_MEM",    "OVERLAP_ANALYSIS",
                                         "PYTORCH_CALLCHAINS", "status_info",       "connectionCats"};
    bool found = xa_samples_table(table) || !strncasecmp(table, "ENUM_", 5) || !strncasecmp(table, "sqlite_", 7);
    for (size_t i = 0; i < XP_COUNT(others); i++) found |= strcasecmp(table, others[i]) == 0;
    for (size_t i = XA_NO_TABLE + 1; i < XP_COUNT(event_tables); i++) found |= strcasecmp(table, event_tables[i]) == 0;
    return found;
}

static bool report_other_tables(xa_database *self) {
    xd_rows rows = xd_query(self->database, "select name from sqlite_master where type = 'table' and name is not null");
    bool ok = true;
    while (ok && xd_next(&rows))
        ok = xd_text(&rows, 0) &&
             xp_add_problem(self->out.run, XP_INFO, self->out.name, !is_accounted_for(xd_text(&rows, 0)),
                            "table %s is not shown", xd_text(&rows, 0));
    return xa_finish(self, &rows, ok);
}

typedef struct {
    const xa_stored *stored;
    xp_arg_visitor *visit;
    void *context;
    bool is_extra; /* the row is a second one about the event */
    int64_t task;
} arg_filter;

/* Spells out the numbers that have a table of names to themselves. */
static void filter_arg(void *filter, const char *key, xp_value value) {
    static const struct {
        const char *key, *table;
    } enumerations[] = {{"dataType", "ENUM_HCCL_DATA_TYPE"},
                        {"linkType", "ENUM_HCCL_LINK_TYPE"},
                        {"transportType", "ENUM_HCCL_TRANSPORT_TYPE"},
                        {"rdmaType", "ENUM_HCCL_RDMA_TYPE"},
                        {"type", "ENUM_API_TYPE"},
                        {"eventType", "ENUM_MSTX_EVENT_TYPE"}};
    arg_filter *self = filter;
    bool is_task = strcasecmp(key, "globalTaskId") == 0;
    if (is_task && value.type == XP_INTEGER) self->task = value.integer;
    if (!strcasecmp(key, "name") || !strcasecmp(key, "startNs") || !strcasecmp(key, "endNs")) return;
    if (self->is_extra && is_task) return;
    if (self->is_extra && strcasecmp(key, "taskType") == 0) key = "acceleratorCore";
    xd_rows rows = {0};
    for (size_t i = 0; value.type == XP_INTEGER && i < XP_COUNT(enumerations); i++) {
        if (strcasecmp(key, enumerations[i].key) != 0) continue;
        rows = xd_select_where(self->stored->database, enumerations[i].table, XD_COLUMNS("name"), "id", value.integer);
        if (xd_next(&rows)) value = xd_value(&rows, 0);
    }
    self->visit(self->context, key, value);
    xp_error ignored; /* the number has been shown in its place */
    xd_end(&rows, &ignored);
}

static bool visit_row(arg_filter *filter, const char *table, const char *column, int64_t id, xp_error *err) {
    xd_rows rows = xd_select_where(filter->stored->database, table, NULL, column, id);
    if (xd_next(&rows))
        xd_visit_row(&rows, &filter->stored->strings,
                     XD_COLUMNS("taskType", "opType", "opName", "groupName", "algType", "inputFormats",
                                "inputDataTypes", "inputDtypes", "inputShapes", "outputFormats", "outputDataTypes",
                                "outputShapes", "attrInfo", "opState", "hf32Eligible", "message", "domainId"),
                     filter_arg, filter);
    return xd_end(&rows, err);
}

static bool read_args(void *stored, const xp_track *track, uint64_t source, xp_arg_visitor *visit, void *context,
                      xp_error *err) {
    (void)track;
    xa_origin table = (xa_origin)(source >> ROW_BITS);
    arg_filter filter = {stored, visit, context, .task = XP_UNKNOWN};
    if (table == XA_NO_TABLE) return true;
    if (!xd_check_unchanged(filter.stored->database, err) ||
        !visit_row(&filter, event_tables[table], "rowid", (int64_t)(source & ((UINT64_C(1) << ROW_BITS) - 1)), err))
        return false;
    filter.is_extra = true;
    return table != XA_TASK || filter.task == XP_UNKNOWN ||
           visit_row(&filter, "COMPUTE_TASK_INFO", "globalTaskId", filter.task, err);
}

static void close_stored(void *stored) {
    xa_stored *self = stored;
    xd_close(self->database);
    xd_names_free(&self->strings);
    free(self);
}

bool xa_read_database(void *reader, xp_input *input, const xp_trace_file *part, xp_error *err) {
    xd_database *database = xd_open(((xa_reader *)reader)->run, input, part, err);
    if (!database) return false;
    bool is_ours = xd_has_table(database, "STRING_IDS");
    xa_stored *stored = is_ours ? calloc(1, sizeof *stored) : NULL;
    if (!stored) {
        xd_close(database);
        return is_ours ? xp_fail_memory(err)
                       : xp_fail(err, XP_CORRUPT, "is damaged or unfinished: it has no STRING_IDS");
    }
    stored->database = database;
    xa_database self = {database, .strings = &stored->strings};
    bool ok = xa_begin(&self.out, reader, part, (xp_file){.reader = stored, read_args, close_stored}) &&
              xa_load_names(&self, "STRING_IDS", &stored->strings) && load_facts(&self) && xa_load_tasks(&self) &&
              xa_load_calls(&self) && xa_load_samples(&self) && report_other_tables(&self);
    xp_map_free(&self.task_connections);
    return (xa_end(&self.out) && ok) || xp_fail_memory(err);
}
