/* source.h: what stands behind a virtual table, without SQLite's ceremony. */
#pragma once

#include "query/query.h"

#include <sqlite3.h>

/* What one query's tables share. */
typedef struct {
    const xp_run *run;
    const xp_selection *selection;
    xp_table_options options;
    struct xp_track_cache *tracks; /* by track; see events.c */
    XP_VEC(xp_table *) tables;     /* the analyses run so far */
    double deadline, next_check;
    bool (*is_abandoned)(void *context);
    void *context;
    xp_error *err; /* set when a source fails */
} xp_query_session;

/* Fails once the query's time is up, or nobody waits for it. SQLite cannot check inside our loops, so long ones call
 * this. */
bool xp_query_session_in_time(xp_query_session *session);
void xp_query_session_free_tracks(xp_query_session *session);

enum { XP_MAX_BOUNDS = 4 };

/* A place in a table. Each source uses the fields that it needs. */
typedef struct {
    xp_query_session *session;
    const xp_analysis *analysis;
    xp_span bounds[XP_MAX_BOUNDS]; /* what SQL asks of the source's bounded columns, ends included */
    bool ended;
    size_t outer, inner, inner_end;
    size_t row;
    const xp_table *table;
    xp_table args;
} xp_cursor;

typedef struct {
    /* Integer columns that it can seek by, or -1. SQLite checks the rows again, so a source may yield more. */
    int bounded[XP_MAX_BOUNDS];
    bool (*first)(xp_cursor *cursor);
    bool (*next)(xp_cursor *cursor);
    bool (*cell)(xp_cursor *cursor, int column, xp_value *out);
} xp_virtual_table;

extern const xp_virtual_table xp_event_source, xp_arg_source, xp_counter_source, xp_analysis_source;
extern const xp_analysis xp_events_table, xp_args_table, xp_counters_table;

/* Makes the table visible to SQL under its name. Returns SQLite's status. */
int xp_declare_table(sqlite3 *db, xp_query_session *session, const xp_analysis *analysis,
                     const xp_virtual_table *source);
