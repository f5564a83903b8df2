#include "query/source.h"

#include "analysis/distributed/tables_from_summaries.h"
#include "base/memory_cap.h"
#include "base/stopwatch.h"
#include "query/quick_sums.h"

#include <pthread.h>

enum {
    ROWS_IN_A_PART = 8192,
    BYTES_IN_A_PART = 16 << 20,
    LONGEST_VALUE = 64 << 20,
    LONGEST_PATTERN = 2000,
    STEPS_BETWEEN_CHECKS = 1000
};

bool xp_query_session_in_time(xp_query_session *session) {
    double now = xp_seconds();
    if (session->is_abandoned && now > session->next_check) {
        session->next_check = now + 0.1;
        if (session->is_abandoned(session->context))
            return xp_fail(session->err, XP_CANCELLED, "nobody waits for the query");
    }
    return now < session->deadline ||
           xp_fail(session->err, XP_LIMIT, "the query ran past its time limit; see --timeout");
}

static int check_time(void *session) { return !xp_query_session_in_time(session); }

static bool may_read(const xp_query_session *session, const char *name) {
    const xp_analysis *table;
    for (size_t i = 0; session->run->summaries && (table = xp_table_at(i)); i++)
        if (!sqlite3_stricmp(table->name, name))
            return xp_check_answerable(table, session->run, session->selection, session->err);
    return true;
}

static int authorize(void *session, int action, const char *first, const char *second, const char *database,
                     const char *view) {
    (void)database, (void)view;
    if (action == SQLITE_READ && !may_read(session, first)) return SQLITE_DENY;
    if (action == SQLITE_FUNCTION)
        return sqlite3_stricmp(second, "load_extension") && sqlite3_stricmp(second, "fts3_tokenizer") ? SQLITE_OK
                                                                                                      : SQLITE_DENY;
    return action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE ? SQLITE_OK : SQLITE_DENY;
}

static int prepare_database(sqlite3 *db, xp_query_session *session) {
    int status = sqlite3_exec(db, "SELECT 1 FROM json_each('1'), json_tree('1')", NULL, NULL, NULL); /* connects them */
    if (status != SQLITE_NOMEM)
        status = sqlite3_exec(db, "PRAGMA temp_store = MEMORY; PRAGMA query_only = ON", NULL, NULL, NULL);
    if (status == SQLITE_OK) status = xp_declare_table(db, session, &xp_events_table, &xp_event_source);
    if (status == SQLITE_OK) status = xp_declare_table(db, session, &xp_args_table, &xp_arg_source);
    if (status == SQLITE_OK) status = xp_declare_table(db, session, &xp_counters_table, &xp_counter_source);
    for (const xp_analysis *const *analysis = xp_analyses; *analysis && status == SQLITE_OK; analysis++)
        status = xp_declare_table(db, session, *analysis, &xp_analysis_source);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL); /* a misspelt column is an error, not a string */
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
    sqlite3_limit(db, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, LONGEST_PATTERN); /* matching recurses */
    sqlite3_set_authorizer(db, authorize, session);
    sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, check_time, session);
    return status;
}

static bool fail_sql(sqlite3 *db, int status, xp_error *err) {
    if (err->code) return false; /* one of our sources has said why */
    if (status == SQLITE_NOMEM) return xp_fail(err, XP_LIMIT, "the query ran past its memory limit; see --memory");
    if (status == SQLITE_AUTH) return xp_fail(err, XP_INVALID, "only SELECT is allowed");
    return xp_fail(err, XP_INVALID, "SQL: %s", sqlite3_errmsg(db));
}

static bool compile(sqlite3 *db, const char *sql, sqlite3_stmt **out, xp_error *err) {
    sqlite3_stmt *second = NULL;
    int status = sqlite3_prepare_v2(db, sql, -1, out, &sql);
    if (status != SQLITE_OK) return fail_sql(db, status, err);
    bool alone = sqlite3_prepare_v2(db, sql, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    if (!*out || !alone) return xp_fail(err, XP_INVALID, "give exactly one SQL statement");
    return (sqlite3_stmt_readonly(*out) && sqlite3_column_count(*out)) || fail_sql(db, SQLITE_AUTH, err);
}

static int authorize_sums(void *unused, int action, const char *table, const char *column, const char *database,
                          const char *view) {
    (void)unused, (void)table, (void)database, (void)view;
    return action != SQLITE_READ || xp_sums_have(column) ? SQLITE_OK : SQLITE_DENY;
}

/* A quicker statement with the same result as one that has been checked, or NULL. */
static sqlite3_stmt *shortcut_for(sqlite3 *db, xp_query_session *session, const char *sql) {
    xp_buffer rewritten = {0};
    sqlite3_stmt *statement = NULL;
    const xp_analysis *table = xp_rewrite_sums(sql, &rewritten);
    if (table) sqlite3_set_authorizer(db, NULL, NULL);
    if (table && xp_declare_table(db, session, table, &xp_analysis_source) == SQLITE_OK) {
        sqlite3_set_authorizer(db, authorize_sums, NULL);
        sqlite3_prepare_v2(db, xp_buffer_string(&rewritten), -1, &statement, NULL);
    }
    if (table && !statement) sqlite3_set_authorizer(db, authorize, session);
    xp_buffer_free(&rewritten);
    return statement;
}

static xp_value read_value(sqlite3_stmt *statement, int column, xp_table *part, size_t *bytes) {
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL: return xp_null();
    case SQLITE_INTEGER: return (xp_value){XP_INTEGER, .integer = sqlite3_column_int64(statement, column)};
    case SQLITE_FLOAT: return xp_real(sqlite3_column_double(statement, column));
    default: break;
    }
    const char *text = (const char *)sqlite3_column_text(statement, column);
    *bytes += text ? strlen(text) : 0;
    return xp_table_text(part, xp_text_of(text ? text : ""));
}

typedef struct {
    xp_rows_sink *sink;
    void *context;
} receiver;

static bool send_part(xp_query_session *session, xp_table *part, receiver to) {
    double began = xp_seconds();
    bool ok = part->failed ? xp_fail_memory(session->err) : to.sink(to.context, part, session->err);
    session->deadline += xp_seconds() - began;
    xp_table_free(part);
    return ok;
}

static bool send_rows(xp_query_session *session, sqlite3_stmt *statement, const xp_column *columns, xp_value *row,
                      receiver to) {
    xp_table part = xp_table_new(columns);
    bool ok = true;
    int status;
    for (size_t bytes = 0; ok && (status = sqlite3_step(statement)) == SQLITE_ROW;) {
        for (size_t c = 0; c < part.column_count; c++) row[c] = read_value(statement, (int)c, &part, &bytes);
        xp_table_append(&part, row, part.column_count);
        if (xp_table_rows(&part) == ROWS_IN_A_PART || bytes > BYTES_IN_A_PART) {
            ok = send_part(session, &part, to);
            bytes = 0;
        }
    }
    ok = ok && (status == SQLITE_DONE ? send_part(session, &part, to)
                                      : fail_sql(sqlite3_db_handle(statement), status, session->err));
    xp_table_free(&part);
    return ok;
}

static bool execute(xp_query_session *session, sqlite3_stmt *statement, const char *sql, receiver to) {
    size_t count = (size_t)sqlite3_column_count(statement);
    xp_column *columns = calloc(count + 1, sizeof *columns);
    xp_value *row = calloc(count, sizeof *row);
    xp_table names = {0}; /* SQLite's own copies do not outlive the first step */
    for (size_t c = 0; columns && c < count; c++) {
        const char *name = sqlite3_column_name(statement, (int)c);
        columns[c].name = xp_table_text(&names, xp_text_of(name ? name : "")).text;
    }
    sqlite3_stmt *shortcut = shortcut_for(sqlite3_db_handle(statement), session, sql);
    bool ok = columns && row && !names.failed ? send_rows(session, shortcut ? shortcut : statement, columns, row, to)
                                              : xp_fail_memory(session->err);
    sqlite3_finalize(shortcut);
    xp_table_free(&names);
    free(row);
    free(columns);
    return ok;
}

typedef struct {
    xp_query_session session;
    const char *sql;
    receiver to;
    bool ok;
} query;

static void *run_query(void *argument) {
    query *self = argument;
    xp_query_session *session = &self->session;
    sqlite3 *db = NULL;
    sqlite3_stmt *statement = NULL;
    xp_allow_for_stacks();
    int status = sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (status == SQLITE_OK) status = prepare_database(db, session);
    self->ok = (status == SQLITE_OK || fail_sql(db, status, session->err)) &&
               compile(db, self->sql, &statement, session->err) && execute(session, statement, self->sql, self->to);
    sqlite3_finalize(statement);
    sqlite3_close(db);
    for (size_t i = 0; i < session->tables.count; i++) {
        xp_table_free(session->tables.items[i]);
        free(session->tables.items[i]);
    }
    free((void *)session->tables.items);
    xp_query_session_free_tracks(session);
    return NULL;
}

/* SQLite recurses through a chain of WITH clauses and all their expressions, which only the text's length bounds. */
static bool run_on_ample_stack(query *self) {
    enum { MIN_BYTES = 1 << 20, BYTES_FOR_A_LETTER = 512 };
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes)) return false;
    bool started = !pthread_attr_setstacksize(&attributes, MIN_BYTES + BYTES_FOR_A_LETTER * strlen(self->sql));
    if (started) started = !pthread_create(&thread, &attributes, run_query, self);
    pthread_attr_destroy(&attributes);
    return started && !pthread_join(thread, NULL);
}

bool xp_query(const xp_run *run, const xp_selection *selection, const char *sql, xp_query_options options,
              xp_rows_sink *sink, void *context, xp_error *err) {
    double deadline = options.seconds > 0 ? xp_seconds() + options.seconds : INFINITY;
    query self = {{run, selection, options.tables, .deadline = deadline, .is_abandoned = options.is_abandoned,
                   .context = context, .err = err},
                  sql,
                  .to = {sink, context}};
    err->code = XP_OK;
    sqlite3_hard_heap_limit64(options.memory_bytes);
    return run_on_ample_stack(&self) ? self.ok : xp_fail_memory(err);
}
