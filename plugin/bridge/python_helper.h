/* python_helper.h: the one protocol from this program to Python, for work that needs Python's libraries.
 *
 * A module of our package gets one JSON request and gives one JSON reply: {"result": ...}, or {"error": "..."} with
 * a message for people. Bulk data goes through open files. python/xplainer/_helper.py is the other side. */
#pragma once

#include "codec/json/document.h"

typedef struct {
    const char *module, *extra; /* as for xp_run_python */
    bool is_quiet;              /* nobody is waiting for it, so it shows no progress */
    const int *files;           /* descriptors, of which the module gets copies */
    size_t file_count;
} xp_helper;

/* Takes over the request, which is from xp_document_new. Returns the result, for the caller to delete, or NULL. Any
 * thread may call this. */
cJSON *xp_helper_run(const xp_helper *helper, cJSON *request, xp_error *err);
/* For a result that says nothing. */
bool xp_helper_do(const xp_helper *helper, cJSON *request, xp_error *err);

/* Appends the line that a running helper would show on a terminal, if there is one. */
void xp_helper_progress(xp_buffer *out);
