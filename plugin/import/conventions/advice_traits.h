/* advice_traits.h: what advice needs to know of a run, by the names that frameworks give their events. */
#pragma once

#include "model/run.h"

/* Sets the run's `framework`, and the `trait` of its symbols. For after all files are read. */
bool xp_describe_traits(xp_run *run, xp_error *err);
