/* read_files.h: from trace files to a run that is yet to be enriched. */
#pragma once

#include "import/formats.h"

/* A file that cannot be read becomes one of the run's problems. Fails if none can. */
bool xp_read_files(xp_run *run, const xp_trace_file *files, size_t count, xp_error *err);
