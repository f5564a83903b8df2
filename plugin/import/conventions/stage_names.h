/* stage_names.h: which events are the stages of an input pipeline, by the names that frameworks give them. */
#pragma once

#include "model/build.h"

/* Sets the `stage` of the run's symbols. For after all files are read. */
bool xp_describe_stages(xp_run *run, xp_error *err);
