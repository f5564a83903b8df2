/* An event's arguments are its row, with ids spelt out. */
#include "import/nsight/reader.h"

/* Columns that hold a value of one of the export's enumerations. */
static const struct {
    const char *column, *table;
} enumerations[] = {
    {"copyKind", "ENUM_CUDA_MEMCPY_OPER"},
    {"srcKind", "ENUM_CUDA_MEM_KIND"},
    {"dstKind", "ENUM_CUDA_MEM_KIND"},
    {"memKind", "ENUM_CUDA_MEM_KIND"},
    {"syncType", "ENUM_CUPTI_SYNC_TYPE"},
    {"launchType", "ENUM_CUDA_KERNEL_LAUNCH_TYPE"},
    {"cacheConfig", "ENUM_CUDA_FUNC_CACHE_CONFIG"},
    {"overheadType", "ENUM_CUPTI_OVERHEAD_TYPE"},
};

/* The event and its track say these already. */
static const char *const redundant[] = {"start",     "end",    "globalTid", "globalPid",    "eventClass",
                                        "eventType", "nameId", "shortName", "demangledName"};

/* What outlives the reading. */
typedef struct {
    sqlite_database *database;
    sqlite_names strings, labels[XP_COUNT(enumerations)];
} nsight_export;

typedef struct {
    const nsight_export *export;
    xp_arg_visitor *visit;
    void *context;
} translation;

static void translate(void *context, const char *key, xp_value value) {
    const translation *self = context;
    for (size_t i = 0; i < XP_COUNT(redundant); i++)
        if (strcmp(key, redundant[i]) == 0) return;
    for (size_t i = 0; value.type == XP_INTEGER && i < XP_COUNT(enumerations); i++) {
        const char *label =
            strcmp(key, enumerations[i].column) ? NULL : sqlite_name(&self->export->labels[i], value.integer);
        if (label) value = xp_string(label);
    }
    self->visit(self->context, strcmp(key, "textId") ? key : "text", value);
}

static bool read_args(void *reader, const xp_track *track, uint64_t source, xp_arg_visitor *visit, void *context,
                      xp_error *err) {
    (void)track;
    const nsight_export *export = reader;
    if (!sqlite_check_unchanged(export->database, err)) return false;
    sqlite_rows rows = sqlite_select_where(export->database, nsight_tables[source >> NSIGHT_ROW_BITS].name, NULL,
                                           "rowid", (int64_t)(source & ((UINT64_C(1) << NSIGHT_ROW_BITS) - 1)));
    if (sqlite_next(&rows))
        sqlite_visit_row(&rows, &export->strings, SQL_COLUMNS("mangledName", "textId", "jsonTextId"), translate,
                         &(translation){export, visit, context});
    return sqlite_end(&rows, err);
}

static void close_export(void *reader) {
    nsight_export *export = reader;
    sqlite_close(export->database);
    sqlite_names_free(&export->strings);
    for (size_t i = 0; i < XP_COUNT(enumerations); i++) sqlite_names_free(&export->labels[i]);
    free(export);
}

static bool load_names(nsight_reader *self, sqlite_names *names, const char *table, const char *const *columns) {
    sqlite_rows rows = sqlite_select(self->database, table, columns);
    bool ok = sqlite_names_load(names, &rows);
    return sqlite_finish(&rows, self->run, self->file->name) && ok;
}

bool nsight_add_file(nsight_reader *self) {
    nsight_export *export = calloc(1, sizeof *export);
    if (!export) {
        sqlite_close(self->database);
        return false;
    }
    export->database = self->database;
    self->strings = &export->strings;
    self->file_id = xp_add_file(self->run, (xp_file){xp_intern_path(self->run, self->file->name), self->epoch_ns,
                                                     export, read_args, .close = close_export});
    bool ok = self->file_id != XP_NONE && load_names(self, &export->strings, "StringIds", SQL_COLUMNS("id", "value"));
    if (ok) ok = load_names(self, &self->process_names, "PROCESSES", SQL_COLUMNS("globalPid", "name"));
    for (size_t i = 0; ok && i < XP_COUNT(enumerations); i++)
        ok = load_names(self, &export->labels[i], enumerations[i].table, SQL_COLUMNS("id", "label"));
    return ok;
}
