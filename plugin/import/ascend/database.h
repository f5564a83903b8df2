/* database.h: the state of the vendor's SQLite export while it is loaded, and the stages that share it. */
#pragma once

#include "codec/sqlite/database.h"
#include "import/ascend/rows.h"

/* The tables whose rows are events. */
typedef enum {
    ASCEND_NO_TABLE,
    ASCEND_PYTORCH_API,
    ASCEND_CANN_API,
    ASCEND_MSTX,
    ASCEND_TASK,
    ASCEND_COLLECTIVE,
    ASCEND_TRANSFER
} ascend_origin;

/* What stays of the file, for its arguments. */
typedef struct {
    sqlite_database *database;
    sqlite_names strings;
} ascend_stored;

typedef struct {
    sqlite_database *database;
    const sqlite_names *strings;
    ascend_rows out;
    xp_map task_connections; /* the ids that join a call to a task, as keys */
    bool has_steps;
} ascend_database;

/* Who caused what: the runtime's calls and the framework's ops each name their tasks, and a queue has its own ids. */
typedef enum { ASCEND_BY_RUNTIME, ASCEND_BY_FRAMEWORK, ASCEND_BY_QUEUE } ascend_link_space;

/* All fail only when out of memory. The stages run in this order. */
bool ascend_load_tasks(ascend_database *self);
bool ascend_load_calls(ascend_database *self);
bool ascend_load_samples(ascend_database *self);
bool ascend_samples_table(const char *table);

/* Of the current row. The time is XP_UNKNOWN if it has none. */
int64_t ascend_row_time(ascend_database *self, const sqlite_rows *rows, int column);
/* From its first two columns. A row that has no span is counted, and the result false. */
bool ascend_row_span(ascend_database *self, const sqlite_rows *rows, xp_span *span);
xp_text ascend_row_text(const ascend_database *self, const sqlite_rows *rows, int column);
uint64_t ascend_source(ascend_origin table, int64_t rowid);

/* Notes an end of a link on the track's newest event. */
bool ascend_connect(ascend_database *self, xp_track *track, ascend_link_space space, int64_t connection,
                    xp_note_type type);
/* Ends a query, and yields `ok` unless memory runs out. */
bool ascend_finish(ascend_database *self, sqlite_rows *rows, bool ok);
bool ascend_load_names(ascend_database *self, const char *table, sqlite_names *names);
