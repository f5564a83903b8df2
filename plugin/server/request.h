/* request.h: what a route gets and gives. Routes know nothing of the HTTP library. */
#pragma once

#include "analysis/analysis.h"
#include "base/json_writer.h"
#include "store/logdir.h"
#include "workspace/uploads.h"

#define XP_JSON_TYPE "application/json"
#define XP_BINARY_TYPE "application/octet-stream"

/* The rest of a reply that is too large to hold. */
typedef struct {
    void *state;
    /* Appends some more; false once there is no more. The buffer starts with the last byte so far, for JSON's commas.
     */
    bool (*more)(void *state, xp_buffer *out);
    void (*close)(void *state);
    uint64_t size; /* of the whole reply; 0 if it is not known */
} xp_reply_stream;

/* What the server may reach beyond its logdir. Each is borrowed, and NULL for nothing. */
typedef struct {
    const char *capture_from; /* the hosts beyond loopback that a capture may connect to */
    const char *source_root;  /* the folder of the user's code */
    bool is_embedded;         /* in an editor or a notebook: see access.h */
    bool allows_delete;
    bool allows_anyone, allows_proxy; /* to do under TensorBoard what the owner may */
} xp_server_options;

typedef struct {
    xp_logdir *logdir;
    xp_uploads *uploads;
    struct MHD_Connection *connection;
    const xp_server_options *options;
    bool is_post;
    bool is_guest;           /* see guests.h */
    double timeout_seconds;  /* for its run to be read */
    const char *awaited_run; /* if that is not the parameter "run" */
    xp_text upload;          /* the request's body, with a NUL after it; gone once the route returns */

    /* Set by xp_request_open, and kept until the reply has been sent: */
    xp_cached_run *loaded;
    const xp_run *run;
    xp_selection selection;
    xp_table_options table_options;

    const char *content_type; /* JSON unless changed */
    const char *attachment;   /* the name to save it under; never text from a trace */
    char own_attachment[100]; /* room for one that is put together */
    xp_buffer file_name;      /* or any name at all, with its suffix */
    unsigned status;          /* HTTP's, if it is not the usual one for success or for the error */
    bool is_uncacheable;      /* not to be kept on disk, though its route's others are: see reply_cache.h */
    xp_buffer body;
    struct { /* for data_csv: the body's first table */
        enum { XP_CSV_UNWANTED, XP_CSV_AWAITS_TABLE, XP_CSV_TAKES_ROWS, XP_CSV_COMPLETE } stage;
        xp_buffer text;
    } csv;
    xp_reply_stream stream;
} xp_request;

typedef struct {
    const char *path;
    bool (*answer)(xp_request *request, xp_error *err);
} xp_route;

/* Each ends with a NULL path. The last two have every route that writes or connects: acting routes take POST too, and
 * writing routes only that. */
extern const xp_route xp_page_routes[], xp_xprof_routes[], xp_acting_routes[], xp_writing_routes[];

/* A query parameter, or NULL if it is absent or empty. */
const char *xp_parameter(const xp_request *request, const char *name);
bool xp_required(const xp_request *request, const char *name, const char **out, xp_error *err);
/* These leave `*out` if the parameter is absent. */
bool xp_integer_parameter(const xp_request *request, const char *name, int64_t *out, xp_error *err);
bool xp_real_parameter(const xp_request *request, const char *name, double *out, xp_error *err);

/* Also true once the server is stopping. */
bool xp_has_hung_up(const xp_request *request);

/* Loads the run that the request names, and selects that part of it. */
bool xp_request_open(xp_request *request, const xp_selection_text *part, xp_error *err);
bool xp_request_open_run(xp_request *request, const char *name, const xp_selection_text *part, xp_error *err);
