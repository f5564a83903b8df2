/* load.h: from trace files to a finished run: import, then enrich. */
#pragma once

#include "enrich/passes.h"
#include "import/formats.h"

/* Reads the files as one run, for the caller to free. A file that cannot be read becomes one of the run's problems;
 * if none can, the result is NULL. */
xp_run *xp_read_run(const xp_trace_file *files, size_t count, xp_error *err);
/* The same for some hosts of a larger run: no clock is corrected and no rank is missed. `place` may be NULL. */
xp_run *xp_read_hosts(const xp_trace_file *files, size_t count, xp_placer *place, void *context, xp_error *err);
