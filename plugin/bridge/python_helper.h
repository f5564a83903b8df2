/* python_helper.h: slow work that a module of our Python package does for the logdir, and how far it has come.
 *
 * A request is a list of fields, which end in NUL; so are most replies. python/xplainer/_helper.py is the other side.
 */
#pragma once

#include "base/buffer.h"
#include "codec/input.h"

#include <stdio.h>

typedef struct {
    const char *module, *extra; /* as for xp_run_python */
    bool is_quiet;              /* nobody is waiting for it, so it shows no progress */
    FILE *request;
} xp_helper;

/* A request that nothing else needs to read; NULL on failure. */
FILE *xp_request_file(xp_error *err);
void xp_put_field(FILE *request, const char *format, ...) XP_PRINTF(2);

/* Appends the reply. If the module refuses, the message is its own. Any thread may call this. */
bool xp_helper_run(const xp_helper *helper, xp_buffer *reply, xp_error *err);
/* For a reply too large to hold: it is in the file from XP_REPLY_START on. Close that only after success. */
enum { XP_REPLY_START = 1 };
bool xp_helper_run_to_file(const xp_helper *helper, xp_input *reply, xp_error *err);
/* Takes the next field from a reply; empty after the last. */
static inline const char *xp_next_field(xp_text *rest) { return rest->size ? xp_text_cut(rest, '\0').data : ""; }

/* Appends the line that a running helper would show on a terminal, if there is one. */
void xp_helper_progress(xp_buffer *out);
