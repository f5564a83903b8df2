/* collectives.h: what NCCL's, Gloo's, HCCL's, MPI's and XLA's names and arguments say of a collective. */
#pragma once

#include "model/run.h"

/* Fills in each host's `member` in a finished run, whichever readers added its events. */
bool xp_find_collectives(xp_run *run, xp_error *err);
