/* The one SQLite module, which adapts any source. */
#include "query/source.h"

typedef struct {
    xp_query_session *session;
    const xp_analysis *analysis;
    const xp_virtual_table *source;
} binding;

typedef struct {
    sqlite3_vtab base;
    binding bound;
} table;

typedef struct {
    sqlite3_vtab_cursor base;
    const xp_virtual_table *source;
    xp_cursor at;
} cursor;

static int connect_table(sqlite3 *db, void *bound, int argc, const char *const *argv, sqlite3_vtab **out,
                         char **message) {
    (void)argc, (void)argv, (void)message;
    xp_buffer schema = {0};
    xp_describe_table(&schema, ((const binding *)bound)->analysis);
    int status = sqlite3_declare_vtab(db, xp_buffer_string(&schema));
    xp_buffer_free(&schema);
    table *self = status == SQLITE_OK ? calloc(1, sizeof *self) : NULL;
    if (!self) return status == SQLITE_OK ? SQLITE_NOMEM : status;
    self->bound = *(const binding *)bound;
    *out = &self->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base) {
    free(base);
    return SQLITE_OK;
}

/* A plan is four bits for each argument: which bound it is for, and which of its ends. */
enum { LOWER = 1, UPPER = 2, BOUND_SHIFT = 2, PLAN_BITS = 4, MAX_ARGUMENTS = 7 };

static unsigned ends_limited_by(unsigned char operation) {
    if (operation == SQLITE_INDEX_CONSTRAINT_EQ) return LOWER | UPPER;
    if (operation == SQLITE_INDEX_CONSTRAINT_GT || operation == SQLITE_INDEX_CONSTRAINT_GE) return LOWER;
    return operation == SQLITE_INDEX_CONSTRAINT_LT || operation == SQLITE_INDEX_CONSTRAINT_LE ? UPPER : 0;
}

static int plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    const binding *bound = &((table *)base)->bound;
    double rows = xp_is_analysis(bound->analysis) ? 1000 : 1000 + (double)bound->session->run->event_count;
    int used = 0;
    for (int i = 0; i < info->nConstraint; i++)
        for (unsigned b = 0; b < XP_MAX_BOUNDS && used < MAX_ARGUMENTS; b++) {
            unsigned ends = ends_limited_by(info->aConstraint[i].op);
            int column = bound->source->bounded[b];
            if (!info->aConstraint[i].usable || !ends || column < 0 || column != info->aConstraint[i].iColumn) continue;
            info->idxNum |= (int)(b << BOUND_SHIFT | ends) << PLAN_BITS * used;
            info->aConstraintUsage[i].argvIndex = ++used;
            rows = ends != (LOWER | UPPER) ? rows / 3 : b > 1 ? rows / 20 : 1 + 9 * b; /* the first two are keys */
        }
    info->estimatedCost = rows + 1;
    info->estimatedRows = (sqlite3_int64)rows + 1;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    const binding *bound = &((table *)base)->bound;
    cursor *self = calloc(1, sizeof *self);
    if (!self) return SQLITE_NOMEM;
    *self = (cursor){.source = bound->source, .at = {.session = bound->session, .analysis = bound->analysis}};
    *out = &self->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    xp_table_free(&((cursor *)base)->at.args);
    free(base);
    return SQLITE_OK;
}

static int filter(sqlite3_vtab_cursor *base, int chosen, const char *unused, int argc, sqlite3_value **argv) {
    (void)unused;
    cursor *self = (cursor *)base;
    for (size_t b = 0; b < XP_MAX_BOUNDS; b++) self->at.bounds[b] = XP_ALL_TIME;
    self->at.ended = false;
    for (int i = 0; i < argc; i++, chosen >>= PLAN_BITS) {
        xp_span *bound = &self->at.bounds[(chosen & ((1 << PLAN_BITS) - 1)) >> BOUND_SHIFT];
        int type = sqlite3_value_type(argv[i]);
        self->at.ended |= type == SQLITE_NULL;
        if (type != SQLITE_INTEGER) continue;
        if (chosen & LOWER) bound->start = XP_MAX(bound->start, sqlite3_value_int64(argv[i]));
        if (chosen & UPPER) bound->end = XP_MIN(bound->end, sqlite3_value_int64(argv[i]));
        self->at.ended |= bound->start > bound->end;
    }
    return self->at.ended || self->source->first(&self->at) ? SQLITE_OK : SQLITE_ERROR;
}

static int next_row(sqlite3_vtab_cursor *base) {
    cursor *self = (cursor *)base;
    return self->source->next(&self->at) ? SQLITE_OK : SQLITE_ERROR;
}

static int at_end(sqlite3_vtab_cursor *base) { return ((cursor *)base)->at.ended; }

static int read_cell(sqlite3_vtab_cursor *base, sqlite3_context *result, int column) {
    cursor *self = (cursor *)base;
    xp_value value;
    if (!self->source->cell(&self->at, column, &value)) return SQLITE_ERROR;
    bool is_uncacheable = self->source == &xp_arg_source;
    if (value.type == XP_TEXT)
        sqlite3_result_text(result, value.text, -1,
                            is_uncacheable ? SQLITE_TRANSIENT : SQLITE_STATIC); // NOLINT(performance-no-int-to-ptr)
    else if (value.type == XP_REAL) sqlite3_result_double(result, value.real);
    else if (value.type != XP_NULL) sqlite3_result_int64(result, value.integer);
    return SQLITE_OK;
}

/* SQLite tells rows apart by this when it combines the branches of an OR, so it must not depend on the scan. */
static int read_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *out) {
    const xp_cursor *at = &((cursor *)base)->at;
    *out = (sqlite3_int64)(xp_hash_pair((uint64_t)at->outer << 32 | at->inner, at->row) >> 1);
    return SQLITE_OK;
}

int xp_declare_table(sqlite3 *db, xp_query_session *session, const xp_analysis *analysis,
                     const xp_virtual_table *source) {
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = filter,
        .xNext = next_row,
        .xEof = at_end,
        .xColumn = read_cell,
        .xRowid = read_row_id,
    };
    binding *bound = malloc(sizeof *bound);
    if (!bound) return SQLITE_NOMEM;
    *bound = (binding){session, analysis, source};
    int status = sqlite3_create_module_v2(db, analysis->name, &module, bound, free);

    /* A table is connected on first use, which the authorizer would refuse later. */
    char *sql = sqlite3_mprintf("SELECT 1 FROM \"%w\"", analysis->name);
    sqlite3_stmt *statement = NULL;
    if (status == SQLITE_OK) status = sql ? sqlite3_prepare_v2(db, sql, -1, &statement, NULL) : SQLITE_NOMEM;
    sqlite3_finalize(statement);
    sqlite3_free(sql);
    return status;
}
