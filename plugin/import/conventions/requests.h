/* requests.h: finding requests and batches, in our collector's spans and in TensorFlow Serving's events. */
#pragma once

#include "model/build.h"

/* Fills the `serving` of a finished run. A run with no requests pays only for a look at its symbols. */
bool xp_find_requests(xp_run *run, xp_error *err);
