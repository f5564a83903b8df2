/* run_names.h: which run a capture goes to. */
#pragma once

#include "collectors/session/options.h"

#include <limits.h>

/* The option run. Without it, the job's name, with "_2", "_3" and so on if earlier jobs have left runs of that name.
 * All ranks of a job come to the same one, without hearing from each other. */
void xp_run_choose(const xp_options *options, char run[static NAME_MAX + 1]);

void xp_runs_reset_in_child(void);
