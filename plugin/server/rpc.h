/* rpc.h: the server behind Python's xplainer.open, on stdin and stdout.
 *
 * A question is "table NAME", "query SQL" or "summary", and ends in NUL. An answer is lines of JSON: any number of
 * {"columns": [{name, type, cells}]}, each with more rows, and then one object without them, which may have an `error`.
 * The first answer comes unasked, with the run's `name`. */
#pragma once

#include "render/reports.h"

/* Answers questions about one run until stdin ends. */
bool xp_rpc_serve(const xp_report_subject *subject, xp_error *err);
/* In its place, if the run could not be loaded: `err` is the first answer. */
bool xp_rpc_refuse(xp_error *err);
