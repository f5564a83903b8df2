/* windows.h: a long capture marks every step, but has a framework's ops only for some. */
#pragma once

#include "model/run.h"

/* For each of the host's steps, whether ops were recorded in windows and it is in none. The caller frees it; NULL when
 * out of memory. */
bool *xp_steps_outside_windows(const xp_run *run, uint32_t host);
